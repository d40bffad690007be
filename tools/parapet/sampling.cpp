#include "tools/parapet/sampling.h"

#include <fmt/format.h>

namespace parapet::tools {

void noteSampling(driver::Results &results) {
  if (results.configuration.options["sample.enabled"] != true) return;

  const uint64_t skipped = results.counter("sample.skipped_instructions");
  driver::Sampling &sampling = results.sampled.emplace();
  if (skipped == 0) return;

  sampling = {.timedShare = 1 - double(skipped) / double(results.warpInstructions),
              .estimatedCycles = results.counter("sample.estimated_cycles"),
              .errorCycles = results.counter("sample.error_cycles")};
  results.estimatedJoules.reset();

  constexpr double usableError = 0.1;
  const double error = double(sampling.errorCycles) / double(std::max<uint64_t>(results.cycles, 1));
  results.addWarning(
      {"sampled",
       fmt::format(
           "the cycles are an estimate from timing {:.1f}% of the instructions, and hits and traffic cover "
           "only those. Going by the samples' differences, it may be {:.1f}% off{}",
           100 * sampling.timedShare, 100 * error, error > usableError ? ": make a full run" : "")});
}

} // namespace parapet::tools
