#include "driver-shim/spin_judge.h"

#include "sim/core/text.h"
#include "sim/ptx/source_location.h"
#include "sim/system.h"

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
  if (confirmation <= std::exchange(lastConfirmation_, confirmation) || confirmation == 1) {
    since_ = Clock::now();
    hostWasStuck_ = told_ = false;
  }

  // The host may have stored a flag just before it got stuck, so the warps get one more look.
  const bool hopeless = hostIsStuck && !system.spinWatch.readsHostMemory();
  const bool certain = std::exchange(hostWasStuck_, hopeless) && hopeless;
  const Clock::duration waited = Clock::now() - since_;
  const std::chrono::seconds limit(system.configuration[patience]);
  if (certain || (limit != 0s && waited > limit)) {
    for (auto &[launch, fault] : system.describeSpins()) {
      if (!certain)
        fault.message +=
            fmt::format("\n  The host has not released it in {} s (run.spin_seconds)", limit.count());
      system.stop(*launch, std::move(fault));
    }
    return;
  }

  if (waited < 3s || std::exchange(told_, true)) return;
  for (const auto &[launch, fault] : system.describeSpins())
    session_.say(fmt::format("kernel {} spins at {}, and only the host can release it",
                             sim::readableName(launch->program->name()), describePosition(*fault.where)));
}

} // namespace parapet::driver
