#include "driver-shim/process.h"

#include "sim/core/argv.h"

#include <algorithm>
#include <csignal>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <system_error>
#include <unistd.h>

namespace parapet::driver {

ToolResult runTool(const std::vector<std::string> &arguments) {
  const std::vector<char *> pointers = sim::argvOf(arguments);
  const int output = memfd_create("output", MFD_CLOEXEC);

  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_adddup2(&streams, output, stream);

  // A program that ignores SIGCHLD would pass that on, and the tool could not wait for its own children.
  posix_spawnattr_t attributes;
  sigset_t restored;
  sigemptyset(&restored);
  sigaddset(&restored, SIGCHLD);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &restored);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);

  pid_t child = 0;
  const int error =
      output < 0 ? errno : posix_spawn(&child, pointers[0], &streams, &attributes, pointers.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&streams);

  int status = 0;
  while (error == 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) continue;

  std::string text(std::max<off_t>(lseek(output, 0, SEEK_END), 0), '\0');
  text.resize(std::max<ssize_t>(pread(output, text.data(), text.size(), 0), 0));
  close(output);

  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot run " + arguments[0]);
  return {status == 0, text};
}

} // namespace parapet::driver
