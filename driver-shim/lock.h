// The lock that API calls hold.
#pragma once

namespace parapet::driver {

/// Holds Session::mutex(), and may be nested. Every API call takes one, so that a wait can let go of all
/// levels while it is blocked or runs the program's callbacks.
class Lock {
public:
  Lock();
  Lock(const Lock &) = delete;
  ~Lock();

  /// By the calling thread.
  static bool isHeld();
};

/// Lets other threads into the driver while it lives.
class Unlock {
public:
  Unlock();
  Unlock(const Unlock &) = delete;
  ~Unlock();

private:
  unsigned levels_;
};

} // namespace parapet::driver
