// Native code against the interpreter, on generated kernels.
#include "driver-shim/native/compiler.h"
#include "sim/core/files.h"
#include "sim/ptx/exec/native/code.h"
#include "sim/ptx/exec/native/forms.h"
#include "sim/ptx/exec/native/translation.h"
#include "test/support/ptx_harness.h"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <random>

namespace parapet::test {
namespace {

using namespace sim::ptx;

/// Each instruction that has a native form, with a letter for each operand: a predicate; an integer of 16, 32 or 64
/// bits; or a float of 32 or 64.
std::vector<std::pair<std::string, std::string>> nativeInstructions() {
  std::vector<std::pair<std::string, std::string>> all{
      {"mul.hi.u32", "rrr"},      {"mul.hi.s32", "rrr"},     {"mad.hi.u32", "rrrr"},
      {"mad.hi.s32", "rrrr"},     {"mul.wide.u32", "drr"},   {"mul.wide.s32", "drr"},
      {"mad.wide.u32", "drrd"},   {"mad.wide.s32", "drrd"},  {"and.pred", "ppp"},
      {"or.pred", "ppp"},         {"xor.pred", "ppp"},       {"not.pred", "pp"},
      {"mov.pred", "pp"},         {"cvt.s64.s32", "dr"},     {"cvt.u64.u32", "dr"},
      {"cvt.u32.u64", "rd"},      {"cvt.s32.s8", "rr"},      {"cvt.u32.u16", "rh"},
      {"cvt.s16.s32", "hr"},      {"cvt.rn.f32.s32", "fr"},  {"cvt.rn.f32.u32", "fr"},
      {"cvt.rn.f64.s32", "gr"},   {"cvt.f64.f32", "gf"},     {"cvt.rn.f32.f64", "fg"},
      {"cvt.rzi.s32.f32", "rf"},  {"add.s16", "hhh"},        {"cvta.shared.u64", "dd"},
      {"shf.l.wrap.b32", "rrrr"}, {"shf.r.wrap.b32", "rrrr"}};
  const auto add = [&](std::initializer_list<const char *> names, const std::string &type,
                       std::string letters, char own) {
    std::ranges::replace(letters, 'x', own);
    for (const char *name : names) all.emplace_back(name + type, letters);
  };

  for (const auto &[bits, letter] : {std::pair("32", 'r'), {"64", 'd'}}) {
    add({"add.s", "sub.s", "mul.lo.s", "min.s", "min.u", "max.s", "max.u", "and.b", "or.b", "xor.b"}, bits,
        "xxx", letter);
    add({"neg.s", "abs.s", "not.b", "mov.b"}, bits, "xx", letter);
    add({"shl.b", "shr.u", "shr.s"}, bits, "xxr", letter);
    add({"mad.lo.s"}, bits, "xxxx", letter);
    add({"selp.b"}, bits, "xxxp", letter);
  }
  for (const auto &[bits, letter] : {std::pair("16", 'h'), {"32", 'r'}, {"64", 'd'}})
    add({"setp.eq.s", "setp.ne.u", "setp.lt.s", "setp.ge.s", "setp.gt.u", "setp.le.u"}, bits, "pxx", letter);
  for (const auto &[type, letter] : {std::pair(".f32", 'f'), {".f64", 'g'}}) {
    add({"add", "sub", "mul", "div.rn", "min", "max"}, type, "xxx", letter);
    add({"abs", "neg", "sqrt.rn", "rcp.rn"}, type, "xx", letter);
    add({"fma.rn"}, type, "xxxx", letter);
    add({"setp.eq", "setp.ne", "setp.lt", "setp.ge", "setp.num", "setp.neu", "setp.leu", "setp.nan"}, type,
        "pxx", letter);
  }
  return all;
}

/// Values at which instructions change their behaviour: as integers, as doubles, and in each half as floats.
constexpr uint64_t edgeValues[] = {0,
                                   1,
                                   31,
                                   32,
                                   63,
                                   64,
                                   0x8000,
                                   0x7fffffff,
                                   0x80000000,
                                   0xffffffff,
                                   0x7f800000,
                                   0xff800000,
                                   0x7fc00001,
                                   0x3f800000,
                                   0x4f000000,
                                   0xcf000000,
                                   0x40490fdb,
                                   0x8000000000000000,
                                   0x7fffffffffffffff,
                                   0x7ff0000000000000,
                                   0x7ff8000000000123,
                                   0xfff4000000000456,
                                   0x3ff0000040000000,
                                   0xc00921fbc2f60000,
                                   ~uint64_t{0}};

constexpr unsigned blockThreads = 80, blocks = 2, tableWords = 512, threadBytes = 64;

/// Registers 0 to 3 of each kind are for data. %d10 sums up all results, and %d11 is the thread's own place.
class KernelMaker {
public:
  explicit KernelMaker(unsigned seed) : random_(seed) {}

  uint64_t edgeValue() {
    return pick(4) == 0 ? uint64_t{random_()} << 32 | random_() : edgeValues[pick(std::size(edgeValues))];
  }

