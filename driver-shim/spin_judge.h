// Decides whether kernels that all spin will do so for ever, which depends on what the host can still do.
#pragma once

#include "driver-shim/session.h"

#include <chrono>

namespace parapet::driver {

class SpinJudge {
public:
  explicit SpinJudge(Session &session) : session_(session) {}

  /// Call it each time that System::allLaunchesSpin() is true and no other work is under way. `hostIsStuck` says
  /// that no code of the program can run until the kernels end. It stops them with a fault once that is certain, or
  /// once the host has had its time.
  void allSpin(bool hostIsStuck);
  /// Call it now and then while kernels run. Not every endless loop can be proved to be one, so it says where the
  /// warps stand once no block has ended for long.
  void noteLongSilence();

private:
  using Clock = std::chrono::steady_clock;

  Session &session_;
  uint64_t lastConfirmation_ = 0;
  uint64_t progressCount_ = 0;
  Clock::time_point since_;
  Clock::time_point silentSince_ = Clock::now();
  bool hostWasStuck_ = false;
  bool told_ = false;
  bool toldOfSilence_ = false;
};

} // namespace parapet::driver
