// Matrices that a warp holds between its lanes: wmma, mma, ldmatrix and stmatrix.
#include "sim/ptx/exec/locate.h"
#include "sim/ptx/instructions/floating.h"

#include <algorithm>

namespace parapet::sim::ptx {
namespace {

enum class Element : uint8_t { F16, BF16, TF32, F32, F64, E4M3, E5M2, S32, S8, S4, U8, U4 };

/// The types after S32 are the integers of 8 and 4 bits, which only a factor can have.
bool isNarrowInteger(Element element) { return element > Element::S32; }

struct ElementTraits {
  unsigned bits;
  FloatFormat format; ///< None for an integer.
  bool withSign;
};

ElementTraits traitsOf(Element element) {
  static constexpr ElementTraits traits[] = {{16, halfFormat},
                                             {16, bfloatFormat},
                                             {32, tf32Format},
                                             {32, singleFormat},
                                             {64, doubleFormat},
                                             {8, e4m3Format},
                                             {8, e5m2Format},
                                             {32, {}, true},
                                             {8, {}, true},
                                             {4, {}, true},
                                             {8},
                                             {4}};
  return traits[unsigned(element)];
}

std::optional<Element> takeElement(Decoder &d) {
  const auto index =
      d.takeOneOf({"f16", "bf16", "tf32", "f32", "f64", "e4m3", "e5m2", "s32", "s8", "s4", "u8", "u4"});
  return index ? std::optional(Element(*index)) : std::nullopt;
}

struct MatrixShape {
  uint8_t m, n, k;
};
constexpr unsigned maxElements = 512;
/// Row by row, either the elements' bits or their values.
template <class T> using Matrix = std::array<T, maxElements>;

/// In D = A * B + C, D is held as C is.
enum class Role : uint8_t { A, B, C };

/// How a matrix is spread over registers. PTX defines this for mma only, and wmma follows it here, as it does
/// on cards since Turing. The matrix is cut into tiles of eight lines, with four lanes to each line.
struct Fragment {
  uint8_t rows, columns;
  Element element;
  Role role : 2;
  bool repeats : 1;     ///< wmma's half-precision factors fill eight registers, whatever their size.
  bool columnMajor : 1; ///< In memory.

  Fragment(MatrixShape shape, Role role, Element element, bool wmma)
      : rows(role == Role::B ? shape.k : shape.m), columns(role == Role::A ? shape.k : shape.n),
        element(element), role(role), repeats(wmma && role != Role::C && element == Element::F16),
        columnMajor(false) {}

  unsigned bits() const { return traitsOf(element).bits; }
  unsigned perLane() const { return rows * columns / warpLanes; }
  unsigned perRegister() const { return std::max(32 / bits(), 1U); }
  unsigned distinctRegisters() const { return perLane() / perRegister(); }
  unsigned registers() const { return repeats ? 8 : distinctRegisters(); }
  Type registerType() const {
    if (bits() == 64) return Type::F64;
    return element == Element::F32 ? Type::F32 : Type::B32;
  }

  /// Calls `visit(lane, position)` for the element that each lane holds at this index.
  template <class Visit> void forEachPosition(unsigned index, Visit visit) const {
    const unsigned run = role == Role::C ? 2 : perRegister();
    const unsigned tile = index / run;
    const unsigned tileRows = role == Role::B ? 4 * run : 8;
    const unsigned tileColumns = role == Role::B ? 8 : 4 * run;
    const unsigned tilesDown = rows / tileRows;
    const unsigned corner = tile % tilesDown * tileRows * columns + tile / tilesDown * tileColumns;
    const unsigned lineStep = role == Role::B ? 1 : columns;
    const unsigned step = role == Role::B ? columns : 1;
    const unsigned first = corner + index % run * step;
    for (unsigned lane = 0; lane < warpLanes; ++lane)
      visit(lane, first + lane / 4 * lineStep + lane % 4 * run * step);
  }

  void read(const Warp &warp, const Operand *operands, Matrix<uint64_t> &matrix) const {
    const unsigned width = bits();
    for (unsigned index = 0; index < perLane(); ++index) {
      const Operand operand = operands[index / perRegister()];
      const unsigned shift = index % perRegister() * width;
      forEachPosition(index, [&](unsigned lane, unsigned position) {
        matrix[position] = width == 64 ? warp.row<uint64_t>(operand)[lane]
                                       : extended(warp.row<uint32_t>(operand)[lane] >> shift, width, false);
      });
    }
  }

