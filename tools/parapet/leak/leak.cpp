#include "tools/parapet/leak/leak.h"

#include "abi/exit_status.h"
#include "sim/core/error.h"
#include "sim/core/files.h"
#include "tools/parapet/configure.h"
#include "tools/parapet/leak/plot.h"
#include "tools/parapet/output_file.h"
#include "tools/parapet/results.h"
#include "tools/parapet/sweep_run.h"

namespace parapet::tools {
namespace {

uint64_t sampleCountFor(const LeakArguments &leak) {
  if (leak.samples != 0) return leak.samples;
  return leak.aes ? 1000000 : 200;
}

int leakStatusOf(const Results &results, const LeakArguments &leak) {
  const int status = results.exitStatus;
  if (!leak.fails) return status;

  const nlohmann::json &verdict = results.leak.value();
  if (verdict["found"] || status == abi::exitViolation) return abi::exitViolation;
  if (!verdict["complete"]) return abi::exitUnsupported;
  return status;
}

} // namespace

int leak(const RunArguments &arguments, const LeakArguments &leak) {
  if (arguments.functional)
    throw sim::ConfigurationError("parapet leak measures time, which --functional leaves out");
  const sim::Configuration configuration = configure(arguments);
  if (std::get<uint64_t>(configuration.valueOf(*sim::Option::all().at("run.timed_instructions"))) != 0)
    throw sim::ConfigurationError("parapet leak times whole kernels, so it takes no run.timed_instructions");

  const OutputFile stats(arguments.statsFile);
  const OutputFile plot(leak.plotFile);
  const sim::TemporaryFolder session;
  const SweepRun forSweep(arguments.sweepFolder);

  const LeakRun run{configuration, arguments.command, session.path(), forSweep.files(), sampleCountFor(leak)};
  const Results results = leak.aes ? attackAes(run) : testKernels(run);

  for (const driver::Warning &warning : results.warnings) say("warning: " + warning.message);
  if (stats.wanted()) stats.write([&](FILE *file) { printResults(file, results, session.path()); });
  forSweep.report(results, session.path());

  // It comes last, so that a host without matplotlib loses no results.
  if (plot.wanted()) plot.write(drawLeak(results.leak.value(), session.path()));
  return leakStatusOf(results, leak);
}

} // namespace parapet::tools
