// Child processes, and the files that pass between them.
#include "tools/parapet-cc/process.h"

#include "sim/core/argv.h"
#include "tools/parapet-cc/errors.h"

#include <fmt/core.h>

#include <cassert>
#include <cstring>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace parapet::tools::cc {

bool runProcess(const Arguments &command, Output output) {
  assert(!command.empty());
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (output == Output::Discarded)
    for (int stream : {STDOUT_FILENO, STDERR_FILENO})
      posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_WRONLY, 0);

  const std::vector<char *> argv = sim::argvOf(command);
  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw UsageError(fmt::format("cannot run {}: {}", command[0], std::strerror(error)));

  int status = 0;
  while (waitpid(child, &status, 0) < 0)
    if (errno != EINTR) throw std::system_error(errno, std::generic_category(), "waiting for " + command[0]);

  if (WIFSIGNALED(status))
    throw std::runtime_error(fmt::format("{} was ended by signal {}", command[0], WTERMSIG(status)));
  return WEXITSTATUS(status) == 0;
}

std::string readFile(const std::filesystem::path &path) {
  if (std::optional<std::string> contents = sim::readFile(path)) return std::move(*contents);
  throw UsageError(fmt::format("cannot read '{}': {}", path.string(), std::strerror(errno)));
}

} // namespace parapet::tools::cc
