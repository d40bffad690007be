#include "sim/protections/coalescing/address_ranges.h"

#include "sim/protections/coalescing/secure_bits.h"
#include "sim/protections/coalescing/shaper.h"
#include "sim/protections/coalescing/value_range.h"
#include "sim/ptx/exec/block.h"

#include <cstring>
#include <set>

namespace parapet::sim::coalescing {
namespace {

using namespace ptx;
using namespace secrets;

enum class Rule : uint8_t {
  Unknown,
  Convert,
  Add,
  Subtract,
  Negate,
  Not,
  Multiply,
  MultiplyAdd,
  ShiftLeft,
  ShiftRight,
  And,
  Or,
  Xor,
  Remainder,
  Least,
  Greatest,
  Extract,
  Permute,
  Select,
};

/// In Op::mode.
struct Form {
  uint8_t bits;       ///< Of the result.
  uint8_t sourceBits; ///< Of the first source. It is less if the instruction widens that.
  uint8_t isSigned : 1;
  uint8_t wideRegisters : 3; ///< A bit for each source.
  uint8_t registerBits : 4;  ///< Of the destination, as a power of two.
  uint8_t unused = 0;
};

/// The operands of a destination are the last three of these, and those of each source are all.
enum Part : unsigned { Value, SecureBits, Bounded, First, Span, parts };
constexpr unsigned destinationParts = 3;

class Source {
public:
  Source(const Warp &warp, const Operand *operands, bool isWide)
      : narrow_(isWide ? nullptr : warp.row<uint32_t>(operands[Value])),
        wide_(warp.row<uint64_t>(operands[Value])), first_(warp.row<uint64_t>(operands[First])),
        span_(warp.row<uint64_t>(operands[Span])),
        isSecret_((warp.predicate(operands[SecureBits]) & fromSecret) != 0),
        bounded_(warp.predicate(operands[Bounded])) {}

  bool isSecret() const { return isSecret_; }
  uint64_t value(unsigned lane) const { return narrow_ ? narrow_[lane] : wide_[lane]; }
  ValueRange range(unsigned lane, unsigned bits) const {
    if (!isSecret_) return {bits, value(lane)};
    const bool isBounded = ((bounded_ >> lane) & 1) != 0;
    return isBounded ? ValueRange(bits, first_[lane], span_[lane]) : ValueRange::any(bits);
  }

  bool isSameInAllLanes() const {
    if (!isSecret_) return narrow_ ? isFlat(narrow_) : isFlat(wide_);
    return bounded_ == 0 || (bounded_ == allLanes && isFlat(first_) && isFlat(span_));
  }

private:
  template <class T> static bool isFlat(const T *row) {
    return std::memcmp(row, row + 1, (warpLanes - 1) * sizeof(T)) == 0;
  }