  void write(const Warp &warp, const Operand *operands, const Matrix<uint64_t> &matrix) const {
    const unsigned width = bits();
    for (unsigned reg = 0; reg < registers(); ++reg) {
      uint64_t values[warpLanes] = {};
      for (unsigned part = 0; part < perRegister(); ++part)
        forEachPosition(
            reg % distinctRegisters() * perRegister() + part,
            [&](unsigned lane, unsigned position) { values[lane] |= matrix[position] << part * width; });
      if (width == 64)
        std::ranges::copy(values, warp.row<uint64_t>(operands[reg]));
      else
        std::ranges::copy(values, warp.row<uint32_t>(operands[reg]));
    }
  }
};

void requireWholeWarp(const Warp &warp, const Op &op, LaneMask lanes) {
  if (lanes != allLanes)
    warp.fail(Fault::Kind::Trap, op, std::countr_zero(lanes),
              "all 32 lanes of a warp must run a matrix instruction together");
}

// Multiplication.

struct ProductForm {
  MatrixShape shape;
  Element d, a, b, c;
  bool wmma : 1;
  bool staysFinite : 1;
};

/// Reads a fragment's values, and moves `operands` past it.
void readValues(const Warp &warp, const Operand *&operands, Fragment fragment, Matrix<double> &values) {
  const auto [width, format, withSign] = traitsOf(fragment.element);
  Matrix<uint64_t> bits;
  fragment.read(warp, operands, bits);
  operands += fragment.registers();

  const auto decodeAll = [&](auto decode) {
    std::transform(bits.begin(), bits.begin() + fragment.rows * fragment.columns, values.begin(), decode);
  };
  if (format == halfFormat) {
    decodeAll([](uint32_t each) { return widened<halfFormat>(each); });
  } else if (format.exponentBits == 0) {
    decodeAll([&](uint64_t each) { return int64_t(extended(each, width, withSign)); });
  } else if (format.exponentBits == 8) {
    // The formats with a float's exponent are the top bits of a float.
    decodeAll([&](uint32_t each) {
      return fromCell<float>(each >> (width - format.bits()) << (32 - format.bits()));
    });
  } else {
    decodeAll([&](uint64_t each) { return decodeFloat(each, format); });
  }
}

uint64_t resultBits(ProductForm form, double sum) {
  if (form.d == Element::S32)
    return uint32_t(form.staysFinite ? clampedTo(int64_t(sum), 32, true) : int64_t(sum));

  const FloatFormat format = traitsOf(form.d).format;
  if (form.staysFinite && std::isnan(sum)) return 0;

  // The largest finite number is encoded just below infinity.
  const uint64_t bits = encodeFloat(sum, format);
  const bool isInfinite = (bits & format.nan()) == format.infinity();
  return form.staysFinite && isInfinite ? bits - 1 : bits;
}

/// PTX leaves the order and precision of the sums open. They are made in double precision and rounded once.
PARAPET_INLINE void multiply(Warp &warp, const Op &op, LaneMask lanes) {
  requireWholeWarp(warp, op, lanes);
  const auto form = formOf<ProductForm>(op);
  const unsigned m = form.shape.m, n = form.shape.n, k = form.shape.k;
  const Fragment result(form.shape, Role::C, form.d, form.wmma);

  const Operand *sources = op.operands + result.registers();
  Matrix<double> a, b, sums;
  readValues(warp, sources, {form.shape, Role::A, form.a, form.wmma}, a);
  readValues(warp, sources, {form.shape, Role::B, form.b, form.wmma}, b);
  readValues(warp, sources, {form.shape, Role::C, form.c, form.wmma}, sums);

  for (size_t row = 0; row < m; ++row)
    for (size_t first = 0; first < n; first += 8)
      for (size_t inner = 0; inner < k; ++inner)
        for (size_t column = first; column < first + 8; ++column)
          sums[row * n + column] =
              std::fma(a[row * k + inner], b[inner * n + column], sums[row * n + column]);

  Matrix<uint64_t> bits;
  const auto encodeAll = [&](auto encode) {
    std::transform(sums.begin(), sums.begin() + m * n, bits.begin(), encode);
  };
  if (form.d == Element::F32 && !form.staysFinite)
    encodeAll([](double sum) { return toCell(canonical(float(sum))); });
  else if (form.d == Element::F16 && !form.staysFinite)
    encodeAll([](double sum) { return narrowed<halfFormat>(stickySum(sum, -0.0)); });
  else
    encodeAll([&](double sum) { return resultBits(form, sum); });
  result.write(warp, op.operands, bits);
}

MatrixShape takeShape(Decoder &d) {
  static constexpr MatrixShape shapes[] = {{16, 16, 16}, {32, 8, 16}, {8, 32, 16}, {16, 16, 8},
                                           {8, 8, 4},    {8, 8, 16},  {8, 8, 32},  {16, 8, 4},
                                           {16, 8, 8},   {16, 8, 16}, {16, 8, 32}};
  const auto index = d.takeOneOf({"m16n16k16", "m32n8k16", "m8n32k16", "m16n16k8", "m8n8k4", "m8n8k16",
                                  "m8n8k32", "m16n8k4", "m16n8k8", "m16n8k16", "m16n8k32"});
  if (!index) d.refuse("its shape is not supported");
  return shapes[*index];
}

void addFragment(Decoder &d, size_t argument, Fragment fragment, bool written) {
  const unsigned length = fragment.role == Role::B ? fragment.rows : fragment.columns;
  if (length % (4 * fragment.perRegister()) != 0) d.refuse("this type is not supported in this shape");
  for (const Argument &element : d.elements(d.argument(argument), fragment.registers()))
    if (written)
      d.destination(element, fragment.registerType());
    else
      d.source(element, fragment.registerType());
}

void decodeProduct(Decoder &d, bool wmma) {
  // The layouts say how the factors lay in memory, which their fragments do not depend on.
  d.ignore({"sync", "aligned", "row", "col", "rn"});
  const MatrixShape shape = takeShape(d);

  std::vector<Element> types;
  while (const auto element = takeElement(d)) types.push_back(*element);
  if (wmma && types.size() == 2) types.insert(types.begin() + 1, 2, Element::F16);
  if (types.size() != 4 || isNarrowInteger(types[0]) ||
      (types[0] == Element::S32) != isNarrowInteger(types[1]))
    refuseType(d);

  addFragment(d, 0, {shape, Role::C, types[0], wmma}, true);
  for (unsigned i = 1; i < 4; ++i) addFragment(d, i, {shape, Role(i - 1), types[i], wmma}, false);
  setForm(d, ProductForm{shape, types[0], types[1], types[2], types[3], wmma, d.take("satfinite")});
  d.emit(vectorised<multiply>(), Unit::Tensor);
}

// wmma.load and wmma.store. The operands are the address's two, the stride, and the fragment.

template <Space Where, bool Stores> void transfer(Warp &warp, const Op &op, LaneMask lanes) {
  requireWholeWarp(warp, op, lanes);
  const auto fragment = std::bit_cast<Fragment>(op.mode);
  const unsigned width = fragment.bits();
  const unsigned length = fragment.columnMajor ? fragment.rows : fragment.columns;
  // Each lane moves a piece of a line, so that the warp makes as few accesses as it can.
  const unsigned perPiece = std::min(length, 128 / width);
  const unsigned pieces = fragment.rows * fragment.columns / perPiece;
  const uint64_t base = warp.row<uint64_t>(op.operands[0])[0];
  const uint64_t stride = warp.row<uint32_t>(op.operands[2])[0];
  const AccessForm access{Where, Stores ? AccessKind::Store : AccessKind::Load, perPiece * width / 8};

  Matrix<uint64_t> matrix;
  if (Stores) fragment.read(warp, op.operands + 3, matrix);

  for (unsigned first = 0; first < pieces; first += warpLanes) {
    const LaneMask moving = allLanes >> (warpLanes - std::min(pieces - first, warpLanes));
    const auto start = [&](unsigned lane) { return std::div(int((first + lane) * perPiece), int(length)); };
    alignas(64) uint64_t addresses[warpLanes] = {};
    forEachLane(moving, [&](unsigned lane) {
      addresses[lane] = base + (start(lane).quot * stride + start(lane).rem) * width / 8;
    });

    HostAddresses located;
    if (first != 0) warp.block().processor().keepAccess();
    locate(warp, op, moving, access, addresses, op.immediate, warp.row<Identity>(op.operands[1]), located);

    forEachLane(moving, [&](unsigned lane) {
      const auto [line, along] = start(lane);
      unsigned __int128 piece = 0;
      if (!Stores) std::memcpy(&piece, located.at[lane], access.bytes);
      for (unsigned i = 0; i < perPiece; ++i) {
        uint64_t &element = matrix[fragment.columnMajor ? (along + i) * fragment.columns + line
                                                        : line * fragment.columns + along + i];
        if (Stores)
          piece |= static_cast<unsigned __int128>(element) << i * width;
        else
          element = extended(uint64_t(piece >> i * width), width, false);
      }
      if (Stores) std::memcpy(located.at[lane], &piece, access.bytes);
    });
  }

  if (!Stores) fragment.write(warp, op.operands + 3, matrix);
}

/// A store names D, which is held as C is.
std::optional<unsigned> takeRole(Decoder &d, bool stores) {
  if (!stores) return d.takeOneOf({"a", "b", "c"});
  if (d.take("d")) return unsigned(Role::C);
  return std::nullopt;
}

template <bool Stores> void decodeTransfer(Decoder &d) {
  d.ignore({"sync", "aligned"});
  const auto role = takeRole(d, Stores);
  const auto columnMajor = d.takeOneOf({"row", "col"});
  if (!role || !columnMajor) d.refuse("it needs a matrix and a layout");
  const MatrixShape shape = takeShape(d);
  const auto element = takeElement(d);
  if (!element) refuseType(d);

  Fragment fragment(shape, Role(*role), *element, true);
  fragment.columnMajor = *columnMajor;

  const Space space = d.takeSpace().value_or(Space::Generic);
  if (space != Space::Generic && space != Space::Global && space != Space::Shared)
    d.refuse("it does not take this state space");

  d.address(d.argument(Stores ? 0 : 1));
  if (d.argumentCount() > 2)
    d.source(2, Type::U32);
  else
    d.constant(*columnMajor ? fragment.rows : fragment.columns, Type::U32);
  addFragment(d, Stores ? 1 : 0, fragment, !Stores);

  d.mode(std::bit_cast<uint32_t>(fragment));
  if (space == Space::Shared) {
    d.emit(transfer<Space::Shared, Stores>, Unit::Shared);
    return;
  }
  d.emit(space == Space::Global ? transfer<Space::Global, Stores> : transfer<Space::Generic, Stores>,
         Unit::Memory);
}

void decodeWmma(Decoder &d) {
  if (d.take("load"))
    decodeTransfer<false>(d);
  else if (d.take("store"))
    decodeTransfer<true>(d);
  else if (d.take("mma"))
    decodeProduct(d, true);
  else
    d.refuse("it needs .load, .store or .mma");
}

void decodeMma(Decoder &d) { decodeProduct(d, false); }

// ldmatrix and stmatrix. The operands are the address's two, and a register for each tile of 8 by 8 halves.

/// Eight lanes give the addresses of each tile's rows. Op::mode says whether the tiles are transposed.
template <Space Where, bool Stores> void transferTiles(Warp &warp, const Op &op, LaneMask lanes) {
  requireWholeWarp(warp, op, lanes);
  const unsigned tiles = op.operandCount - 2;
  HostAddresses rows;
  locate(warp, op, allLanes >> (warpLanes - 8 * tiles),
         {Where, Stores ? AccessKind::Store : AccessKind::Load, 16}, op.operands, rows);
  for (unsigned tile = 0; tile < tiles; ++tile) {
    auto *halves = reinterpret_cast<std::byte *>(warp.row<uint32_t>(op.operands[2 + tile]));
    for (unsigned i = 0; i < 64; ++i) {
      std::byte *held = halves + 2 * i;
      std::byte *stored = rows.at[8 * tile + (op.mode ? i % 8 : i / 8)] + 2 * (op.mode ? i / 8 : i % 8);
      std::memcpy(Stores ? stored : held, Stores ? held : stored, 2);
    }
  }
}

template <bool Stores> void decodeTiles(Decoder &d) {
  d.ignore({"sync", "aligned"});
  const auto count = d.takeOneOf({"x1", "x2", "x4"});
  if (!count || !d.take("m8n8") || !d.take("b16")) d.refuse("only tiles of 8 by 8 halves are supported");
  const Space space = d.takeSpace().value_or(Space::Generic);
  if (space != Space::Generic && space != Space::Shared) d.refuse("it does not take this state space");

  d.address(d.argument(Stores ? 0 : 1)).mode(d.take("trans"));
  for (const Argument &element : d.elements(d.argument(Stores ? 1 : 0), 1U << *count))
    if (Stores)
      d.source(element, Type::B32);
    else
      d.destination(element, Type::B32);

  d.emit(space == Space::Shared ? transferTiles<Space::Shared, Stores>
                                : transferTiles<Space::Generic, Stores>,
         space == Space::Shared ? Unit::Shared : Unit::Memory);
}

const Instruction matrixInstructions[] = {{"wmma", decodeWmma},
                                          {"mma", decodeMma},
                                          {"ldmatrix", decodeTiles<false>},
                                          {"stmatrix", decodeTiles<true>}};

} // namespace
} // namespace parapet::sim::ptx
