// A launch's first repeat, with its secrets as the program gave them. The others are compared with it.
#pragma once

#include "sim/secrets/recording.h"

#include <filesystem>
#include <optional>

namespace parapet::driver {

struct Baseline {
  /// Secret bytes that the launch read and had not written, and the Op::index that first did.
  struct Input {
    uint32_t instruction;
    sim::secrets::ByteRun run;
  };

  bool reachedSecret() const { return !inputs.empty() || !recording.markedValues.empty(); }

  /// It is made in a fork, which leaves it in a file.
  void save(const std::filesystem::path &file) const;
  /// Removes the file. Nothing if the fork did not get as far as writing it.
  static std::optional<Baseline> take(const std::filesystem::path &file);

  sim::secrets::Recording recording;
  std::vector<Input> inputs; ///< In the order of their addresses.
  uint64_t warpInstructions = 0;
  std::string fault; ///< Empty if it ran to its end.
};

} // namespace parapet::driver
