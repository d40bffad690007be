// Random loops, against running them: a warp that is said to repeat itself never ends.
#include "sim/ptx/exec/spin_watch.h"
#include "test/support/ptx_harness.h"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <random>

namespace parapet::test {
namespace {

using namespace sim::ptx;

struct Outcome {
  bool repeated, ended;
};

/// The warp is watched until it is judged, and then runs on for much longer.
Outcome watch(const std::string &body) {
  PtxHarness harness;
  const uint64_t buffer = harness.upload(std::vector<uint32_t>(4));
  Launch launch = PtxHarness::prepare(harness.decode(kernelText(body, 1)), {buffer}, 4);
  Grid grid(launch, {harness.memory, harness.shadow}, 0);
  Processor processor;
  Block block;
  block.start(grid, processor, 0);
  Warp &warp = *block.warps()[0];

  SpinWatch spinWatch;
  while (!spinWatch.watching()) spinWatch.ran(1 << 20);
  Block *const blocks[] = {&block};
  while (spinWatch.watching() && spinWatch.confirmations() == 0) {
    spinWatch.step(warp);
    if (spinWatch.due()) spinWatch.confirm(blocks, false);
  }
  for (unsigned steps = 0; steps < 50000 && !warp.finished(); ++steps) warp.step();
  return {spinWatch.confirmations() != 0, warp.finished()};
}

std::string randomStatement(std::mt19937 &random) {
  const auto reg = [&] { return fmt::format("%r{}", random() % 5); };
  const auto word = [&] { return fmt::format("[%a0+{}]", random() % 2 * 4); };
  switch (random() % 10) {
  case 0: return fmt::format("add.u32 {0}, {0}, 1;", reg());
  case 1: return fmt::format("shr.u32 {}, {}, {};", reg(), reg(), 3 + random() % 6);
  case 2: return fmt::format("xor.b32 {}, {}, {};", reg(), reg(), reg());
  case 3: return fmt::format("and.b32 {}, {}, 3;", reg(), reg());
  case 4: return fmt::format("ld.volatile.global.u32 {}, {};", reg(), word());
  case 5: return fmt::format("st.volatile.global.u32 {}, {};", word(), reg());
  case 6: return fmt::format("red.global.add.u32 {}, 1;", word());
  case 7: return fmt::format("setp.lt.u32 %p1, %t, 2; @%p1 mov.u32 {}, {};", reg(), reg());
  case 8: return fmt::format("atom.global.add.u32 %r9, {}, {};", word(), reg());
  default: return fmt::format("mov.u32 {}, {};", reg(), reg());
  }
}

TEST(SpinWatch, NoLoopThatEndsIsSaidToRepeat) {
  std::mt19937 random(1);
  unsigned repeated = 0, ended = 0;
  for (unsigned trial = 0; trial < 1000; ++trial) {
    std::string body = "loop:\n";
    for (unsigned count = 2 + random() % 7; count > 0; --count) body += randomStatement(random) + "\n";
    body += "setp.lt.u32 %p0, %r0, 3; @%p0 bra loop;";

    const Outcome outcome = watch(body);
    ASSERT_FALSE(outcome.repeated && outcome.ended) << body;
    repeated += outcome.repeated;
    ended += outcome.ended;
  }
  EXPECT_GT(repeated, 200);
  EXPECT_GT(ended, 100);
}

TEST(SpinWatch, CountThatSteersNothingIsLeftOut) {
  const std::string loop = "loop: add.u32 %r1, %r1, 1; ld.volatile.global.u32 %r0, [%a0]; {}"
                           "setp.eq.u32 %p0, %r0, 0; @%p0 bra loop; st.global.u32 [%a0+4], %r1;";
  EXPECT_TRUE(watch(fmt::format(fmt::runtime(loop), "")).repeated);
  EXPECT_FALSE(watch(fmt::format(fmt::runtime(loop), "shr.u32 %r0, %r1, 30;")).repeated);
  EXPECT_FALSE(watch(fmt::format(fmt::runtime(loop), "mov.u32 %r0, %clock_hi;")).repeated);
}

} // namespace
} // namespace parapet::test