  const uint32_t *narrow_;
  const uint64_t *wide_;
  const uint64_t *first_;
  const uint64_t *span_;
  bool isSecret_;
  LaneMask bounded_;
};

ValueRange extracted(const ValueRange &value, const ValueRange &start, const ValueRange &length) {
  if (length.span() != 0 || length.first() >= value.bits()) return ValueRange::any(value.bits());
  return value.shiftedRight(start, false).bitAnd({value.bits(), (uint64_t{1} << length.first()) - 1});
}

ValueRange permuted(const ValueRange &low, const ValueRange &high, const ValueRange &selector) {
  constexpr uint64_t signCopies = 0x8888;
  if (selector.span() != 0 || (selector.first() & signCopies) != 0) return ValueRange::any(32);

  const auto picked = [&](uint64_t bytes) {
    uint64_t word = 0;
    for (unsigned i = 0; i < 4; ++i) {
      // Each nibble of the selector names one of the eight bytes.
      const unsigned index = (selector.first() >> (4 * i)) & 7;
      const uint64_t byte = (bytes >> (8 * index)) & 0xFF;
      word |= byte << (8 * i);
    }
    return word;
  };
  const uint64_t least = picked(high.sureBits() << 32 | low.sureBits());
  return {32, least, picked(high.possibleBits() << 32 | low.possibleBits()) - least};
}

template <Rule Applied> ValueRange apply(Form form, const std::array<Source, 3> &sources, unsigned lane) {
  using enum Rule;
  const auto source = [&](unsigned index) {
    return sources[index].range(lane, form.sourceBits).resized(form.bits, form.isSigned);
  };
  const auto count = [&](unsigned index) { return sources[index].range(lane, 32); };

  switch (Applied) {
  case Convert: return source(0);
  case Add: return source(0).plus(source(1));
  case Subtract: return source(0).plus(source(1).negated());
  case Negate: return source(0).negated();
  case Not: return source(0).inverted();
  case Multiply: return source(0).times(source(1));
  case MultiplyAdd: return source(0).times(source(1)).plus(sources[2].range(lane, form.bits));
  case ShiftLeft: return source(0).shiftedLeft(count(1));
  case ShiftRight: return source(0).shiftedRight(count(1), form.isSigned);
  case And: return source(0).bitAnd(source(1));
  case Or: return source(0).bitOr(source(1));
  case Xor: return source(0).bitXor(source(1));
  case Remainder: return source(0).remainder(source(1), form.isSigned);
  case Least: return source(0).lesser(source(1), form.isSigned);
  case Greatest: return source(0).greater(source(1), form.isSigned);
  case Extract: return extracted(source(0), count(1), count(2));
  case Permute: return permuted(source(0), source(1), source(2));
  case Select: return source(0).joined(source(1));
  default: return ValueRange::any(form.bits);
  }
}

/// It comes before the instruction, which may overwrite a source. A choice's condition has the place of a third source.
template <Rule Applied> void compute(Warp &warp, const Op &op, LaneMask lanes) {
  const auto form = std::bit_cast<Form>(op.mode);
  const Operand *first = op.operands + destinationParts;
  const auto sourceAt = [&](unsigned index) {
    const bool isWideSource = ((form.wideRegisters >> index) & 1) != 0;
    return Source(warp, first + size_t{index} * parts, isWideSource);
  };
  const std::array sources{sourceAt(0), sourceAt(1), sourceAt(2)};

  const bool isBounded = Applied == Rule::Unknown || std::ranges::any_of(sources, &Source::isSecret);
  warp.setPredicate(op.operands[0], isBounded ? allLanes : 0, lanes);
  if (!isBounded) return;

  uint64_t *firsts = warp.row<uint64_t>(op.operands[1]);
  uint64_t *spans = warp.row<uint64_t>(op.operands[2]);
  // The lanes of a warp nearly always look in the same table.
  const bool isUniform =
      Applied != Rule::Select && lanes == allLanes && std::ranges::all_of(sources, &Source::isSameInAllLanes);
  forEachLane(isUniform ? 1 : lanes, [&](unsigned lane) {
    ValueRange range = apply<Applied>(form, sources, lane);
    if (Applied == Rule::Select && !sources[2].isSecret()) {
      const LaneMask takesFirst = warp.predicate(first[2 * parts + Value]);
      const unsigned taken = ((takesFirst >> lane) & 1) != 0 ? 0 : 1;
      range = sources[taken].range(lane, form.bits);
    }

    range = range.resized(1U << form.registerBits, form.isSigned);
    firsts[lane] = range.first();
    spans[lane] = range.span();
  });

  if (isUniform) {
    std::fill_n(firsts + 1, warpLanes - 1, firsts[0]);
    std::fill_n(spans + 1, warpLanes - 1, spans[0]);
  }
}

void forget(Warp &warp, const Op &op, LaneMask lanes) { warp.setPredicate(op.operands[0], 0, lanes); }

/// A conversion between address spaces adds or takes away a window, which is in the immediate.
void convertAddress(Warp &warp, const Op &op, LaneMask lanes) {
  compute<Rule::Convert>(warp, op, lanes);
  if ((warp.predicate(op.operands[0]) & lanes) != 0)
    forEachLane(lanes, [&](unsigned lane) { warp.row<uint64_t>(op.operands[1])[lane] += op.immediate; });
}

/// Null unless the warp's load is timed, and has a secret address.
Shaper *shaperOf(Warp &warp) {
  if (!warp.block().processor().timed || (addressOrigins.of(warp) & fromSecret) == 0) return nullptr;
  return launchState.find(warp.block().grid().launch)->shaper;
}

/// Operands: those of the address's register, if its range is followed.
void noteSlack(Warp &warp, const Op &op, LaneMask lanes) {
  Shaper *shaper = shaperOf(warp);
  if (!shaper) return;

  SecretCover::Slack &slack = shaper->cover().slack;
  slack.lanes = 0;
  if (op.operandCount == 0) return;

  const Source address(warp, op.operands, true);
  forEachLane(address.isSecret() ? lanes : 0, [&](unsigned lane) {
    const ValueRange range = address.range(lane, 64);
    slack.below[lane] = address.value(lane) - range.first();
    slack.above[lane] = range.span() - slack.below[lane];

    // A wider range would overflow the signed arithmetic of its cover.
    constexpr uint64_t widestSpan = uint64_t{1} << 62;
    const bool isKnown = range.contains(address.value(lane)) && range.span() < widestSpan;
    slack.lanes |= LaneMask{isKnown} << lane;
  });
}

/// The immediate is the load's mark, or null. The mode says whether the pass has seen the load.
void planCover(Warp &warp, const Op &op, LaneMask /*lanes*/) {
  if (Shaper *shaper = shaperOf(warp))
    shaper->cover().plan(warp, op, reinterpret_cast<const abi::SecretMark *>(op.immediate), op.mode != 0);
}

struct Operation {
  Handler handler;
  Rule rule;
  unsigned sources;
};
template <Rule Applied> constexpr Operation operation(unsigned sources) {
  return {compute<Applied>, Applied, sources};
}

const std::map<Opcode, Operation> operations = {{Opcode::Mov, operation<Rule::Convert>(1)},
                                                {Opcode::Cvt, operation<Rule::Convert>(1)},
                                                {Opcode::Cvta, {convertAddress, Rule::Convert, 1}},
                                                {Opcode::Add, operation<Rule::Add>(2)},
                                                {Opcode::Sub, operation<Rule::Subtract>(2)},
                                                {Opcode::Neg, operation<Rule::Negate>(1)},
                                                {Opcode::Not, operation<Rule::Not>(1)},
                                                {Opcode::Mul, operation<Rule::Multiply>(2)},
                                                {Opcode::Mad, operation<Rule::MultiplyAdd>(3)},
                                                {Opcode::Shl, operation<Rule::ShiftLeft>(2)},
                                                {Opcode::Shr, operation<Rule::ShiftRight>(2)},
                                                {Opcode::And, operation<Rule::And>(2)},
                                                {Opcode::Or, operation<Rule::Or>(2)},
                                                {Opcode::Xor, operation<Rule::Xor>(2)},
                                                {Opcode::Rem, operation<Rule::Remainder>(2)},
                                                {Opcode::Min, operation<Rule::Least>(2)},
                                                {Opcode::Max, operation<Rule::Greatest>(2)},
                                                {Opcode::Bfe, operation<Rule::Extract>(3)},
                                                {Opcode::Prmt, operation<Rule::Permute>(3)},
                                                {Opcode::Selp, operation<Rule::Select>(3)}};

/// Whether it works on single integers, and has no modifier that the rules do not know.
bool isPlainInteger(const InstructionForm &form) {
  const auto isInteger = [](Type type) { return !isFloat(type) && type != Type::Pred && type != Type::B128; };
  return form.type() && std::ranges::all_of(form.types(), isInteger) && form.vectorLength == 1 &&
         form.hasOnly(Modifier::Lo, Modifier::Wide, Modifier::ToSpace);
}

class RangeInstrumenter {
public:
  RangeInstrumenter(RoutineBuilder &builder, ShadowRegisters &bits)
      : program_(builder.programBuilder()), draft_(builder.draft()), marks_(builder),
        writers_(findWriters(draft_)), bits_(bits), bounded_(draft_), firsts_(draft_, RegisterClass::Wide),
        spans_(draft_, RegisterClass::Wide) {}

