// Divergence, calls, barriers and forward progress.
#include "test/support/ptx_harness.h"

#include <gmock/gmock.h>

namespace parapet::test {
namespace {

using sim::ptx::Fault;
using testing::Each;
using testing::HasSubstr;

class Control : public testing::Test {
protected:
  /// Runs the body, and returns each thread's %r0.
  std::vector<uint32_t> results(const std::string &body, uint32_t threads = 32,
                                const std::string &declarations = {}) {
    const uint64_t out = gpu.upload(std::vector<uint32_t>(threads));
    launch = gpu.run(body + "\nmul.wide.u32 %d0, %t, 4; add.s64 %d0, %d0, %a0; st.global.u32 [%d0], %r0;",
                     {out, scratch}, threads, 1, declarations);
    EXPECT_FALSE(launch.fault) << launch.fault->message;
    return gpu.download<uint32_t>(out, threads);
  }

  PtxHarness gpu;
  uint64_t scratch = gpu.upload(std::vector<uint32_t>(64));
  sim::ptx::Launch launch;
};

TEST_F(Control, LanesMeetAgainAfterALoopOfUnequalLength) {
  const auto sums = results(R"(
    mov.u32 %r0, 0; mov.u32 %r1, 0;
    loop: add.u32 %r0, %r0, %r1; add.u32 %r1, %r1, 1; setp.le.u32 %p0, %r1, %t; @%p0 bra loop;)");
  for (uint32_t t = 0; t < 32; ++t) EXPECT_EQ(sums[t], t * (t + 1) / 2);
  // Five before the loop, four in each of 32 rounds, and the last four only once.
  EXPECT_EQ(launch.warpInstructions, 5 + 32 * 4 + 4);
}

TEST_F(Control, LanesMeetAgainWhenTheJoinComesBeforeAnArmInTheText) {
  const auto values = results(R"(
    setp.lt.u32 %p0, %t, 5; @%p0 bra far; mov.u32 %r0, 1;
    join: add.u32 %r0, %r0, 10; bra done;
    far: mov.u32 %r0, 2; bra join;
    done:)");
  for (uint32_t t = 0; t < 32; ++t) EXPECT_EQ(values[t], t < 5 ? 12 : 11);
  EXPECT_EQ(launch.warpInstructions, 3 + 7 + 4);
}

TEST_F(Control, JumpTableSendsEachLaneItsOwnWay) {
  const auto values = results(R"(
    rem.u32 %r1, %t, 3; table: .branchtargets x, y, z; brx.idx %r1, table;
    x: mov.u32 %r0, 7; bra done; y: mov.u32 %r0, 8; bra done; z: mov.u32 %r0, 9; done:)");
  for (uint32_t t = 0; t < 32; ++t) EXPECT_EQ(values[t], 7 + t % 3);
}

const std::string triangle = R"(
  .func (.param .b32 out) triangle(.param .b32 n) {
    .reg .b32 %r<3>; .reg .pred %p;
    ld.param.b32 %r0, [n]; setp.eq.u32 %p, %r0, 0; @%p bra done;
    sub.u32 %r1, %r0, 1;
    { .param .b32 a; .param .b32 b; st.param.b32 [a], %r1; call (b), triangle, (a); ld.param.b32 %r2, [b]; }
    add.u32 %r0, %r0, %r2;
    done: st.param.b32 [out], %r0; ret;
  }
  .func (.param .b32 out) twice(.param .b32 n) {
    .reg .b32 %r; ld.param.b32 %r, [n]; add.u32 %r, %r, %r; st.param.b32 [out], %r; ret;
  })";

TEST_F(Control, LanesCallDifferentFunctionsAndRecurseToDifferentDepths) {
  const auto values = results(R"(
    mov.u64 %d1, triangle; mov.u64 %d2, twice; and.b32 %r1, %t, 1; setp.eq.u32 %p0, %r1, 0;
    selp.b64 %d1, %d1, %d2, %p0;
    { .param .b32 a; .param .b32 b; st.param.b32 [a], %t;
      proto: .callprototype (.param .b32 _) _ (.param .b32 _);
      call (b), %d1, (a), proto; ld.param.b32 %r0, [b]; })",
                              32, triangle);
  for (uint32_t t = 0; t < 32; ++t) EXPECT_EQ(values[t], t % 2 == 0 ? t * (t + 1) / 2 : 2 * t);
}

TEST_F(Control, CalleesVariablesKeepTheirAlignment) {
  const std::string locate = R"(
    .func (.param .b32 out) locate() {
      .local .align 128 .b8 wide[128]; .reg .b32 %r; mov.u32 %r, wide; st.param.b32 [out], %r; ret;
    })";
  EXPECT_THAT(results("{ .param .b32 b; call (b), locate, (); ld.param.b32 %r0, [b]; }", 32, locate),
              Each(128));
}

