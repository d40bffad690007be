// Blocks that are executed ahead of their cycles, against the same blocks executed in step.
#include "driver-shim/native/compiler.h"
#include "sim/core/files.h"
#include "sim/gpu/recording/plan.h"
#include "sim/machines/machine.h"
#include "sim/ptx/exec/native/code.h"
#include "sim/ptx/exec/native/translation.h"
#include "sim/system/system.h"
#include "test/support/ptx_harness.h"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <random>

namespace parapet::test {
namespace {

constexpr unsigned recordedThreads = 112, recordedBlocks = 24, inputWords = 4096;
constexpr const char *sharedTile = ".shared .align 16 .b8 tile[2048];";

/// Kernels with no race. They read %a0, and each thread has a word of %a1. %r0 is the value that a thread works on.
class RaceFreeKernel {
public:
  explicit RaceFreeKernel(unsigned seed) : random_(seed) {
    add(".local .align 4 .b8 stack[64]; mov.u32 %r10, %ctaid.x; mov.u32 %r11, %ntid.x;");
    add("mad.lo.u32 %r10, %r10, %r11, %t; mad.wide.u32 %d10, %r10, 4, %a1; mov.u32 %r0, %r10;");
    for (unsigned step = 0; step < 12; ++step) addStep(true);
    add("st.global.u32 [%d10], %r0;");
  }

  const std::string &text() const { return text_; }

private:
  unsigned pick(unsigned choices) { return random_() % choices; }
  void add(const std::string &line) { text_ += line + "\n"; }
  std::string newLabel() { return fmt::format("place{}", text_.size()); }

  void addStep(bool isOutermost) {
    switch (pick(isOutermost ? 11 : 5)) {
    case 0: addArithmetic(); break;
    case 1: addLoad(); break;
    case 2: addStackUse(); break;
    case 3: addBranch(); break;
    case 4: add("st.global.u32 [%d10], %r0;"); break;
    case 5:
    case 6: addExchange(); break;
    case 7:
    case 8: addLoop(); break;
    case 9: addExit(); break;
    default: addStepInStep();
    }
  }

  /// Sometimes more than a warp runs ahead at once.
  void addArithmetic() {
    for (unsigned count = pick(2) == 0 ? 3 : 40; count != 0; --count)
      add(fmt::format("mad.lo.u32 %r0, %r0, {}, %t; mov.u32 %r5, %r0; xor.b32 %r0, %r5, 5;",
                      2 * pick(99) + 1));
  }

  void addLoad() {
    add(fmt::format("and.b32 %r1, {}, {}; mad.wide.u32 %d1, %r1, 4, %a0; ld.global.u32 %r1, [%d1];",
                    pick(2) == 0 ? "%r0" : "%r10", pick(4) == 0 ? 0 : inputWords - 1));
    add("add.u32 %r0, %r0, %r1;");
  }

  void addStackUse() {
    add("and.b32 %r1, %r0, 60; mov.u64 %d1, stack; mad.wide.u32 %d1, %r1, 1, %d1; st.local.u32 [%d1], %r0;");
    add("ld.local.u32 %r1, [stack+8]; add.u32 %r0, %r0, %r1;");
  }

  void addBranch() {
    const std::string label = newLabel();
    add(fmt::format("and.b32 %r1, %t, {}; setp.eq.u32 %p1, %r1, 0; @%p1 bra {};", 1 << pick(7), label));
    addStep(false);
    add(label + ":");
  }

  void addExchange() {
    add(fmt::format("mov.u32 %r2, tile; mad.lo.u32 %r1, %t, {}, %r2; st.shared.u32 [%r1], %r0;",
                    4 << pick(3)));
    add("bar.sync 0; and.b32 %r1, %r0, 2044; add.u32 %r1, %r1, %r2; ld.shared.u32 %r1, [%r1];");
    add("add.u32 %r0, %r0, %r1; bar.sync 0;");
  }

  /// A long one takes several legs, and an uneven one leaves some warps far behind.
  void addLoop() {
    const std::string label = newLabel();
    const bool isEven = pick(2) == 0;
    add(fmt::format("mad.lo.u32 %r12, %t, {}, {}; {}:", isEven ? 0 : 1, pick(3) == 0 ? 200 : 3, label));
    addStep(false);
    if (isEven && pick(2) == 0) addExchange();
    add(fmt::format("sub.u32 %r12, %r12, 1; setp.ne.u32 %p2, %r12, 0; @%p2 bra {};", label));
  }