  void run() {
    for (DraftInstruction &instruction : draft_.instructions)
      if (mayBePadded(instruction)) addLoad(instruction);

    while (!work_.empty()) {
      const uint32_t reg = work_.back();
      work_.pop_back();
      for (DraftInstruction *writer : writers_[reg]) writer->before.push_back(opFor(*writer, reg));
    }
  }

private:
  void addLoad(DraftInstruction &load) {
    const abi::SecretMark *mark = marks_.loadMarkOf(load);
    const bool isSeen = marks_.siteOf(load) != nullptr;

    DraftOp note{noteSlack};
    if ((load.accessBytes != 0 || load.copy) && (!isSeen || (mark && mark->address != 0))) {
      const Argument &address = load.statement->arguments[1].parts.front();
      if (address.kind == Argument::Kind::Register && isWide(draft_, address)) addSource(note, address, true);
    }
    load.before.push_back(std::move(note));
    load.after.push_back({planCover, {}, reinterpret_cast<int64_t>(mark), isSeen});
  }

  /// A guard may be secret, and then so is which of the register's writes was the last.
  bool canBeFollowed(uint32_t reg) {
    return draft_.registers[reg].storage != RegisterClass::Predicate &&
           std::ranges::none_of(writers_[reg],
                                [](const DraftInstruction *each) { return each->guard.isRegister(); });
  }