  std::string body(std::span<const std::pair<std::string, std::string>> instructions) {
    add("mov.u32 %r10, %ctaid.x; mov.u32 %r11, %ntid.x; mad.lo.u32 %r10, %r10, %r11, %t;");
    add(fmt::format("mad.wide.u32 %d11, %r10, {}, %a1; mov.u32 %r12, 0; again:", threadBytes));
    for (const auto &[mnemonic, letters] : instructions) {
      const std::string label = fmt::format("skip{}", text_.size());
      const bool branches = pick(4) == 0;
      if (branches) add(fmt::format("@%p{} bra {};", pick(4), label));
      addInstruction(mnemonic, letters);
      if (pick(3) == 0) addAccess();
      if (branches) add(label + ":");
    }

    // The lanes leave the loop one after another, and a few exit at once.
    add("add.u32 %r12, %r12, 1; shr.u32 %r13, %t, 3; add.u32 %r13, %r13, 12; st.global.u64 [%d11+32], %d10;");
    add("setp.eq.u32 %p5, %r10, 70; @%p5 ret; setp.lt.u32 %p5, %r12, %r13; @%p5 bra again;");
    return text_;
  }

private:
  unsigned pick(size_t choices) { return random_() % choices; }
  void add(const std::string &line) { text_ += line + "\n"; }
  std::string guard() {
    return pick(5) == 0 ? fmt::format("@{}%p{} ", pick(2) == 0 ? "!" : "", pick(4)) : "";
  }

  std::string registerFor(char letter) {
    if (letter == 'f') letter = 'r';
    return fmt::format("%{}{}", letter == 'g' ? 'd' : letter, pick(4));
  }

  std::string sourceFor(char letter) {
    if (pick(6) != 0 || letter == 'p') return registerFor(letter);
    if (letter == 'f') return fmt::format("0f{:08x}", uint32_t(edgeValue()));
    if (letter == 'g') return fmt::format("0d{:016x}", edgeValue());
    return fmt::format("{:#x}",
                       letter == 'd' ? edgeValue() : uint32_t(edgeValue()) >> (letter == 'h' ? 16 : 0));
  }

  void addInstruction(const std::string &mnemonic, const std::string &letters) {
    const std::string result = registerFor(letters.front());
    std::string sources;
    for (const char letter : letters.substr(1)) {
      const std::string source = sourceFor(letter);
      if (source.front() == '%' && letter != 'p' && pick(2) == 0) refill(source);
      sources += ", " + source;
    }
    add(fmt::format("{}{} {}{};", guard(), mnemonic, result, sources));
    sumUp(result);
  }

  static unsigned bitsOf(const std::string &reg) {
    if (reg[1] == 'h') return 16;
    return reg[1] == 'r' ? 32 : 64;
  }

  void refill(const std::string &reg) {
    add(fmt::format(
        "mad.lo.u32 %r14, %r12, {}, %t; and.b32 %r14, %r14, 255; mad.wide.u32 %d12, %r14, 8, %a0; "
        "ld.global.b{} {}, [%d12+{}];",
        pick(200), bitsOf(reg), reg, 8 * pick(256)));
  }

  void sumUp(const std::string &reg) {
    add(reg[1] == 'p' ? fmt::format("selp.b64 %d13, 1, 2, {};", reg)
                      : fmt::format("cvt.u64.u{} %d13, {};", bitsOf(reg), reg));
    add("shl.b64 %d14, %d10, 5; shr.u64 %d10, %d10, 59; or.b64 %d10, %d10, %d14; add.u64 %d10, %d10, %d13;");
  }

  /// Uniform, dense or scattered, in the whole warp or in each half.
  void addAccess() {
    constexpr std::pair<const char *, unsigned> types[] = {{"s8", 1},  {"u8", 1},  {"s16", 2},   {"u16", 2},
                                                           {"u32", 4}, {"u64", 8}, {"v2.u32", 8}};
    const auto [type, bytes] = types[pick(std::size(types))];
    const std::string reg = registerFor(type == std::string("u64") ? 'd' : 'r');
    const std::string data = type[0] == 'v' ? fmt::format("{{{}, %r4}}", reg) : reg;
    constexpr unsigned masks[] = {0, 15, 16, 127};
    add(fmt::format("and.b32 %r14, %t, {}; mul.lo.u32 %r14, %r14, {};", masks[pick(4)],
                    bytes * (1 + pick(3) / 2)));

    constexpr const char *places[] = {
        "cvt.u64.u32 %d12, %r14; add.u64 %d12, %d12, %a0; {0}{1}.global.{2} {3}[%d12+{5}]{4};",
        "mov.u32 %r15, tile; add.u32 %r15, %r15, %r14; {0}{1}.shared.{2} {3}[%r15+{5}]{4};",
        "cvta.shared.u64 %d12, tile; mad.wide.u32 %d12, %r14, 1, %d12; {0}{1}.{2} {3}[%d12+{5}]{4};"};
    const bool loads = pick(2) == 0;
    add(fmt::format(fmt::runtime(places[pick(3)]), guard(), loads ? "ld" : "st", type,
                    loads ? data + ", " : "", loads ? "" : ", " + data, 8 * pick(16)));
    if (loads) sumUp(reg);
  }

