#include "driver-shim/spin_judge.h"

#include "sim/core/text.h"
#include "sim/ptx/exec/source_location.h"
#include "sim/system/system.h"

#include <fmt/format.h>

namespace parapet::driver {
namespace {

using namespace std::chrono_literals;

const sim::IntegerOption
    patience("run.spin_seconds", 20, 0, 1000000,
             "Real seconds for which all kernels may spin while the host could still release "
             "them; 0 for no limit.");

} // namespace

void SpinJudge::allSpin(bool hostIsStuck) {
  sim::System &system = session_.system();
  const uint64_t confirmation = system.spinWatch.confirmations();
  const bool isNewSpin = confirmation <= lastConfirmation_ || confirmation == 1;
  lastConfirmation_ = confirmation;
  if (isNewSpin) {
    since_ = Clock::now();
    hostWasStuck_ = false;
    told_ = false;
  }

  // The host may have stored a flag just before it got stuck, so the warps get one more look.
  const bool hopeless = hostIsStuck && !system.spinWatch.readsHostMemory();
  const bool certain = hostWasStuck_ && hopeless;
  hostWasStuck_ = hopeless;

  const Clock::duration waited = Clock::now() - since_;
  const std::chrono::seconds limit(system.configuration[patience]);
  if (certain || (limit != 0s && waited > limit)) {
    for (auto &[launch, fault] : system.describeSpins()) {
      fault.message.insert(0, "the kernel spins for ever: each warp repeats a loop that nothing can end, or "
                              "waits for one that does");
      if (!certain)
        fault.message +=
            fmt::format("\n  The host has not released it in {} s (run.spin_seconds)", limit.count());
      system.stop(*launch, std::move(fault));
    }
    return;
  }

  if (waited < 3s || told_) return;

  told_ = true;
  for (const auto &[launch, fault] : system.describeSpins())
    session_.say(fmt::format("kernel {} spins at {}, and only the host can release it",
                             sim::readableName(launch->program->name()), describePosition(*fault.where)));
}

void SpinJudge::noteLongSilence() {
  constexpr std::chrono::seconds longSilence = 10s;
  sim::System &system = session_.system();
  const uint64_t count = system.spinWatch.progressCount();
  if (count != progressCount_ || system.spinWatch.confirmations() != 0) silentSince_ = Clock::now();
  progressCount_ = count;
  if (Clock::now() - silentSince_ < longSilence || toldOfSilence_) return;

  toldOfSilence_ = true;
  for (const auto &[launch, fault] : system.describeSpins())
    session_.say(fmt::format("no block of kernel {} has ended for {} s. It goes on; if it may be endless, "
                             "run.kernel_limit stops it. Its warps stand here:{}",
                             sim::readableName(launch->program->name()), longSilence.count(), fault.message));
}

} // namespace parapet::driver
