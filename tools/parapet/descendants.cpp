#include "tools/parapet/descendants.h"

#include "tools/parapet/signals.h"

#include <algorithm>
#include <chrono>
#include <csignal>
#include <map>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace parapet::tools {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// From SIGTERM to SIGKILL. A process that uses the GPU takes up to two seconds to report.
constexpr Clock::duration grace = 3s;
/// Many helpers end a moment after their program, and are not worth a message.
constexpr Clock::duration unremarkable = 30ms;

/// Collects the children that have ended. False if there are none left at all.
bool reap() {
  pid_t ended = waitpid(-1, nullptr, WNOHANG);
  while (ended > 0) ended = waitpid(-1, nullptr, WNOHANG);
  return ended == 0;
}

std::string commandOf(const sim::ProcessStatus &process) {
  constexpr size_t longest = 100;
  std::string command = sim::readFile(process.folder / "cmdline").value_or("");
  if (command.empty()) return process.name;

  command.resize(std::min(command.size() - 1, longest));
  std::ranges::replace_if(command, [](unsigned char each) { return each < ' '; }, ' ');
  return command;
}

void announce(const sim::ProcessStatus &process) {
  std::fprintf(stderr, "parapet: waiting for process %d (%s), which has outlived the program\n", process.id,
               commandOf(process).c_str());
}

} // namespace

Descendants::Descendants() {
  if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot follow the program's processes");

  if (!reap()) return;
  for (const sim::ProcessStatus &process : running()) priorChildren_.insert(process.id);
}

std::vector<sim::ProcessStatus> Descendants::running() const {
  std::multimap<pid_t, sim::ProcessStatus> byParent;
  for (const auto &entry : std::filesystem::directory_iterator("/proc")) {
    if (std::isdigit(entry.path().filename().string().front()) == 0) continue;
    const auto process = sim::processStatus(entry.path());
    if (process && !priorChildren_.contains(process->id)) byParent.emplace(process->parent, *process);
  }

  // Walk down the tree of processes from this one.
  std::vector<sim::ProcessStatus> found;
  for (std::vector<pid_t> parents{getpid()}; !parents.empty();) {
    const auto [first, last] = byParent.equal_range(parents.back());
    parents.pop_back();
    for (auto child = first; child != last; ++child) {
      found.push_back(child->second);
      parents.push_back(child->second.id);
    }
  }
  return found;
}

int Descendants::waitForAll(pid_t program) const {
  EndedChild ended = waitForChild();
  while (ended.process != program) ended = waitForChild();
  waitForStragglers();
  return ended.waitStatus;
}

void Descendants::waitForStragglers() const {
  std::set<pid_t> announced;
  std::set<pid_t> terminated;
  const Clock::time_point announceAt = Clock::now() + unremarkable;
  std::optional<Clock::time_point> killAt;
  for (auto pause = 1ms; reap(); pause = std::min(2 * pause, 100ms)) {
    const std::vector<sim::ProcessStatus> stragglers = running();
    if (stragglers.empty() && !priorChildren_.empty()) return;

    const Clock::time_point now = Clock::now();
    if (interruption() != 0 && !killAt) killAt = now + grace;

    for (const sim::ProcessStatus &process : stragglers) {
      if (!killAt) {
        if (now > announceAt && process.parent == getpid() && announced.insert(process.id).second)
          announce(process);
      } else if (now > *killAt) {
        kill(process.id, SIGKILL);
      } else if (terminated.insert(process.id).second) {
        kill(process.id, SIGTERM);
      }
    }

    std::this_thread::sleep_for(pause);
  }
}

} // namespace parapet::tools