TEST_F(Control, RunawayRecursionIsAStackOverflow) {
  launch = gpu.run("{ .param .b32 a; .param .b32 b; st.param.b32 [a], -1; call (b), triangle, (a); }", {}, 32,
                   1, triangle);
  ASSERT_TRUE(launch.fault);
  EXPECT_EQ(launch.fault->kind, Fault::Kind::StackOverflow);
}

TEST_F(Control, SpinLockBetweenLanesOfOneWarpEnds) {
  results(R"(
    spin: atom.global.cas.b32 %r0, [%a1], 0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra spin;
    ld.global.u32 %r1, [%a1+4]; add.u32 %r1, %r1, 1; st.global.u32 [%a1+4], %r1;
    atom.global.exch.b32 %r0, [%a1], 0;)",
          96);
  EXPECT_EQ(gpu.download<uint32_t>(scratch, 2)[1], 96);
}

TEST_F(Control, BlocksThatWaitForEachOtherAllGetToRun) {
  launch = gpu.run(R"(
    red.global.add.u32 [%a0], 1;
    spin: ld.volatile.global.u32 %r0, [%a0]; setp.lt.u32 %p0, %r0, 640; @%p0 bra spin;)",
                   {scratch}, 32, 20);
  EXPECT_FALSE(launch.fault);
  EXPECT_EQ(gpu.download<uint32_t>(scratch, 1)[0], 640);
}

TEST_F(Control, BarrierCountsOnlyThreadsThatHaveNotExited) {
  const auto counts = results(R"(
    setp.ge.u32 %p0, %t, 40; @%p0 exit;
    and.b32 %r1, %t, 1; setp.eq.u32 %p1, %r1, 0; bar.red.popc.u32 %r0, 0, %p1;)",
                              128);
  EXPECT_THAT(std::span(counts).first(40), Each(20));
}

TEST_F(Control, NamedBarrierPassesDataFromProducerToConsumer) {
  const auto values = results(R"(
    .shared .u32 box; setp.lt.u32 %p0, %t, 32; @%p0 bra consume;
    st.shared.u32 [box], 42; bar.arrive 1, 64; exit;
    consume: bar.sync 1, 64; ld.shared.u32 %r0, [box];)",
                              64);
  EXPECT_THAT(std::span(values).first(32), Each(42));
}

TEST_F(Control, PolledVectorIsNeverSeenHalfWritten) {
  // The blocks run on two host threads. Each stores pairs of equal numbers, and counts unequal ones.
  const uint64_t memory = gpu.upload(std::vector<uint32_t>(3));
  launch = gpu.run(R"(
    mov.u32 %r0, 0;
    again: st.relaxed.gpu.v2.u32 [%a0], {%r0, %r0}; ld.relaxed.gpu.v2.u32 {%r1, %r2}, [%a0];
    setp.ne.u32 %p0, %r1, %r2; @%p0 red.add.u32 [%a0+8], 1;
    add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 50000; @%p0 bra again;)",
                   {memory}, 32, 8);
  EXPECT_FALSE(launch.fault);
  EXPECT_THAT(gpu.download<uint32_t>(memory, 3), testing::ElementsAre(49999, 49999, 0));
}

TEST_F(Control, DynamicParallelismIsRefusedByName) {
  launch =
      gpu.run("call.uni __cudaCDP2LaunchDevice, ();", {}, 1, 1, ".extern .func __cudaCDP2LaunchDevice();");
  ASSERT_TRUE(launch.fault);
  EXPECT_THAT(launch.fault->message, HasSubstr("dynamic parallelism"));
}

TEST_F(Control, DeadlockSaysWhereEachWarpStands) {
  launch = gpu.run("shr.u32 %r0, %t, 5; bar.sync %r0;", {}, 64);
  ASSERT_TRUE(launch.fault);
  EXPECT_EQ(launch.fault->kind, Fault::Kind::Deadlock);
  EXPECT_THAT(launch.fault->message, HasSubstr("warp 1, lanes 0xffffffff: bar.sync at line 8"));
}

TEST_F(Control, UnknownInstructionOrModifierIsRefusedByNameWhenReached) {
  EXPECT_FALSE(gpu.run("bra over; frobnicate.u32 %r0; over:", {}).fault);
  for (const std::string mnemonic : {"frobnicate.u32", "mov.sideways.u32", "madc.wide.u32"}) {
    launch = gpu.run(mnemonic + " %r0, 1;", {});
    ASSERT_TRUE(launch.fault);
    EXPECT_EQ(launch.fault->kind, Fault::Kind::Unsupported);
    EXPECT_THAT(launch.fault->message, HasSubstr(mnemonic));
    EXPECT_EQ(launch.fault->where->ptxLine, 8);
  }
}

} // namespace
} // namespace parapet::test
