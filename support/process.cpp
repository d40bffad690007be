#include "support/process.h"

#include "support/argv.h"

#include <algorithm>
#include <cassert>
#include <csignal>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <system_error>
#include <unistd.h>

namespace parapet::support {
namespace {

/// Both streams go to `capture`, unless that is negative. Returns 0, or the number of the error.
int spawn(pid_t &child, const std::vector<std::string> &arguments, int capture) {
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  if (capture >= 0)
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
      posix_spawn_file_actions_adddup2(&streams, capture, stream);

  // A program that ignores SIGCHLD would pass that on, and the tool could not wait for its own children.
  posix_spawnattr_t attributes;
  sigset_t restored;
  sigemptyset(&restored);
  sigaddset(&restored, SIGCHLD);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &restored);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);

  const std::vector<char *> argv = argvOf(arguments);
  const int error = posix_spawnp(&child, argv[0], &streams, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&streams);
  return error;
}

std::string readAndClose(int file) {
  std::string text(std::max<off_t>(lseek(file, 0, SEEK_END), 0), '\0');
  text.resize(std::max<ssize_t>(pread(file, text.data(), text.size(), 0), 0));
  close(file);
  return text;
}

} // namespace

ToolResult runTool(const std::vector<std::string> &arguments, Output output) {
  assert(!arguments.empty());
  const bool captures = output == Output::Captured;
  const int capture = captures ? memfd_create("output", MFD_CLOEXEC) : -1;

  pid_t child = 0;
  const int error = captures && capture < 0 ? errno : spawn(child, arguments, capture);

  int status = 0;
  while (error == 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  std::string text = capture < 0 ? "" : readAndClose(capture);

  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot run " + arguments[0]);
  return {status == 0, WIFSIGNALED(status) ? WTERMSIG(status) : 0, std::move(text)};
}

} // namespace parapet::support