  std::mt19937 random_;
  std::string text_;
};

struct KernelOutcome {
  bool operator==(const KernelOutcome &) const = default;

  std::vector<uint64_t> table, results;
  uint64_t warpInstructions, threadInstructions;
  std::string fault;
};

std::ostream &operator<<(std::ostream &stream, const KernelOutcome &outcome) {
  return stream << fmt::format("{} and {} instructions, '{}'\n{:x}\n{:x}", outcome.warpInstructions,
                               outcome.threadInstructions, outcome.fault, fmt::join(outcome.table, "\n"),
                               fmt::join(outcome.results, "\n"));
}

KernelOutcome outcomeOf(const std::string &body, const std::vector<uint64_t> &table, bool isNative) {
  PtxHarness harness(/*tracksPointers=*/body.size() % 2 == 0);
  const size_t resultWords = size_t{blocks} * blockThreads * threadBytes / sizeof(uint64_t);
  const uint64_t in = harness.upload(table), out = harness.upload(std::vector<uint64_t>(resultWords));
  const Program &program = harness.decode(kernelText(body, 2, ".shared .align 8 .b8 tile[4096];"));
  Launch launch = PtxHarness::prepare(program, {in, out}, blockThreads, blocks);

  FunctionalRunner runner(1);
  CodeFinder findCode;
  std::unique_ptr<native::Code> code;
  if (isNative) {
    const sim::TemporaryFolder folder;
    code = native::Code::load(program,
                              driver::compileNativeCode(native::translate(program), folder.path() / "k"));
    EXPECT_TRUE(code);
    findCode = [&](const Program &, uint64_t) { return code.get(); };
  }

  Grid grid(launch, {harness.memory, harness.shadow}, 0);
  FunctionalWork work{grid, 0, blocks};
  SpinWatch spinWatch;
  while (!runner.run(work, spinWatch, findCode)) continue;
  return {harness.download<uint64_t>(in, table.size()), harness.download<uint64_t>(out, resultWords),
          launch.warpInstructions, launch.threadInstructions, launch.fault ? launch.fault->message : ""};
}

class NativeCode : public testing::Test {
  void SetUp() override {
    if (!native::isSupportedHost()) GTEST_SKIP() << "native code needs AVX2";
  }
};

TEST_F(NativeCode, EachListedInstructionHasAForm) {
  for (const auto &instruction : nativeInstructions()) {
    PtxHarness harness;
    const Program &program = harness.decode(
        kernelText(KernelMaker(0).body({&instruction, 1}), 2, ".shared .align 8 .b8 tile[4096];"));
    for (const Op &op : program.entry().ops)
      if (op.provenance->mnemonic == instruction.first)
        EXPECT_TRUE(native::findForm(op)) << instruction.first;
  }
}

TEST_F(NativeCode, GivesTheInterpretersResultsToTheBit) {
  const char *wanted = std::getenv("PARAPET_TEST_ROUNDS");
  auto instructions = nativeInstructions();
  constexpr size_t perKernel = 45;
  for (unsigned round = 0; round < (wanted ? std::stoul(wanted) : 1); ++round) {
    std::ranges::shuffle(instructions, std::mt19937(round));
    for (size_t first = 0; first < instructions.size(); first += perKernel) {
      KernelMaker maker(round * instructions.size() + first);
      std::vector<uint64_t> table(tableWords);
      std::ranges::generate(table, [&] { return maker.edgeValue(); });
      const std::string body = maker.body(
          std::span(instructions).subspan(first, std::min(perKernel, instructions.size() - first)));

      const KernelOutcome expected = outcomeOf(body, table, false);
      ASSERT_EQ(expected.fault, "");
      ASSERT_EQ(outcomeOf(body, table, true), expected) << body;
    }
  }
}

TEST_F(NativeCode, LeavesFaultsToTheInterpreter) {
  // Each loop has opened its window by the time that it goes wrong.
  for (const char *step : {"add.u64 %d0, %d0, 0x400000;", "add.u64 %d0, %d0, 2;", "sub.u64 %d0, %d0, %a0;"}) {
    const std::string body = fmt::format(R"(mad.wide.u32 %d0, %t, 4, %a0; mov.u32 %r0, 0;
        again: ld.global.u32 %r1, [%d0]; add.u32 %r0, %r0, 1;
        setp.gt.u32 %p0, %r0, 9; setp.eq.and.u32 %p0, %t, 7, %p0; @%p0 {} bra again;)",
                                         step);
    const std::vector<uint64_t> table(tableWords);
    const KernelOutcome expected = outcomeOf(body, table, false);
    EXPECT_NE(expected.fault, "");
    EXPECT_EQ(outcomeOf(body, table, true), expected) << step;
  }
}

} // namespace
} // namespace parapet::test
