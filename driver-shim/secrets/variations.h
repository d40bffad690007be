// The other secrets with which a launch is repeated.
#pragma once

#include "driver-shim/secrets/baseline.h"
#include "sim/ptx/exec/launch.h"
#include "sim/secrets/recorder.h"

namespace parapet::driver {

/// The secret bytes of a launch, wherever they are, as one string.
class SecretString {
public:
  SecretString(sim::AddressSpace &memory, sim::ptx::Launch &launch, const Baseline &baseline);

  std::vector<std::byte> read() const;
  void write(std::span<const std::byte> bytes) const;

private:
  std::vector<std::span<std::byte>> pieces_;
};

struct Variation {
  /// Changes the secrets that are in memory, and in the launch's parameters.
  std::function<void(std::span<std::byte> secret)> ofBytes;
  /// Gives another value for one that is marked in the kernel's code.
  sim::secrets::Recorder::Variation ofValue;
};

Variation randomVariation(uint64_t seed, uint64_t sample);

/// Those that random ones would hardly ever match: extremes, small changes, and the secrets that turn each of the
/// comparisons the other way. `likelyGuesses` are data of the launch that the secret may be compared with as a whole.
std::vector<Variation> chooseVariations(std::span<const std::byte> secret,
                                        std::span<const sim::secrets::Comparison> comparisons,
                                        const std::vector<std::span<const std::byte>> &likelyGuesses);

} // namespace parapet::driver
