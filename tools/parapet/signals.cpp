#include "tools/parapet/signals.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <system_error>
#include <unistd.h>

namespace parapet::tools {
namespace {

std::array<std::atomic<pid_t>, mostChildren> children{};
std::atomic<int> lastSignal = 0;

/// The terminal sends its signals to the children too.
void forward(int signal, siginfo_t *info, void * /*context*/) {
  lastSignal = signal;
  for (const pid_t child : children)
    if (info->si_code <= 0 && child != 0) kill(child, signal);
}

void replace(pid_t from, pid_t to) {
  auto *const place = std::find(children.begin(), children.end(), from);
  if (place != children.end()) *place = to;
}

void endWith(pid_t parent) {
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent) std::_Exit(1);
}

} // namespace

void outliveSignals() {
  std::ranges::fill(children, 0); // After a fork, they are our siblings.

  struct sigaction action = {};
  action.sa_sigaction = forward;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  for (const int signal : {SIGINT, SIGQUIT, SIGTERM, SIGHUP}) {
    struct sigaction inherited = {};
    sigaction(signal, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) sigaction(signal, &action, nullptr);
  }

  // A handler that does nothing, because the program would inherit an ignored signal.
  if (std::signal(SIGPIPE, [](int) {}) == SIG_IGN) std::signal(SIGPIPE, SIG_IGN);
  // Were it ignored, no child's status could be had.
  std::signal(SIGCHLD, SIG_DFL);
}

int interruption() { return lastSignal; }

void endWithSweep() {
  constexpr const char *variable = "PARAPET_SWEEP_PROCESS"; // tools/sweep/running.py sets it.
  if (const char *parent = std::getenv(variable)) endWith(pid_t(std::strtol(parent, nullptr, 10)));
  unsetenv(variable);
}

pid_t forkHelper() {
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (child == 0) endWith(parent);
  return child;
}

pid_t forkChild() {
  const pid_t child = forkHelper();
  if (child != 0) replace(0, child);
  return child;
}

EndedChild waitForChild() {
  EndedChild ended{};
  do {
    ended.process = waitpid(-1, &ended.waitStatus, 0);
  } while (ended.process < 0 && errno == EINTR);
  if (ended.process < 0)
    throw std::system_error(errno, std::generic_category(), "cannot wait for the program");

  replace(ended.process, 0);
  return ended;
}

} // namespace parapet::tools
