// Parapet's own threads in the program's process.
#pragma once

#include <csignal>
#include <pthread.h>
#include <string>
#include <thread>

namespace parapet::sim {

/// Their names begin so, which tells them from the program's.
constexpr std::string_view ownThreadPrefix = "parapet-";

/// It takes no signals: the program's handlers belong on its own threads.
template <class Body> std::thread startOwnThread(const char *role, Body body) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);

  const auto restore = [](sigset_t *mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); };
  const std::unique_ptr<sigset_t, decltype(restore)> guard(&before);

  std::thread thread(std::move(body));
  constexpr size_t longestName = 15;
  pthread_setname_np(thread.native_handle(),
                     std::string(ownThreadPrefix).append(role).substr(0, longestName).c_str());
  return thread;
}

} // namespace parapet::sim
