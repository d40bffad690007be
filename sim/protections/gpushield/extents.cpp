#include "sim/protections/gpushield/extents.h"

namespace parapet::sim::gpushield {

using ptx::Referent;

const ptx::ArgumentArray *Extents::argumentArray(Referent referent) const {
  const size_t index = referent.index - launch_.program->sharedArrays.size();
  return referent.kind == Referent::Array && index < launch_.argumentArrays.size()
             ? &launch_.argumentArrays[index]
             : nullptr;
}

const ptx::NamedArray *Extents::namedArray(Referent referent) const {
  const ptx::Program &program = *launch_.program;
  if (referent.kind == Referent::Stack && referent.stackArray() < program.stackArrays.size())
    return &program.stackArrays[referent.stackArray()];
  return referent.kind == Referent::Array && referent.index < program.sharedArrays.size()
             ? &program.sharedArrays[referent.index]
             : nullptr;
}

ObjectId Extents::objectOf(Referent referent) const {
  if (referent.kind == Referent::Object) return referent.index <= memory_.highestId() ? referent.index : 0;
  if (referent.kind == Referent::Piece)
    return memory_.pieces.has(referent.piece()) ? memory_.pieces[referent.piece()].parent : 0;
  const ptx::ArgumentArray *array = argumentArray(referent);
  return array ? array->parent : 0;
}

const RegionBoundsTable::Decoded *Extents::tagOf(Referent referent) const {
  return table_.decode(identityOf(referent.kind == Referent::Stack
                                      ? Referent::onStack(referent.stackArray(), 0)
                                      : Referent{Referent::Object, objectOf(referent)}));
}

const RegionBoundsTable::Decoded *Extents::lookUpTag(Referent referent) {
  if (const RegionBoundsTable::Decoded *tag = tagOf(referent)) return tag;
  const ObjectId object = objectOf(referent);
  if (!enter_ || object == 0 || !memory_.object(object).live) return nullptr;
  enter_(table_, memory_.object(object));
  return tagOf(referent);
}

std::optional<Bounds> Extents::wholeObject(ObjectId object) const {
  if (object == 0) return std::nullopt;
  const RegionBoundsTable::Decoded *tag = table_.decode(identityOf(Referent{Referent::Object, object}));
  if (enter_ && (!tag || tag->type == RegionBoundsTable::ById)) {
    const MemoryObject &own = memory_.object(object);
    return own.live ? Bounds{own.base, own.size, true, own.readOnly} : Bounds{};
  }
  if (tag) return tag->bounds;
  // It was freed before the launch, and so has no entry; or made after it, and so has no tag.
  return extended_ && !memory_.object(object).live ? std::optional(Bounds{}) : std::nullopt;
}

std::optional<Bounds> Extents::boundsOf(Referent referent) const {
  if (const ptx::NamedArray *array = namedArray(referent)) {
    if (referent.kind == Referent::Stack)
      return Bounds{{ptx::localWindow + referent.stackAddress()}, array->bytes, true};
    if (!extended_) return std::nullopt;
    if (array->bytes != 0) return Bounds{{ptx::sharedWindow + array->start}, array->bytes, true};
    return Bounds{
        {ptx::sharedWindow + launch_.program->dynamicSharedStart}, launch_.dynamicSharedBytes, true};
  }
  const ObjectId object = objectOf(referent);
  if (referent.kind == Referent::Object || !extended_) return wholeObject(object);
  if (const ptx::ArgumentArray *array = argumentArray(referent))
    return Bounds{
        {array->start + (object == 0 ? ptx::sharedWindow : 0)}, array->bytes, true, array->readOnly};
  if (object == 0) return std::nullopt;
  const Piece &piece = memory_.pieces[referent.piece()];
  Bounds bounds{piece.base, piece.size, piece.live && memory_.object(object).live};
  // A pointer that came as a bare address, at the border of two pieces, may be meant for either.
  if (const std::optional<Pieces::Found> found =
          referent.mayBePieceBefore() ? memory_.pieces.at({piece.base.value - 1}) : std::nullopt) {
    const Piece &before = memory_.pieces[found->index];
    bounds = {before.base, before.size + (piece.live ? piece.size : 0), memory_.object(object).live};
  }
  return bounds;
}

} // namespace parapet::sim::gpushield
