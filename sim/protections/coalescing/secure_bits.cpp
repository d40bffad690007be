#include "sim/protections/coalescing/secure_bits.h"

#include <set>

namespace parapet::sim::coalescing {
namespace {

using namespace ptx;
using namespace secrets;

/// In Op::mode. The immediate is the condition under which the result is a secret, and the last operands are the
/// sources' bits.
struct Step {
  uint8_t sets = 0;
  uint8_t passes = fromLoad | fromSecret; ///< The bits that it takes from its sources.
  uint8_t place = 0;                      ///< Of a call's parameter or result, counted from 1.
  uint8_t unused = 0;
};

constexpr unsigned bitsPerPlace = 2;
constexpr unsigned resultPlace = 32;

/// The bits of a call's arguments and results on their way, by their places.
const Slot<uint64_t> passedBits;

bool conditionHolds(const Warp &warp, const Op &op) { return holdsFor(warp, op.immediate); }

LaneMask bitsOf(const Warp &warp, const Op &op, unsigned firstSource) {
  const auto step = std::bit_cast<Step>(op.mode);
  return step.sets | (conditionHolds(warp, op) ? fromSecret : 0) |
         (unionOfMasks(warp, op, firstSource) & step.passes);
}

/// Operands: the bits to write, the same as they were, and the sources.
void propagate(Warp &warp, const Op &op, LaneMask lanes) {
  const auto step = std::bit_cast<Step>(op.mode);
  LaneMask bits = bitsOf(warp, op, 2);
  if (lanes != warp.liveLanes()) bits |= warp.predicate(op.operands[1]);
  if (step.place != 0) {
    const unsigned shift = (step.place - 1) * bitsPerPlace;
    bits |= (passedBits.of(warp) >> shift) & step.passes;
  }
  warp.setPredicate(op.operands[0], bits, allLanes);
}

/// A real call passes its values in registers, which keep their bits.
template <bool Replaces> void pass(Warp &warp, const Op &op, LaneMask lanes) {
  const unsigned shift = (std::bit_cast<Step>(op.mode).place - 1) * bitsPerPlace;
  if (Replaces && lanes == warp.liveLanes())
    passedBits.of(warp) &= ~(uint64_t{fromLoad | fromSecret} << shift);
  passedBits.of(warp) |= uint64_t{bitsOf(warp, op, 0)} << shift;
}

void signalLoad(Warp &warp, const Op &op, LaneMask /*lanes*/) {
  addressOrigins.of(warp) = bitsOf(warp, op, 0) | (conditionHolds(warp, op) ? listedByPass : 0);
}

DraftOp makeOp(Handler handler, std::vector<DraftOperand> operands, abi::SecretCondition when, Step step) {
  return {handler, std::move(operands), int64_t(when), std::bit_cast<uint32_t>(step)};
}

class SecureBitInstrumenter {
public:
  SecureBitInstrumenter(RoutineBuilder &builder, uint8_t origins)
      : builder_(builder), draft_(builder.draft()), origins_(origins), marks_(builder), bits_(draft_) {
    findParameters();
  }

  ShadowRegisters run() && {
    auto writers = findWriters(draft_);
    for (DraftInstruction &instruction : draft_.instructions) {
      if (mayBePadded(instruction)) {
        const abi::SecretMark *mark = origins_ & fromSecret ? marks_.loadMarkOf(instruction) : nullptr;
        instruction.before.push_back(withSources(makeOp(signalLoad, {}, mark ? mark->address : 0, {}),
                                                 addressRegistersOf(instruction)));
      }
      if (const uint8_t place = instruction.form().is(Opcode::St) ? parameterPlace(instruction, 0) : 0) {
        const Handler handler = instruction.statement->arguments[0].value == 0 ? pass<true> : pass<false>;
        instruction.after.push_back(
            withSources(makeOp(handler, {}, 0, {.place = place}), sourcesOf(draft_, instruction)));
      }
    }

    // Only the bits that can reach an address are simulated.
    while (!work_.empty()) {
      const uint32_t reg = work_.back();
      work_.pop_back();
      for (DraftInstruction *writer : writers[reg]) writer->after.push_back(propagation(*writer, reg));
    }
    return std::move(bits_);
  }

private:
  void findParameters() {
    const Function &function = *builder_.routine().function;
    places_.resize(builder_.body().variables.size());
    const auto place = [](size_t position) { return std::min<uint32_t>(position + 1, resultPlace - 1); };
    for (size_t i = 0; !function.kernel && i < function.results.size() + function.parameters.size(); ++i)
      places_[i] = i < function.results.size() ? resultPlace : place(i - function.results.size());

    for (const DraftInstruction &instruction : draft_.instructions) {
      if (instruction.refused || !instruction.form().is(Opcode::Call)) continue;
      const std::vector<Argument> &lists = instruction.statement->arguments;
      for (const Argument &list : lists)
        for (size_t i = 0; i < list.parts.size(); ++i)
          places_[list.parts[i].index] = &list == lists.data() ? resultPlace : place(i);
    }
  }

