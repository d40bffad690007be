// The analysis that finds which bytes of a kernel's objects the program has marked.
#pragma once

#include "passes/secrets/marks.h"
#include "passes/secrets/places.h"

namespace parapet::passes {

class MarkedMemory {
public:
  MarkedMemory(const std::deque<Frame> &frames, const EffectAnalysis &effects, PlaceAnalysis &places);

  bool empty() const { return marks_.empty(); }
  llvm::ArrayRef<MemoryMark> of(unsigned object) const;

  /// A mark on data that these bytes may have, or null.
  const MemoryMark *overlapping(const Place &place) const;
  /// A mark on data that all of these bytes have, or null.
  const MemoryMark *containing(const Place &place) const;

private:
  bool add(const Places &pointers, const MemoryMark &mark);
  bool markPointees(const Places &holders, bool arePointers);
  bool followPointers(const Frame &frame, llvm::Instruction &instruction);

  const EffectAnalysis &effects_;
  PlaceAnalysis &places_;
  std::map<unsigned, std::vector<MemoryMark>> marks_;
};

} // namespace parapet::passes
