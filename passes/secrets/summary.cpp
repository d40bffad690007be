#include "passes/secrets/summary.h"

#include "passes/secrets/uses.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/KnownBits.h>

using namespace llvm;

namespace parapet::passes {
namespace {

using abi::SecretMark;

/// A kernel that only passes a marked structure on, or reads its public members, has none.
bool usesMarkedSecret(const TaintAnalysis &taint) {
  return any_of(taint.frames(), [&](const Frame &frame) {
    return any_of(instructions(*frame.function),
                  [&](const Instruction &each) { return taint.taintOf(frame, &each).always(); });
  });
}

class LoadMarks {
public:
  explicit LoadMarks(TaintAnalysis &taint) : taint_(taint), places_(taint.places()) {}

  MapVector<Instruction *, SecretMark> run() && {
    for (const Frame &frame : taint_.frames())
      for (BasicBlock &block : *frame.function) addBlock(frame, block);
    return std::move(marks_);
  }

private:
  /// The back end merges loads from one object, within one block.
  void addBlock(const Frame &frame, BasicBlock &block) {
    DenseMap<unsigned, abi::SecretCondition> byObject;
    SmallVector<std::pair<Instruction *, unsigned>> loads;
    for (Instruction &instruction : block)
      for (const MemoryEffect &effect : taint_.effects().of(instruction).memory) {
        if (!effect.reads) continue;

        const Places places = places_.touchedBy(frame, effect);
        add(instruction, markOf(frame, instruction, effect, places));
        for (const Place &place : places) {
          byObject[place.object] |= taint_.taintOf(frame, &instruction).when;
          loads.emplace_back(&instruction, place.object);
        }
      }

    for (const auto &[load, object] : loads) marks_[load].mergedValue |= byObject[object];
  }

  SecretMark markOf(const Frame &frame, Instruction &instruction, const MemoryEffect &effect,
                    const Places &places) {
    Taint address;
    for (const Use *operand : effect.address) address |= taint_.taintOf(frame, operand->get());
    SecretMark mark{.value = taint_.taintOf(frame, &instruction).when,
                    .address = address.when,
                    .control = address.byControl};
    if (places.empty()) return mark;

    const MemoryObject &first = places_.objects()[places.front().object];
    const bool isOneObject = places.size() == 1 && !first.isMany;
    if (!isOneObject && !effect.address.empty())
      mark.object = taint_.taintOf(frame, getUnderlyingObject(effect.address.front()->get(), 0)).when;
    if (isOneObject && first.input && address.when != 0 && places.front().bytes.isBounded())
      mark.reach = {first.inputIndex, places.front().bytes};

    const auto isMarked = [&](const Place &place) { return taint_.marked().containing(place) != nullptr; };
    if (!instruction.getType()->isPtrOrPtrVectorTy() && all_of(places, isMarked))
      mark.source = taint_.marked().containing(places.front())->name;
    return mark;
  }

  /// One instruction serves all calls of its function.
  void add(Instruction &instruction, const SecretMark &mark) {
    const auto [entry, isNew] = marks_.insert({&instruction, mark});
    if (isNew) return;

    SecretMark &known = entry->second;
    known.value |= mark.value;
    known.address |= mark.address;
    known.object |= mark.object;
    known.control |= mark.control;
    if (mark.source.empty()) known.source.clear();
    if (known.reach != mark.reach) known.reach.reset();
  }

  TaintAnalysis &taint_;
  PlaceAnalysis &places_;
  MapVector<Instruction *, SecretMark> marks_;
};

/// One for each kind at each line.
std::vector<abi::SecretUse> usesByLine(TaintAnalysis &taint, FunctionAnalysisManager &analyses) {
  std::vector<abi::SecretUse> uses;
  std::map<std::tuple<abi::SecretUse::Kind, std::string, uint32_t>, size_t> indices;
  for (const TimedUse &use : findTimedUses(taint, analyses)) {
    // A path takes time to find, and only a line's first certain use needs one.
    TimedUse pathless = use;
    pathless.taint.when &= ~abi::alwaysSecret;
    abi::SecretUse described = describe(pathless, taint);

    const auto [entry, isNew] = indices.try_emplace({use.kind, described.file, described.line}, uses.size());
    if (isNew) uses.push_back(std::move(described));

    abi::SecretUse &known = uses[entry->second];
    if (use.taint.always() && !known.isCertain()) known.path = describe(use, taint).path;
    known.when |= use.taint.when;
  }
  return uses;
}

abi::MarkedValue describeValue(const Instruction &mark, uint32_t number, StringRef name) {
  // A constant that is marked stands for any value.
  const Value *value = mark.getOperand(0);
  const KnownBits known = isa<Constant>(value)
                              ? KnownBits(mark.getDataLayout().getTypeSizeInBits(value->getType()))
                              : computeKnownBits(value, mark.getDataLayout());
  return {number, (~(known.Zero | known.One)).getZExtValue(), known.One.getZExtValue(), name.str()};
}

} // namespace

abi::KernelSecrets summarise(TaintAnalysis &taint, FunctionAnalysisManager &analyses,
                             function_ref<uint32_t(Instruction &)> numberOf) {
  abi::KernelSecrets secrets{.kernel = taint.frames().front().function->getName().str(),
                             .hasMarks = usesMarkedSecret(taint)};
  secrets.uses = usesByLine(taint, analyses);

  for (auto &[load, mark] : LoadMarks(taint).run()) {
    if (mark.mergedValue == 0 && mark.value == 0) continue;
    mark.site = numberOf(*load);
    secrets.marks.push_back(std::move(mark));
  }

  SmallPtrSet<const Function *, 8> seen;
  for (const Frame &frame : taint.frames()) {
    if (!seen.insert(frame.function).second) continue;
    for (Instruction &instruction : instructions(*frame.function))
      if (const std::optional<StringRef> name = valueMarkOf(instruction))
        secrets.values.push_back(describeValue(instruction, numberOf(instruction), *name));
  }

  secrets.inputs = taint.inputs();
  return secrets;
}

} // namespace parapet::passes
