#include "driver-shim/lock.h"

#include "driver-shim/host_clock.h"
#include "driver-shim/session.h"

#include <utility>

namespace parapet::driver {
namespace {

/// Only the outermost level touches the mutex.
thread_local unsigned heldLevels = 0;

} // namespace

Lock::Lock() {
  if (heldLevels++ != 0) return;
  Session::mutex().lock();
  enterDriver();
}

Lock::~Lock() {
  if (--heldLevels != 0) return;
  leaveDriver();
  Session::mutex().unlock();
}

Unlock::Unlock() : levels_(std::exchange(heldLevels, 0)) {
  if (levels_ != 0) Session::mutex().unlock();
}

Unlock::~Unlock() {
  if (levels_ != 0) Session::mutex().lock();
  heldLevels = levels_;
}

} // namespace parapet::driver
