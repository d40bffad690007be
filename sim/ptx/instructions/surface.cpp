// Unformatted surface accesses: suld.b and sust.b.
#include "sim/ptx/instructions/texels.h"

#include <algorithm>

namespace parapet::sim::ptx {
namespace {

enum class OutOfRange : uint8_t { Trap, Clamp, Zero };

/// The operands are the elements, and then the place.
struct SurfaceForm {
  bool layered;
  OutOfRange outOfRange;
  uint8_t elements;
  uint8_t elementBytes;

  unsigned bytes() const { return elements * elementBytes; }
};

/// Nothing if the access is out of range and not clamped. Its x counts bytes.
std::optional<uint64_t> addressOf(const Warp &warp, const Operand *place, unsigned lane, SurfaceForm form,
                                  const TextureDescriptor &image) {
  const unsigned operands[] = {FirstCoordinate, FirstCoordinate + 1,
                               form.layered ? Layer : FirstCoordinate + 2};
  const int64_t highest[] = {(int64_t{image.width} * texelBytes(image) / form.bytes() - 1) * form.bytes(),
                             int64_t{image.height} - 1, int64_t{image.depth} - 1};

  int64_t index[3];
  for (unsigned axis = 0; axis < 3; ++axis) {
    const int64_t wanted = RowReader<int32_t>(warp, place[operands[axis]])[lane];
    if (highest[axis] < 0) return std::nullopt;
    index[axis] = std::clamp<int64_t>(wanted, 0, highest[axis]);
    if (index[axis] != wanted && form.outOfRange != OutOfRange::Clamp) return std::nullopt;
  }
  return rowAddress(image, index[1], index[2]) + index[0];
}

/// Returns the lanes that are in range.
LaneMask locateTexels(Warp &warp, const Op &op, LaneMask lanes, AccessKind kind, HostAddresses &located) {
  const auto form = formOf<SurfaceForm>(op);
  const Operand *place = op.operands + form.elements;
  DescriptorReader images(warp, op, place[Handle]);
  alignas(64) uint64_t addresses[warpLanes] = {};
  Identity *identities = warp.block().processor().identities;
  LaneMask inside = 0;

  forEachLane(lanes, [&](unsigned lane) {
    const auto address = addressOf(warp, place, lane, form, images[lane]);
    if (!address && form.outOfRange == OutOfRange::Trap)
      warp.fail(Fault::Kind::IllegalAddress, op, lane, "the coordinates are outside the surface");
    addresses[lane] = address.value_or(images.handle(lane));
    identities[lane] = images.identity();
    inside |= LaneMask{address.has_value()} << lane;
  });

  // With no lane in range, the timing model sees only the read of the descriptor.
  const AccessForm access = inside != 0 ? AccessForm{Space::Global, kind, form.bytes()}
                                        : AccessForm{Space::Global, AccessKind::Load, 1};
  locate(warp, op, inside != 0 ? inside : lanes, access, addresses, 0, inside != 0 ? identities : nullptr,
         located);
  return inside;
}

template <class C> void load(Warp &warp, const Op &op, LaneMask lanes) {
  const auto form = formOf<SurfaceForm>(op);
  HostAddresses located;
  const LaneMask inside = locateTexels(warp, op, lanes, AccessKind::Load, located);
  for (unsigned element = 0; element < form.elements; ++element)
    computeLanes(warp, op.operands[element], lanes, [&](unsigned lane) {
      C value = 0;
      if (laneIsSet<uint32_t>(inside, lane))
        std::memcpy(&value, located.at[lane] + element * form.elementBytes, form.elementBytes);
      return value;
    });
}

template <class C> void store(Warp &warp, const Op &op, LaneMask lanes) {
  const auto form = formOf<SurfaceForm>(op);
  HostAddresses located;
  forEachLane(locateTexels(warp, op, lanes, AccessKind::Store, located), [&](unsigned lane) {
    for (unsigned element = 0; element < form.elements; ++element)
      std::memcpy(located.at[lane] + element * form.elementBytes, warp.row<C>(op.operands[element]) + lane,
                  form.elementBytes);
  });
}

template <bool Stores> void decodeSurface(Decoder &d) {
  if (!d.take("b")) d.refuse("formatted surface accesses are not supported");
  d.ignore({"ca", "cg", "cs", "cv", "wb", "wt"});
  const Geometry geometry = takeGeometry(d);
  const unsigned elements = d.takeVector();
  const Type type = d.takeType();
  if (geometry.cube || bytesOf(type) == 0 || bytesOf(type) > 8 || elements * bytesOf(type) > 16)
    refuseType(d);
  const auto outOfRange = OutOfRange(d.takeOneOf({"trap", "clamp", "zero"}).value_or(0));

  for (const Argument &element : d.elements(d.argument(Stores ? 1 : 0), elements))
    if (Stores)
      d.source(element, type);
    else
      d.destination(element, type);
  addPlace(d, d.argument(Stores ? 0 : 1), geometry, Type::S32);

  setForm(d, SurfaceForm{geometry.layered, outOfRange, uint8_t(elements), uint8_t(bytesOf(type))});
  const Handler wide = Stores ? store<uint64_t> : load<uint64_t>;
  const Handler narrow = Stores ? store<uint32_t> : load<uint32_t>;
  d.flag(Op::Ordered).emit(bytesOf(type) == 8 ? wide : narrow, Unit::Memory);
}

const Instruction surfaceInstructions[] = {{"suld", decodeSurface<false>}, {"sust", decodeSurface<true>}};

} // namespace
} // namespace parapet::sim::ptx
