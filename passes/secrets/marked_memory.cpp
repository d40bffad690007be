#include "passes/secrets/marked_memory.h"

#include "passes/bounds/origins.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace parapet::passes {
namespace {

bool isOpen(const MemoryMark &mark) { return mark.bytes.bytes >= abi::BytePattern::far; }

} // namespace

MarkedMemory::MarkedMemory(const std::deque<Frame> &frames, const EffectAnalysis &effects,
                           PlaceAnalysis &places)
    : effects_(effects), places_(places) {
  const Function &kernel = *frames.front().function;
  for (const Argument &argument : kernel.args())
    if (argument.hasAttribute(secretAttribute)) {
      const auto bytes = int64_t(kernel.getDataLayout().getTypeStoreSize(argument.getType()).getFixedValue());
      add({{places.objectOf(argument), {}}}, {sourceNameOf(argument), {0, bytes}});
    }

  std::vector<std::pair<Places, MemoryMark>> found;
  for (const Frame &frame : frames)
    for (const Instruction &instruction : instructions(*frame.function))
      if (const std::optional<MemoryMark> mark = memoryMarkOf(instruction))
        found.emplace_back(places.of(frame, instruction.getOperand(0)), *mark);
  for (const auto &[variable, object] : places.variables())
    for (const MemoryMark &mark : marksOf(*variable)) add({{object, {}}}, mark);

  // Members come first, since they tell where the data of a marked pointer ends.
  for (const bool open : {false, true})
    for (const auto &[pointers, mark] : found)
      if (isOpen(mark) == open) add(pointers, mark);

  bool changed = !empty();
  while (changed) {
    changed = false;
    for (const Frame &frame : frames)
      for (Instruction &instruction : instructions(*frame.function))
        changed |= followPointers(frame, instruction);
  }
}

ArrayRef<MemoryMark> MarkedMemory::of(unsigned object) const {
  const auto found = marks_.find(object);
  if (found == marks_.end()) return {};
  return found->second;
}

const MemoryMark *MarkedMemory::overlapping(const Place &place) const {
  for (const MemoryMark &mark : of(place.object))
    if (!mark.holdsPointers && mark.bytes.mayOverlap(place.bytes)) return &mark;
  return nullptr;
}

const MemoryMark *MarkedMemory::containing(const Place &place) const {
  for (const MemoryMark &mark : of(place.object)) {
    // An index that might be negative is not taken to leave the data of a marked pointer.
    const bool isWhole = isOpen(mark) && mark.bytes.start <= 0;
    if (!mark.holdsPointers && (isWhole || mark.bytes.surelyContains(place.bytes))) return &mark;
  }
  return nullptr;
}

bool MarkedMemory::add(const Places &pointers, const MemoryMark &mark) {
  bool changed = false;
  for (const Place &pointer : pointers) {
    MemoryMark placed = mark;
    placed.bytes = pointer.bytes.plus(mark.bytes);

    std::vector<MemoryMark> &known = marks_[pointer.object];
    const bool isKnown = any_of(known, [&](const MemoryMark &each) {
      return each.holdsPointers == mark.holdsPointers &&
             each.bytes.surelyContains(isOpen(mark) ? pointer.bytes : placed.bytes);
    });
    if (isKnown || is_contained(known, placed)) continue;

    known.push_back(std::move(placed));
    changed = true;
  }
  return changed;
}

/// A pointer in marked memory is not secret itself, and leads to a secret.
bool MarkedMemory::markPointees(const Places &holders, bool arePointers) {
  bool changed = false;
  for (const Place &holder : holders) {
    const ArrayRef<MemoryMark> marks = of(holder.object);
    const auto *mark = find_if(marks, [&](const MemoryMark &each) {
      return (each.holdsPointers || arePointers) && each.bytes.mayOverlap(holder.bytes);
    });
    if (mark != marks.end()) changed |= add(places_.pointersIn({holder}), MemoryMark::from(mark->name));
  }
  return changed;
}

bool MarkedMemory::followPointers(const Frame &frame, Instruction &instruction) {
  if (isa<LoadInst>(instruction))
    return markPointees(places_.touchedBy(frame, effects_.of(instruction).memory.front()),
                        instruction.getType()->isPtrOrPtrVectorTy());
  if (!isa<MemTransferInst>(instruction)) return false;

  bool changed = false;
  for (const CopyPiece &piece : places_.piecesOf(frame, effects_.of(instruction), sizeof(uint64_t)))
    changed |= markPointees(piece.from, false);
  return changed;
}

} // namespace parapet::passes
