#include "tools/parapet-cc/steps.h"

#include "tools/parapet-cc/errors.h"
#include "tools/support/installation.h"

#include <fmt/core.h>

#include <chrono>

namespace parapet::tools::cc {
namespace {

namespace fs = std::filesystem;
using Milliseconds = std::chrono::duration<double, std::milli>;

/// Clang exits with 1 for a bad option and for a bad program alike. With -### it looks at the options alone.
bool clangAcceptsOptions(const Job &job) {
  Arguments probe{findLlvmTool("clang"), "-###", "-Qunused-arguments", "-w", "-c", "-x", "c", "/dev/null"};
  probe += job.clangFlags;
  probe += job.hostFlags;
  return runProcess(probe, Output::Captured);
}

bool hasContents(const std::string &file) {
  std::error_code missing;
  const uintmax_t bytes = fs::file_size(file, missing);
  return !missing && bytes != 0;
}

/// Adds a row to the table of -time, which has nvcc's columns.
void recordTime(const std::string &file, const Step &step, Milliseconds time) {
  static bool printedBefore = false;
  const bool hasHeadings = file == "-" ? printedBefore : hasContents(file);
  printedBefore = true;

  std::string text;
  if (!hasHeadings)
    text = "source file name , phase name , phase input files , phase output file , arch , tool, metric , "
           "unit\n";
  text += fmt::format("{0} , {1} , {0} , {2} , {3} , parapet-cc , {4:.4f} , ms\n", step.source, step.phase,
                      step.output, step.architecture, time.count());

  if (file == "-") {
    fmt::print("{}", text);
    return;
  }

  std::ofstream table(file, std::ios::app);
  table << text << std::flush;
  if (!table) throw UsageError(fmt::format("cannot write '{}'", file));
}

} // namespace

void printToolkitSettings(const Job &job) {
  const fs::path toolkit = findCudaToolkit(job.cudaRoot);
  const fs::path compatibility = findOwnFile("compat");

  fmt::print(stderr, "#$ TOP={}\n", toolkit.string());
  fmt::print(stderr, "#$ INCLUDES=\"-I{}\" \"-I{}\"\n", compatibility.string(),
             (toolkit / "include").string());
  fmt::print(stderr, "#$ SYSTEM_INCLUDES=\"-isystem\" \"{}\"\n", (toolkit / "include/cccl").string());
  // Parapet's folder comes first, since it has the libcudart and the libcuda to link with.
  fmt::print(stderr, "#$ LIBRARIES=  \"-L{}\" \"-L{}\"\n", compatibility.parent_path().string(),
             (toolkit / "lib64").string());
}

void runStep(const Job &job, const Step &step) {
  if (job.verbose) fmt::print(stderr, "{}\n", quoteCommand(step.command));
  if (job.dryRun) return;

  const auto start = std::chrono::steady_clock::now();
  if (!runProcess(step.command)) {
    if (!clangAcceptsOptions(job)) throw UsageError("an option is neither nvcc's nor Clang's (see --help)");
    throw ToolFailed();
  }

  if (!job.timeFile.empty()) recordTime(job.timeFile, step, std::chrono::steady_clock::now() - start);
}

} // namespace parapet::tools::cc
