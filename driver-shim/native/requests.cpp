#include "driver-shim/native/requests.h"

#include "sim/core/files.h"
#include "sim/ptx/exec/native/code.h"
#include "sim/ptx/exec/native/translation.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <thread>
#include <unistd.h>

namespace parapet::driver {
namespace {

namespace fs = std::filesystem;
using sim::ptx::Program;

const sim::ChoiceOption
    compiledKernels("run.compile", {"hot", "all", "none"},
                    "Which kernels a run compiles for the host: those that run for "
                    "long, while it goes on; all, before they start; or none. Results are the same.");

/// LLVM would take minutes over a larger one.
constexpr uint32_t largestCompiledKernel = 20000;

// Each step is taken when the interpreter has spent a fair part of what it costs, in warp instructions.
uint64_t instructionsBeforeLookUp(const Program &program) {
  return 50'000 + 1'000ULL * program.instructionCount;
}
uint64_t instructionsBeforeCompiling(const Program &program) {
  return 1'000'000 + 10'000ULL * program.instructionCount;
}
constexpr uint64_t instructionsBetweenPolls = 20'000;

struct Progress {
  enum Stage : uint8_t { Cold, LookedUp, Compiling, Settled };

  Stage stage = Cold;
  uint64_t instructions = 0, polledAt = 0;
  std::string name;
  std::shared_ptr<sim::ptx::native::Code> code;
};
const sim::Slot<Progress> progressSlot;

class Requests {
public:
  Requests(fs::path folder, bool compilesAll) : folder_(std::move(folder)), compilesAll_(compilesAll) {}

  const sim::ptx::native::Code *operator()(const Program &program, uint64_t instructions) const {
    Progress &progress = progressSlot.of(program);
    progress.instructions += instructions;
    if (progress.stage == Progress::Settled || program.instructionCount > largestCompiledKernel)
      return progress.code.get();

    try {
      advance(program, progress);
    } catch (const std::system_error &) {
      progress.stage = Progress::Settled;
    }
    return progress.code.get();
  }

private:
  void advance(const Program &program, Progress &progress) const {
    if (progress.stage == Progress::Cold) {
      if (!compilesAll_ && progress.instructions < instructionsBeforeLookUp(program)) return;
      progress.name = fmt::format("{}-{}-{}", getpid(), program.serial,
                                  std::chrono::steady_clock::now().time_since_epoch().count());
      sim::writeFile(folder_ / progress.name, sim::ptx::native::translate(program));
      send(lookUpRequest, progress.name);
      progress.stage = Progress::LookedUp;
    }

    if (progress.stage == Progress::LookedUp &&
        (compilesAll_ || progress.instructions >= instructionsBeforeCompiling(program))) {
      send(compileRequest, progress.name);
      progress.stage = Progress::Compiling;
    }

    const fs::path answer = folder_ / (progress.name + nativeAnswerExtension);
    while (compilesAll_ && !fs::exists(answer)) {
      close(openQueue(O_WRONLY)); // This fails if nobody reads it any more.
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    if (!compilesAll_ && progress.instructions - progress.polledAt < instructionsBetweenPolls) return;

    progress.polledAt = progress.instructions;
    if (const std::optional<std::string> image = sim::readFile(answer)) {
      progress.code = sim::ptx::native::Code::load(program, *image);
      progress.stage = Progress::Settled;
    }
  }

  int openQueue(int mode) const {
    const int queue = open((folder_ / nativeQueue).c_str(), mode | O_NONBLOCK | O_CLOEXEC);
    if (queue < 0) throw std::system_error(errno, std::generic_category());
    return queue;
  }

  /// As one of the queue's readers, it cannot get SIGPIPE.
  void send(char request, const std::string &name) const {
    const std::string line = request + name + '\n';
    const int queue = openQueue(O_RDWR);
    const bool isSent = write(queue, line.data(), line.size()) == ssize_t(line.size());
    close(queue);
    if (!isSent) throw std::system_error(EAGAIN, std::generic_category());
  }

  fs::path folder_;
  bool compilesAll_;
};

} // namespace

bool usesNativeCode(const sim::Configuration &configuration) {
  return configuration[compiledKernels] != "none" && sim::ptx::native::isSupportedHost();
}

sim::ptx::CodeFinder nativeCodeFinder(const sim::Configuration &configuration, const fs::path &session) {
  if (session.empty() || !usesNativeCode(configuration)) return nullptr;
  return Requests(session / nativeFolder, configuration[compiledKernels] == "all");
}

} // namespace parapet::driver
