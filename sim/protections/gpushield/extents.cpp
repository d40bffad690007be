#include "sim/protections/gpushield/extents.h"

#include "sim/ptx/exec/pointer_state.h"

namespace parapet::sim::gpushield {
namespace {

using ptx::NamedArray;
using ptx::Referent;

std::optional<ptx::StackRegion> regionOf(Referent referent, const ptx::Warp *warp) {
  return referent.kind == Referent::Stack && warp ? warp->pointers().regions.find(referent) : std::nullopt;
}

} // namespace

const ptx::ArgumentArray *Extents::argumentArray(Referent referent) const {
  const size_t index = referent.index - launch_.program->arrays.size();
  return referent.kind == Referent::Array && index < launch_.argumentArrays.size()
             ? &launch_.argumentArrays[index]
             : nullptr;
}

const NamedArray *Extents::namedArray(Referent referent, const ptx::Warp *warp) const {
  const std::vector<NamedArray> &arrays = launch_.program->arrays;
  if (const std::optional<ptx::StackRegion> region = regionOf(referent, warp))
    referent = {Referent::Array, region->array};
  return referent.kind == Referent::Array && referent.index < arrays.size() ? &arrays[referent.index]
                                                                            : nullptr;
}

ObjectId Extents::objectOf(Referent referent) const {
  if (referent.kind == Referent::Object) return referent.index <= memory_.highestId() ? referent.index : 0;
  if (referent.kind == Referent::Piece)
    return memory_.pieces.has(referent.piece()) ? memory_.pieces[referent.piece()].parent : 0;

  const ptx::ArgumentArray *array = argumentArray(referent);
  return array ? array->parent : 0;
}

bool Extents::exists(Referent referent, const ptx::Warp *warp) const {
  return objectOf(referent) != 0 || argumentArray(referent) || namedArray(referent) ||
         regionOf(referent, warp) || referent == Referent::inPlace();
}

bool Extents::isLive(const MemoryObject &object) const {
  return object.live && (!object.queuedRelease || !extended_ || launch_.precedesRelease(object));
}

bool Extents::checks(const NamedArray &array) const {
  return extended_ || array.kind == NamedArray::StackVariable;
}

const RegionBoundsTable::Decoded *Extents::tagOf(ObjectId object) const {
  return table_.decode(identityOf(Referent{Referent::Object, object}));
}

const RegionBoundsTable::Decoded *Extents::lookUpTag(Referent referent, const ptx::Warp *warp) {
  const auto tagFor = [&](Referent entry, Bounds bounds) {
    const ptx::Identity pointers = identityOf(entry);
    if (const RegionBoundsTable::Decoded *tag = table_.decode(pointers)) return tag;
    enter_(table_, pointers, bounds);
    return table_.decode(pointers);
  };

  if (const ObjectId id = objectOf(referent)) {
    const MemoryObject &object = memory_.object(id);
    if (!extended_ || !object.live) return tagOf(id);
    return tagFor({Referent::Object, id}, {object.base, object.size, true, object.readOnly});
  }

  // A stack array's entry gives its size. Its place depends on the call.
  const NamedArray *array = namedArray(referent, warp);
  if (!array || array->space != ptx::Space::Local || !checks(*array)) return nullptr;
  return tagFor({Referent::Array, uint32_t(array - launch_.program->arrays.data())},
                {{}, array->bytes, true});
}

std::optional<Bounds> Extents::wholeObject(ObjectId id) const {
  if (id == 0) return std::nullopt;
  const RegionBoundsTable::Decoded *tag = tagOf(id);
  if (!extended_) return tag ? std::optional(tag->bounds) : std::nullopt;

  const MemoryObject &object = memory_.object(id);
  if (!isLive(object)) return Bounds{};
  if (tag && tag->type == RegionBoundsTable::BySize) return tag->bounds;
  return Bounds{object.base, object.size, true, object.readOnly};
}

Bounds Extents::pieceBounds(Referent referent) const {
  const Piece &piece = memory_.pieces[referent.piece()];
  const bool parentIsLive = isLive(memory_.object(piece.parent));
  // A pointer that came as a bare address, at the border of two pieces, may be meant for either.
  if (const std::optional<Pieces::Found> found =
          referent.mayBePieceBefore() ? memory_.pieces.at({piece.base.value - 1}) : std::nullopt) {
    const Piece &before = memory_.pieces[found->index];
    return {before.base, before.size + (piece.live ? piece.size : 0), parentIsLive};
  }
  return {piece.base, piece.size, piece.live && parentIsLive};
}

std::optional<Bounds> Extents::boundsOf(Referent referent, const ptx::Warp *warp) const {
  if (referent.kind == Referent::Object) return wholeObject(objectOf(referent));

  const NamedArray *array = namedArray(referent, warp);
  if (array && !checks(*array)) return std::nullopt;
  if (const std::optional<ptx::StackRegion> region = regionOf(referent, warp)) {
    if (!extended_ && !array) return std::nullopt;
    return Bounds{{ptx::localWindow + region->start}, region->bytes, region->live || !extended_};
  }

  if (array && array->kind == NamedArray::DynamicShared)
    return Bounds{
        {ptx::sharedWindow + launch_.program->dynamicSharedStart}, launch_.dynamicSharedBytes, true};
  if (array) return Bounds{{ptx::windowFor(array->space) + array->start}, array->bytes, true};

  const ObjectId object = objectOf(referent);
  if (!extended_) return wholeObject(object);
  if (const ptx::ArgumentArray *argument = argumentArray(referent))
    return Bounds{
        {argument->start + (object == 0 ? ptx::sharedWindow : 0)}, argument->bytes, true, argument->readOnly};
  return object == 0 ? std::nullopt : std::optional(pieceBounds(referent));
}

} // namespace parapet::sim::gpushield
