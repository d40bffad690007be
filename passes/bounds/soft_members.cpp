#include "passes/bounds/soft_members.h"

using namespace llvm;

namespace parapet::passes {
namespace {

bool comesOnlyFrom(const LinearForm &pointer, const Value *anchor, const DataLayout &layout) {
  const std::optional<Anchoring> way = anchoringOf(pointer, layout, anchor);
  return way && way->anchors.size() == 1 && way->anchors[0] == anchor;
}

Value *nonNegativeRemainder(Value *distance, uint64_t period, IRBuilder<> &builder) {
  Value *remainder = builder.CreateSRem(distance, builder.getInt64(period));
  return builder.CreateSelect(builder.CreateIsNeg(remainder),
                              builder.CreateAdd(remainder, builder.getInt64(period)), remainder);
}

} // namespace

SmallVector<PlaceInMember, 0> PlaceInMember::allOf(const SoftAccess &access, const MemberRecords &records,
                                                   const DominatorTree &dominators) {
  const DataLayout &layout = access.instruction->getDataLayout();
  SmallVector<PlaceInMember, 0> places;
  for (Use *use : confinablePointers(*access.instruction)) {
    if (use->get() != access.pointer) continue;

    const LinearForm pointer = LinearForm::of(access.pointer, layout);
    for (const Confinement &member : records.confinementsOf(*use)) {
      if (member.isParameter() || !comesOnlyFrom(pointer, member.start.root, layout)) continue;

      const auto *anchor = dyn_cast<Instruction>(member.start.root);
      if (anchor && !dominators.dominates(anchor, access.instruction)) continue;

      const PlaceInMember place(pointer, member);
      const bool fillsPeriod = place.period_ != 0 && place.period_ <= member.bytes;
      if (!fillsPeriod && !place.isCertainlyInside(*access.bytes)) places.push_back(place);
    }
  }
  return places;
}

/// Only the values that the pointer is made from are sure to have been computed before the access.
PlaceInMember::PlaceInMember(const LinearForm &pointer, const Confinement &member)
    : pointer_(pointer), anchor_(member.start.root), memberBytes_(member.bytes) {
  LinearForm known{.constant = member.start.constant};
  LinearForm unknown{.unknownScale = member.start.unknownScale};
  for (const auto &[value, scale] : member.start.terms) {
    LinearForm &part = pointer.terms.contains(value) ? known : unknown;
    part.terms[value] = scale;
  }

  pointer_.add(known, -uint64_t{1});
  period_ = unknown.stride();

  // The pointer may also step to the same member of another element.
  if (const uint64_t common = std::gcd(period_, member.structureBytes); common > member.bytes)
    period_ = common;
}

bool PlaceInMember::isCertainlyInside(const Value &accessBytes) const {
  const auto *bytes = dyn_cast<ConstantInt>(&accessBytes);
  return bytes && pointer_.root == anchor_ && pointer_.terms.empty() && pointer_.constant <= memberBytes_ &&
         bytes->getZExtValue() <= memberBytes_ - pointer_.constant;
}

Position PlaceInMember::position(IRBuilder<> &builder) const {
  Value *distance = builder.getInt64(pointer_.constant);
  for (const auto &[value, scale] : pointer_.terms) {
    Value *index = builder.CreateSExtOrTrunc(value, builder.getInt64Ty());
    distance = builder.CreateAdd(builder.CreateMul(index, builder.getInt64(scale)), distance);
  }

  if (pointer_.root != anchor_) {
    Value *root = genericAddressOf(pointer_.root, builder);
    distance = builder.CreateAdd(builder.CreateSub(root, genericAddressOf(anchor_, builder)), distance);
  }
  if (period_ != 0) distance = nonNegativeRemainder(distance, period_, builder);
  return {distance, builder.getInt64(memberBytes_)};
}

} // namespace parapet::passes