  void addExit() { add(fmt::format("setp.ge.u32 %p3, %t, {}; @%p3 ret;", pick(2) == 0 ? 96 : 70)); }

  void addStepInStep() {
    constexpr const char *steps[] = {"ld.global.u32 %r1, [%d10]; add.u32 %r0, %r0, %r1;",
                                     "atom.global.add.u32 %r1, [%d10], 1; add.u32 %r0, %r0, %r1;",
                                     "mov.u32 %r1, %clock; add.u32 %r0, %r0, %r1;", "membar.gl;"};
    if (pick(2) == 0) add(steps[pick(std::size(steps))]);
  }

  std::mt19937 random_;
  std::string text_;
};

struct TimedOutcome {
  bool operator==(const TimedOutcome &) const = default;

  sim::Cycle cycles;
  std::array<uint64_t, 4> instructions;
  std::map<std::string_view, uint64_t> counters;
  std::vector<uint32_t> results;
  std::string fault;
};

std::ostream &operator<<(std::ostream &stream, const TimedOutcome &outcome) {
  stream << fmt::format("{} cycles, {} instructions, '{}'", outcome.cycles,
                        fmt::join(outcome.instructions, " "), outcome.fault);
  for (const auto &[name, count] : outcome.counters) stream << ' ' << name << '=' << count;
  return stream;
}

enum class Execution : uint8_t { InStep, Ahead, AheadOnHelper, AheadNatively };

TimedOutcome timeKernel(const std::string &body, const std::string &machine, Execution execution) {
  sim::Configuration configuration = sim::loadMachine(machine);
  configuration.set("gpu.sms", "2");
  configuration.set("sm.blocks", "3");
  configuration.set("run.execute_ahead", execution == Execution::InStep ? "false" : "true");
  configuration.set("run.threads", execution == Execution::AheadOnHelper ? "2" : "1");
  sim::System system(configuration);

  TimedOutcome outcome{.results = std::vector<uint32_t>(size_t{recordedBlocks} * recordedThreads)};
  const sim::MemoryObject &in = *system.memory.allocate({.size = inputWords * sizeof(uint32_t)});
  const sim::MemoryObject &out = *system.memory.allocate({.size = outcome.results.size() * sizeof(uint32_t)});
  std::generate_n(reinterpret_cast<uint32_t *>(system.memory.host(in.base, in.size)), inputWords,
                  std::mt19937());

  sim::ptx::Image image(system.memory, 0, false);
  image.setTimedCode(sim::ptx::timedCodeIn(configuration));
  const auto module = std::make_shared<sim::ptx::Module>("test.ptx", kernelText(body, 2, sharedTile));
  image.add(module);
  const sim::ptx::Program &program = *image.kernel(*module, "k");

  std::unique_ptr<sim::ptx::native::Code> code;
  if (execution == Execution::AheadNatively) {
    const sim::TemporaryFolder folder;
    code = sim::ptx::native::Code::load(
        program, driver::compileNativeCode(sim::ptx::native::translate(program), folder.path() / "k"));
    EXPECT_TRUE(code);
    system.findCode = [&](const sim::ptx::Program &, uint64_t) { return code.get(); };
  }

  sim::ptx::Launch launch =
      PtxHarness::prepare(program, {in.base.value, out.base.value}, recordedThreads, recordedBlocks);
  system.launch(0, launch, [] {});
  while (system.timeline.step()) continue;

  outcome.cycles = launch.finishedAt - launch.startedAt;
  outcome.instructions = {launch.warpInstructions, launch.threadInstructions, launch.timedWarpInstructions,
                          launch.timedThreadInstructions};
  outcome.counters = {system.counters.values().begin(), system.counters.values().end()};
  outcome.fault = launch.fault ? launch.fault->message : "";
  std::memcpy(outcome.results.data(), system.memory.host(out.base, out.size), out.size);
  return outcome;
}

TEST(Recording, ChangesNoCycleCountOrResultOfAKernelWithoutRaces) {
  const char *asked = std::getenv("PARAPET_TEST_ROUNDS");
  const unsigned rounds = asked ? std::stoul(asked) : 24;
  for (unsigned seed = 0; seed < rounds; ++seed) {
    const std::string body = RaceFreeKernel(seed).text(), machine = seed % 2 == 0 ? "v100" : "titanx";
    SCOPED_TRACE(fmt::format("seed {} on {}", seed, machine));

    const TimedOutcome inStep = timeKernel(body, machine, Execution::InStep);
    ASSERT_EQ(inStep.fault, "");
    ASSERT_EQ(timeKernel(body, machine, Execution::Ahead), inStep);
    ASSERT_EQ(timeKernel(body, machine, Execution::AheadOnHelper), inStep);
    if (seed % 8 < 2 && sim::ptx::native::isSupportedHost())
      ASSERT_EQ(timeKernel(body, machine, Execution::AheadNatively), inStep);
  }
}

TEST(Recording, RacingStoresEndTheSameOnOneThreadAndOnTwo) {
  // Earlier blocks take longer, so in step the first one stores last.
  const std::string body = "mov.u32 %r0, %ctaid.x; setp.ne.u32 %p0, %r0, 0; selp.u32 %r1, 1, 900, %p0;"
                           "again: sub.u32 %r1, %r1, 1; setp.ne.u32 %p0, %r1, 0; @%p0 bra again;"
                           "st.global.u32 [%a1], %r0;";
  EXPECT_EQ(timeKernel(body, "titanx", Execution::InStep).results[0], 0);
  EXPECT_EQ(timeKernel(body, "titanx", Execution::Ahead).results[0], recordedBlocks - 1);
  EXPECT_EQ(timeKernel(body, "titanx", Execution::AheadOnHelper).results[0], recordedBlocks - 1);
}

TEST(Recording, AFaultComesAtItsCycle) {
  const std::string body = "mov.u32 %r0, %ctaid.x; setp.eq.u32 %p0, %r0, 17; selp.u64 %d0, 2, 0, %p0;"
                           "add.u64 %d0, %d0, %a0; ld.global.u32 %r0, [%d0]; st.global.u32 [%a1], %r0;";
  const TimedOutcome inStep = timeKernel(body, "titanx", Execution::InStep);
  const TimedOutcome ahead = timeKernel(body, "titanx", Execution::AheadOnHelper);
  EXPECT_NE(inStep.fault, "");
  EXPECT_EQ(ahead.fault, inStep.fault);
  EXPECT_EQ(ahead.cycles, inStep.cycles);
}

/// The mnemonics of the instructions that stay in step.
std::string inStepOf(const std::string &body, bool passesOneBuffer = false, bool alone = true) {
  PtxHarness harness;
  const uint64_t first = harness.upload(std::vector<int>(64)), second = harness.upload(std::vector<int>(64));
  const sim::ptx::Program &program = harness.decode(kernelText(body, 2, ".global .u32 table[8];"));
  sim::ptx::Launch launch = PtxHarness::prepare(program, {first, passesOneBuffer ? first + 128 : second});
  const sim::RecordingPlan plan(sim::ptx::Grid(launch, {harness.memory, harness.shadow}, 0), alone);

  std::vector<std::string_view> mnemonics;
  for (const sim::ptx::Op *op : sim::ptx::native::instructionsOf(program))
    if (plan.isInStep(*op)) mnemonics.push_back(op->provenance->mnemonic);
  return fmt::format("{}", fmt::join(mnemonics, " "));
}

TEST(RecordingPlan, KeepsInStepWhatAnotherWarpCouldChange) {
  const std::string copy = "mad.wide.u32 %d0, %t, 4, %a0; ld.u32 %r0, [%d0]; st.u32 [%a1], %r0;";
  EXPECT_EQ(inStepOf(copy), "");
  EXPECT_EQ(inStepOf(copy, true), "ld.u32 st.u32");
  EXPECT_EQ(inStepOf(copy, false, false), "st.u32");

  EXPECT_EQ(inStepOf(copy + "red.add.u32 [%a1+4], 1;"), "st.u32 red.add.u32");
  EXPECT_EQ(inStepOf("ld.volatile.u32 %r0, [%a0]; ld.global.cg.u32 %r0, [%a0];"),
            "ld.volatile.u32 ld.global.cg.u32");
  EXPECT_EQ(inStepOf("ld.global.u32 %r0, [table]; st.u32 [%a1], %r0;"), "");
  EXPECT_EQ(inStepOf("ld.global.u32 %r0, [table]; st.global.u32 [table+4], %r0;"),
            "ld.global.u32 st.global.u32");

  // A pointer from memory may point anywhere.
  EXPECT_EQ(inStepOf("ld.u64 %d0, [%a0]; ld.u32 %r0, [%d0]; st.u32 [%a1], %r0;"), "ld.u32 st.u32");
  EXPECT_EQ(inStepOf("ld.u64 %d0, [%a0]; st.u32 [%d0], 1;"), "ld.u64 st.u32");
}

} // namespace
} // namespace parapet::test