  /// 0 unless this argument is the address of a call's parameter or result.
  uint8_t parameterPlace(const DraftInstruction &instruction, size_t argument) const {
    if (instruction.refused) return 0;
    const Argument &base = instruction.statement->arguments[argument].parts.front();
    return base.kind == Argument::Kind::Variable ? places_[base.index] : 0;
  }

  /// When the result is a secret, whatever the sources are.
  abi::SecretCondition conditionOf(const DraftInstruction &instruction) const {
    if ((origins_ & fromSecret) == 0 || !marks_.kernel()) return 0;
    if (marks_.valueMarkOf(instruction)) return abi::alwaysSecret;
    if (instruction.parameterOffset)
      return conditionOfParameters(*instruction.parameterOffset, instruction.accessBytes);

    if (const abi::SecretMark *mark = marks_.loadMarkOf(instruction))
      return instruction.accessBytes > marks_.siteOf(instruction)->bytes ? mark->mergedValue : mark->value;
    if (!accessesMemory(instruction) || marks_.siteOf(instruction)) return 0;

    // What the pass has not seen may hold a secret whenever the kernel has any.
    return marks_.kernel()->hasMarks ? ~abi::SecretCondition{0} : ~abi::alwaysSecret;
  }

  abi::SecretCondition conditionOfParameters(uint32_t offset, uint32_t bytes) const {
    const std::vector<Program::Parameter> &parameters = builder_.programBuilder().program().parameters;
    abi::SecretCondition when = 0;
    for (const abi::SecretInput &input : marks_.kernel()->inputs) {
      if (input.kind != abi::SecretInput::Argument || input.index >= parameters.size()) continue;
      if (offset - parameters[input.index].offset >= parameters[input.index].bytes) continue;

      const abi::BytePattern read{offset - parameters[input.index].offset, bytes};
      for (const abi::MarkedBytes &marked : input.marked)
        if (marked.bytes.mayOverlap(read)) when |= abi::alwaysSecret;
      for (const abi::ConditionalBytes &known : input.reads)
        if (known.bytes.mayOverlap(read)) when |= known.when;
    }
    return when;
  }

  DraftOp withSources(DraftOp op, const std::vector<uint32_t> &sources) {
    for (const uint32_t reg : sources) {
      if (wanted_.insert(reg).second) work_.push_back(reg);
      op.operands.push_back(DraftOperand::reading(bits_[reg]));
    }
    return op;
  }

  DraftOp propagation(const DraftInstruction &instruction, uint32_t reg) {
    Step step{.place = instruction.form().is(Opcode::Ld) ? parameterPlace(instruction, 1) : uint8_t{0}};
    if (accessesMemory(instruction) && instruction.unit != Unit::Constant) step.sets = origins_ & fromLoad;

    // The pass knows more of a load than its address's register does, or the one bit of a structure that is passed.
    const bool isKnown = (accessesMemory(instruction) || step.place != 0) && marks_.siteOf(instruction);
    if (isKnown || declassifies(instruction)) step.passes = fromLoad;

    return withSources(makeOp(propagate,
                              {DraftOperand::writing(bits_[reg]), DraftOperand::reading(bits_[reg])},
                              conditionOf(instruction), step),
                       sourcesOf(draft_, instruction));
  }

  RoutineBuilder &builder_;
  Draft &draft_;
  uint8_t origins_;
  RoutineMarks marks_;
  ShadowRegisters bits_;
  std::set<uint32_t> wanted_;
  std::vector<uint32_t> work_;
  std::vector<uint8_t> places_;
};

} // namespace

const Slot<LaunchState> launchState;
const Slot<uint8_t> addressOrigins;

bool mayBePadded(const DraftInstruction &instruction) {
  return instruction.unit == Unit::Memory && !onlyStores(instruction) &&
         !instruction.form().is(Opcode::Atom, Opcode::Red);
}

ShadowRegisters addSecureBits(RoutineBuilder &builder, uint8_t origins) {
  return SecureBitInstrumenter(builder, origins).run();
}

} // namespace parapet::sim::coalescing
