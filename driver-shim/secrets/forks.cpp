#include "driver-shim/secrets/forks.h"

#include "driver-shim/lifetime.h"
#include "sim/core/error.h"
#include "sim/core/host_cores.h"

#include <deque>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

namespace parapet::driver {

std::optional<uint64_t> forkEach(uint64_t count, const std::function<bool()> &wantsMore) {
  std::deque<pid_t> running;
  for (uint64_t next = 0;;) {
    endIfInterrupted();
    const bool hasMore = next < count && wantsMore();
    if (!hasMore && running.empty()) return std::nullopt;

    if (hasMore && running.size() < sim::usableCores()) {
      const pid_t child = fork();
      if (child == 0) {
        dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
        return next;
      }
      if (child < 0) throw sim::Unsupported("the host has no room for another repeat of the launch");
      running.push_back(child);
      ++next;
    } else {
      while (waitpid(running.front(), nullptr, 0) < 0 && errno == EINTR) continue;
      running.pop_front();
    }
  }
}

SharedBytes::SharedBytes(size_t bytes)
    : memory_(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)),
      bytes_(bytes) {
  if (memory_ == MAP_FAILED) throw sim::Unsupported("there is no memory for that many samples");
}

SharedBytes::~SharedBytes() { munmap(memory_, bytes_); }

} // namespace parapet::driver
