// How many registers a kernel needs, and that sharing their places changes no value.
#include "test/support/ptx_harness.h"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

namespace parapet::test {
namespace {

unsigned registersOf(const std::string &body) {
  PtxHarness harness;
  return harness.decode(kernelText(body, 1)).registersPerThread;
}

/// Loads so many values before it stores any.
std::string holding(unsigned count, const char *type, const char *name) {
  std::string loads, stores;
  for (unsigned i = 0; i < count; ++i) {
    loads += fmt::format("ld.global.{} {}{}, [%a0+{}];", type, name, i, 8 * i);
    stores += fmt::format("st.global.{} [%a0+{}], {}{};", type, 8 * i + 256, name, i);
  }
  return loads + stores;
}

TEST(RegisterAllocation, EachLiveValueTakesOneRegisterForEach32Bits) {
  EXPECT_EQ(registersOf(holding(12, "b32", "%r")) - registersOf(holding(5, "b32", "%r")), 7);
  EXPECT_EQ(registersOf(holding(12, "b64", "%d")) - registersOf(holding(5, "b64", "%d")), 14);
}

TEST(RegisterAllocation, ValuesThatAreNeverLiveTogetherShareOne) {
  std::string inTurn;
  for (unsigned i = 0; i < 12; ++i)
    inTurn += fmt::format("ld.global.b32 %r{0}, [%a0]; st.global.b32 [%a0+4], %r{0};", i);
  EXPECT_EQ(registersOf(inTurn), registersOf(holding(1, "b32", "%r")));
}

TEST(RegisterAllocation, AValueThatALoopReadsLivesThroughAllOfIt) {
  const auto loopAfterReading = [](bool inLoop) {
    const std::string use = "st.global.b32 [%a0+512], %r19;";
    return "ld.global.b32 %r19, [%a0];" + (inLoop ? "again:" + use : use + "again:") +
           holding(8, "b32", "%r") + "setp.ne.b32 %p0, %r7, 0; @%p0 bra again;";
  };
  EXPECT_EQ(registersOf(loopAfterReading(true)), registersOf(loopAfterReading(false)) + 1);
}

TEST(RegisterAllocation, AGuardedWriteInALoopKeepsTheOtherLanesValues) {
  struct Step {
    unsigned to, first, second;
    bool isGuarded;
  };
  constexpr unsigned registers = 10, lanes = 32, rounds = 3;

  EXPECT_TRUE(rc::check([&](const std::vector<std::tuple<uint8_t, uint8_t, uint8_t, bool>> &choices) {
    std::vector<Step> steps;
    steps.reserve(choices.size());
    for (const auto &[to, first, second, isGuarded] : choices)
      steps.push_back({to % registers, first % registers, second % registers, isGuarded});

    std::string body = "and.b32 %r18, %t, 1; setp.eq.b32 %p0, %r18, 1; mov.b32 %r19, 0;";
    for (unsigned i = 0; i < registers; ++i) body += fmt::format("add.u32 %r{0}, %t, {0};", i);
    body += "again:";
    for (const Step &step : steps)
      body += fmt::format("{} mad.lo.u32 %r{}, %r{}, 3, %r{};", step.isGuarded ? "@%p0" : "", step.to,
                          step.first, step.second);
    body += fmt::format("add.u32 %r19, %r19, 1; setp.lt.u32 %p1, %r19, {}; @%p1 bra again;", rounds);
    body += "mad.wide.u32 %d0, %t, 4, %a0; st.global.u32 [%d0], %r0;";

    std::vector<uint32_t> expected;
    for (unsigned lane = 0; lane < lanes; ++lane) {
      std::array<uint32_t, registers> values{};
      for (unsigned i = 0; i < registers; ++i) values[i] = lane + i;
      for (unsigned round = 0; round < rounds; ++round)
        for (const Step &step : steps)
          if (!step.isGuarded || lane % 2 == 1)
            values[step.to] = 3 * values[step.first] + values[step.second];
      expected.push_back(values[0]);
    }

    PtxHarness harness;
    const uint64_t out = harness.upload(std::vector<uint32_t>(lanes));
    harness.run(body, {out});
    RC_ASSERT(harness.download<uint32_t>(out, lanes) == expected);
  }));
}

} // namespace
} // namespace parapet::test
