// parapet run: checks the configuration, supervises the program, and reports for all of its processes.
#include "sim/core/files.h"
#include "tools/parapet/configure.h"
#include "tools/parapet/output_file.h"
#include "tools/parapet/results.h"
#include "tools/parapet/supervisor.h"
#include "tools/parapet/sweep_run.h"

namespace parapet::tools {

int run(const RunArguments &arguments) {
  const sim::Configuration configuration = configure(arguments);
  const OutputFile stats(arguments.statsFile);
  const OutputFile trace(arguments.traceFile);
  const Program program(arguments.command);

  const sim::TemporaryFolder session;
  if (stats.wanted() || trace.wanted()) requestActivities(session.path());

  const SweepRun forSweep(arguments.sweepFolder);
  const Results results = supervise(program, configuration, session.path(), forSweep.files());

  std::fputs(summarise(results, arguments.explain).c_str(), stderr);
  if (stats.wanted()) stats.write([&](FILE *file) { printResults(file, results, session.path()); });
  if (trace.wanted()) trace.write([&](FILE *file) { printTrace(file, results, session.path()); });
  forSweep.report(results, session.path());
  return results.exitStatus;
}

} // namespace parapet::tools
