// Repeats one launch from one state of the machine: with its secret as it is, random, and chosen.
#pragma once

#include "driver-shim/secrets/differences.h"
#include "driver-shim/secrets/launch_inputs.h"
#include "driver-shim/secrets/variations.h"
#include "sim/secrets/recorder.h"
#include "sim/system/system.h"

#include <nlohmann/json.hpp>

namespace parapet::driver {

class LaunchTest {
public:
  LaunchTest(sim::System &system, sim::ptx::Launch &launch, const LaunchInputs &inputs, Baseline baseline,
             uint64_t samples);

  /// It returns in each fork too, with the launch ready to run there.
  void repeat(sim::secrets::Recorder &recorder);
  /// In a fork, when its launch has.
  void repeatEnded(const sim::secrets::Recording &recording);

  /// As driver-shim/report/protocol.h describes it.
  nlohmann::json report() const;

private:
  enum class Outcome : uint8_t { NotRun, Lost, Ended, Faulted, Endless };
  struct Sample {
    sim::Cycle cycles;
    Outcome outcome;
  };

  std::vector<Variation> choose(const LaunchInputs &inputs) const;
  nlohmann::json describeSecrets(const LaunchInputs &inputs) const;
  std::string_view classOf(uint64_t sample) const;

  sim::System &system_;
  sim::ptx::Launch &launch_;
  const Baseline baseline_;
  const uint64_t fixed_, random_; ///< The samples of those classes come first, in that order.
  const KernelLines lines_;
  const SecretString secret_;
  const std::vector<Variation> chosen_;
  const nlohmann::json secrets_;

  Differences differences_;
  SharedBytes shared_;
  SharedBytes endless_;
  std::span<Sample> samples_;
  uint64_t own_ = 0; ///< In a fork, its sample.
};

} // namespace parapet::driver
