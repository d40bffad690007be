#include "driver-shim/host_clock.h"

#include "driver-shim/lock.h"
#include "driver-shim/scheduler.h"
#include "driver-shim/traced_cpu.h"
#include "sim/cpu/host.h"

#include <atomic>

namespace parapet::driver {
namespace {

std::atomic<sim::cpu::Host *> host = nullptr;
TraceSwitch trace;
bool hasMet = false; ///< Until then there may be no scheduler, and to make one needs the lock.
/// Of the outermost call: callbacks may call the API too.
thread_local unsigned depth = 0;
thread_local bool traced = false;
thread_local unsigned callbackDepth = 0;

sim::Cycle now() { return Session::current().timeline().now(); }

void catchUp() {
  const sim::Cycle start = now();
  const sim::Cycle end = host.load()->pause();
  if (end <= start || Session::current().configuration().functional) return;

  Session::current().hostRan(start, end);
  Scheduler::current().runTo(end);
  hasMet = true;
}

} // namespace

void joinClocks(TraceSwitch given) {
  trace = given;
  host = Session::current().host();
}

void meetIfPolling() {
  // The cores finish their work for a meeting, which costs a few cycles. So it is rare unless polling is likely.
  constexpr unsigned callsPerRareMeeting = 256;
  static unsigned calls = 0;
  if (!hasMet) return;

  const PollWatch::Suspicion suspicion = Scheduler::current().pollWatch().suspicion();
  if (suspicion == PollWatch::Suspicion::None) return;
  if (suspicion == PollWatch::Suspicion::Weak) {
    ++calls;
    if (calls % callsPerRareMeeting != 0) return;
  }

  const Lock meeting;
}

void enterDriver() {
  if (!host) return;
  ++depth;
  if (depth != 1) return;

  traced = trace.suspend();
  if (traced) catchUp();
}

void leaveDriver() {
  if (depth == 0) return;
  --depth;
  if (depth != 0) return;

  if (traced) host.load()->resumeAt(now());
  traced = false;
  trace.resume();
}

void yieldToTracedThreads(GpuState gpus) {
  if (!traced || callbackDepth != 0) return;
  host.load()->resumeAt(now());
  trace.yield(gpus == GpuState::Waiting);
}

RunningCallback::RunningCallback() {
  if (!traced) return;
  ++callbackDepth;
  if (callbackDepth == 1) trace.stepOut();
}

RunningCallback::~RunningCallback() {
  if (!traced) return;
  --callbackDepth;
  if (callbackDepth == 0) trace.stepIn();
}

void stageOnHost(const Region &region, const Extent &extent, bool writes) {
  if (!traced || depth != 1) return;

  host.load()->resumeAt(now());
  for (uint64_t row = 0; row < extent.rows * extent.slices; ++row)
    host.load()->cpu.stream(region.address + region.rowOffset(extent, row), extent.rowBytes, writes);
  catchUp();
}

void stageIfAnnounced(const void *start, uint64_t bytes) {
  const Lock lock;
  const Region region = Region::onHost(start);
  if (traced && host.load()->cpu.layout().holdsSpecial(region.address, bytes))
    stageOnHost(region, {bytes}, true);
}

} // namespace parapet::driver