  void addSource(DraftOp &op, const Argument &argument, bool follows) {
    const DraftOperand none{.placed = program_.constant(0, RegisterClass::Predicate)};
    const DraftOperand zeros{.placed = program_.constant(0, RegisterClass::Wide)};
    if (argument.kind != Argument::Kind::Register) {
      op.operands.insert(
          op.operands.end(),
          {{.placed = program_.constant(argument.value, RegisterClass::Wide)}, none, none, zeros, zeros});
      return;
    }

    const uint32_t reg = argument.index;
    DraftOperand value = DraftOperand::reading(reg);
    value.placed.negated = argument.negated;
    op.operands.insert(op.operands.end(), {value, DraftOperand::reading(bits_[reg])});
    if (!follows || !canBeFollowed(reg)) {
      op.operands.insert(op.operands.end(), {none, zeros, zeros});
      return;
    }

    if (wanted_.insert(reg).second) work_.push_back(reg);
    for (ShadowRegisters *shadow : {&bounded_, &firsts_, &spans_})
      op.operands.push_back(DraftOperand::reading((*shadow)[reg]));
  }

  DraftOp opFor(const DraftInstruction &instruction, uint32_t reg) {
    const Statement &statement = *instruction.statement;
    const std::span<const Type> types = statement.form.types();
    const abi::MarkedValue *mark = marks_.valueMarkOf(instruction);
    const unsigned registerBits = draft_.registers[reg].storage == RegisterClass::Wide ? 6 : 5;
    DraftOp op{forget, {DraftOperand::writing(bounded_[reg])}};

    // A narrow load is bounded by its type.
    const std::optional<Type> type = instruction.form().type();
    const bool isNarrowLoad = statement.form.is(Opcode::Ld) && type && !isFloat(*type) && bytesOf(*type) <= 2;
    const auto known = operations.find(statement.form.opcode);
    const auto isPlain = [](const Argument &each) {
      return each.kind <= Argument::Kind::Integer && each.name.empty();
    };
    const bool isKnown = known != operations.end() && isPlainInteger(statement.form) && !mark &&
                         std::ranges::all_of(statement.arguments, isPlain) &&
                         !(known->second.rule == Rule::Extract && isSigned(types.front()));
    if (!isKnown && !isNarrowLoad && !mark) return op;

    const Operation chosen = isKnown ? known->second : operation<Rule::Unknown>(0);
    Form form{.isSigned = isSigned(*type), .registerBits = uint8_t(registerBits)};
    form.sourceBits = 8 * bytesOf(*type);
    form.bits = form.sourceBits;
    if (isKnown) {
      const unsigned widening = instruction.form().has(Modifier::Wide) ? 2 : 1;
      form.bits = 8 * bytesOf(types.front()) * widening;
    }
    if (mark) {
      form.sourceBits = std::max<unsigned>(std::bit_width(mark->freeBits | mark->setBits), 1);
      form.bits = form.sourceBits;
    }

    // A conversion to a narrow type extends its result by that type's sign.
    if (isKnown && form.bits < form.sourceBits) form.isSigned = isSigned(types.front());

    op.run = chosen.handler;
    op.operands.insert(op.operands.end(),
                       {DraftOperand::writing(firsts_[reg]), DraftOperand::writing(spans_[reg])});
    for (unsigned i = 0; i < 3; ++i) {
      const Argument argument =
          i < chosen.sources ? statement.arguments[1 + i] : Argument{.kind = Argument::Kind::Integer};
      form.wideRegisters |= isWide(draft_, argument) << i;
      addSource(op, argument, !isMaskedByte(statement, chosen.rule));
    }

    if (chosen.handler == convertAddress) {
      const Space space = statement.form.space == Space::Param ? Space::Global : statement.form.space;
      op.immediate = int64_t(windowFor(space)) * (statement.form.has(Modifier::ToSpace) ? -1 : 1);
    }
    op.mode = std::bit_cast<uint32_t>(form);
    return op;
  }

  /// What is cut down to a small field need not be followed further back, which is most of a cipher.
  static bool isMaskedByte(const Statement &statement, Rule rule) {
    const Argument &last = statement.arguments.back();
    const bool endsInNumber = last.kind == Argument::Kind::Integer;
    return endsInNumber && ((rule == Rule::And && uint64_t(last.value) <= 0xFF) || rule == Rule::Extract);
  }

  ProgramBuilder &program_;
  Draft &draft_;
  RoutineMarks marks_;
  std::map<uint32_t, std::vector<DraftInstruction *>> writers_;
  ShadowRegisters &bits_;
  ShadowRegisters bounded_, firsts_, spans_;
  std::set<uint32_t> wanted_;
  std::vector<uint32_t> work_;
};

} // namespace

void addAddressRanges(RoutineBuilder &builder, ShadowRegisters &bits) {
  RangeInstrumenter(builder, bits).run();
}

} // namespace parapet::sim::coalescing
