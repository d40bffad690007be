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
template <class T> using Matrix = std::array<T, maxElements>;

/// A matrix's elements, as densely as in memory. Its *lines* are the columns of a B, and the rows of any other.
struct alignas(64) PackedMatrix {
  template <class T> T *as() { return reinterpret_cast<T *>(bytes); }

  std::byte bytes[maxElements * sizeof(double)];
};

/// Calls `use` with a value of the unsigned type that has this many bits, which is 8 or more.
PARAPET_INLINE void withBits(unsigned bits, auto use) {
  switch (bits) {
  case 8: use(uint8_t{}); break;
  case 16: use(uint16_t{}); break;
  case 32: use(uint32_t{}); break;
  default: use(uint64_t{});
  }
}

template <class T> PARAPET_INLINE void transpose(const T *from, size_t lines, size_t length, T *to) {
  for (size_t line = 0; line < lines; ++line)
#pragma clang loop vectorize(disable) unroll_count(4)
    for (size_t along = 0; along < length; ++along) to[along * lines + line] = from[line * length + along];
}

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

  unsigned lines() const { return role == Role::B ? columns : rows; }
  unsigned lineLength() const { return role == Role::B ? rows : columns; }

  PARAPET_INLINE void read(const Warp &warp, const Operand *operands, PackedMatrix &matrix) const {
    move<false>(warp, operands, matrix);
  }
  PARAPET_INLINE void write(const Warp &warp, const Operand *operands, PackedMatrix &matrix) const {
    move<true>(warp, operands, matrix);
    for (unsigned reg = distinctRegisters(); reg < registers(); ++reg)
      asVector(warp.row<uint32_t>(operands[reg])) =
          asVector(warp.row<uint32_t>(operands[reg - distinctRegisters()]));
  }

private:
  template <bool Writes>
  PARAPET_INLINE void move(const Warp &warp, const Operand *operands, PackedMatrix &matrix) const {
    // A lane has two neighbouring elements of a C, and so wide ones take two registers to a tile.
    if (role == Role::C && bits() == 64)
      moveTiles<Writes, uint64_t, 2>(warp, operands, matrix);
    else if (role == Role::C && bits() == 32)
      moveTiles<Writes, uint32_t, 2>(warp, operands, matrix);
    else if (bits() == 64)
      moveTiles<Writes, uint64_t, 1>(warp, operands, matrix);
    else
      moveTiles<Writes, uint32_t, 1>(warp, operands, matrix);
  }

  /// The tiles go down the matrix's rows first.
  template <bool Writes, class C, size_t Registers>
  PARAPET_INLINE void moveTiles(const Warp &warp, const Operand *operands, PackedMatrix &matrix) const {
    constexpr size_t tileLines = 8, lanesPerLine = 4, tileLength = lanesPerLine * Registers;
    const size_t length = size_t{lineLength()} * bits() / (8 * sizeof(C));
    const size_t tilesAcross = lines() / tileLines, tilesAlong = length / tileLength;

    for (size_t across = 0; across < tilesAcross; ++across)
      for (size_t along = 0; along < tilesAlong; ++along) {
        const size_t tile = role == Role::B ? across * tilesAlong + along : along * tilesAcross + across;
        C *corner = matrix.as<C>() + across * tileLines * length + along * tileLength;

        for (size_t reg = 0; reg < Registers; ++reg) {
          C *__restrict row = warp.row<C>(operands[tile * Registers + reg]);
#pragma unroll
          for (size_t lane = 0; lane < warpLanes; ++lane) {
            C &packed = corner[lane / lanesPerLine * length + lane % lanesPerLine * Registers + reg];
            if constexpr (Writes)
              row[lane] = packed;
            else
              packed = row[lane];
          }
        }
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

/// Reads a fragment's values, line by line, and moves `operands` past it.
PARAPET_INLINE void readValues(const Warp &warp, const Operand *&operands, Fragment fragment,
                               double *values) {
  const auto [width, format, withSign] = traitsOf(fragment.element);
  PackedMatrix packed;
  fragment.read(warp, operands, packed);
  operands += fragment.registers();

  const size_t count = size_t{fragment.rows} * fragment.columns;
  const auto decodeAll = [&](const auto *bits, auto decode) PARAPET_INLINE_LAMBDA {
    for (size_t i = 0; i < count; ++i) values[i] = decode(bits[i]);
  };

  // The formats with a float's exponent are the top bits of a float.
  constexpr uint32_t tf32Bits = ~uint32_t{0} << (32 - tf32Format.bits());
  switch (fragment.element) {
  case Element::F16:
    decodeAll(packed.as<uint16_t>(), [](uint32_t each) { return widened<halfFormat>(each); });
    break;
  case Element::BF16:
    decodeAll(packed.as<uint16_t>(), [](uint32_t each) { return fromCell<float>(each << 16); });
    break;
  case Element::TF32:
    decodeAll(packed.as<uint32_t>(), [](uint32_t each) { return fromCell<float>(each & tf32Bits); });
    break;
  case Element::F32: decodeAll(packed.as<float>(), std::identity()); break;
  case Element::F64: decodeAll(packed.as<double>(), std::identity()); break;
  case Element::S32: decodeAll(packed.as<int32_t>(), std::identity()); break;
  case Element::S8: decodeAll(packed.as<int8_t>(), std::identity()); break;
  case Element::U8: decodeAll(packed.as<uint8_t>(), std::identity()); break;
  case Element::E4M3:
  case Element::E5M2:
    decodeAll(packed.as<uint8_t>(), [&](uint8_t each) { return decodeFloat(each, format); });
    break;
  case Element::S4:
  case Element::U4:
    for (size_t i = 0; i < count; ++i)
      values[i] = double(int64_t(extended(packed.as<uint8_t>()[i / 2] >> i % 2 * width, width, withSign)));
  }
}

/// Eight rows of eight sums grow side by side, each in the order of `k`.
PARAPET_INLINE void addProducts(MatrixShape shape, const double *a, const double *b, double *sums) {
  constexpr size_t side = 8;
  // NOLINTNEXTLINE(modernize-use-using)
  typedef double Sums __attribute__((ext_vector_type(side), aligned(8)));

  const size_t n = shape.n, k = shape.k;
  for (size_t top = 0; top < shape.m; top += side)
    for (size_t left = 0; left < n; left += side) {
      const auto sumsAt = [&](size_t row) { return reinterpret_cast<Sums *>(sums + (top + row) * n + left); };
      Sums tile[side];
#pragma unroll
      for (size_t row = 0; row < side; ++row) tile[row] = *sumsAt(row);

      for (size_t inner = 0; inner < k; ++inner) {
        const Sums factors = *reinterpret_cast<const Sums *>(b + inner * n + left);
#pragma unroll
        for (size_t row = 0; row < side; ++row)
          tile[row] = __builtin_elementwise_fma(Sums(a[(top + row) * k + inner]), factors, tile[row]);
      }

#pragma unroll
      for (size_t row = 0; row < side; ++row) *sumsAt(row) = tile[row];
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
  const Fragment result(form.shape, Role::C, form.d, form.wmma);

  const Operand *sources = op.operands + result.registers();
  const Element elements[] = {form.a, form.b, form.c};
  alignas(64) Matrix<double> values[3], b;
#pragma nounroll
  for (unsigned role = 0; role < 3; ++role)
    readValues(warp, sources, {form.shape, Role(role), elements[role], form.wmma}, values[role].data());

  auto &[a, columnsOfB, sums] = values;
  transpose(columnsOfB.data(), form.shape.n, form.shape.k, b.data());
  addProducts(form.shape, a.data(), b.data(), sums.data());

  PackedMatrix packed;
  const size_t count = size_t{form.shape.m} * form.shape.n;
  const auto encodeAll = [&](auto *bits, auto encode) PARAPET_INLINE_LAMBDA {
    for (size_t i = 0; i < count; ++i) bits[i] = encode(sums[i]);
  };

  const bool isPlain = !form.staysFinite;
  if (isPlain && form.d == Element::F32)
    encodeAll(packed.as<uint32_t>(), [](double sum) { return toCell(canonical(float(sum))); });
  else if (isPlain && form.d == Element::F16)
    encodeAll(packed.as<uint16_t>(), [](double sum) { return narrowed<halfFormat>(stickySum(sum, -0.0)); });
  else if (isPlain && form.d == Element::F64)
    encodeAll(packed.as<uint64_t>(),
              [](double sum) { return std::isnan(sum) ? doubleFormat.nan() : toCell(sum); });
  else if (isPlain && form.d == Element::S32)
    encodeAll(packed.as<uint32_t>(), [](double sum) { return int64_t(sum); });
  else
    withBits(result.bits(), [&]<class T>(T) {
      encodeAll(packed.as<T>(), [&](double sum) { return resultBits(form, sum); });
    });
  result.write(warp, op.operands, packed);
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
  const bool isNarrowSum = fragment.role == Role::C && fragment.bits() < 16;
  if (isNarrowSum || fragment.lineLength() % (4 * fragment.perRegister()) != 0)
    d.refuse("this type is not supported in this shape");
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

  // Memory's lines may be the fragment's own, or go across them.
  PackedMatrix held, crossed;
  const bool isCrossed = fragment.columnMajor != (fragment.role == Role::B);
  PackedMatrix &stored = isCrossed ? crossed : held;
  const auto cross = [&](PackedMatrix &from, size_t lines, size_t along,
                         PackedMatrix &to) PARAPET_INLINE_LAMBDA {
    withBits(width, [&]<class T>(T) { transpose(from.as<T>(), lines, along, to.as<T>()); });
  };

  if (Stores) fragment.read(warp, op.operands + 3, held);
  if (Stores && isCrossed) cross(held, fragment.lines(), fragment.lineLength(), crossed);

  // All of these are powers of two.
  const unsigned lineShift = std::countr_zero(length);
  for (unsigned first = 0; first < pieces; first += warpLanes) {
    const LaneMask moving = allLanes >> (warpLanes - std::min(pieces - first, warpLanes));
    alignas(64) uint64_t addresses[warpLanes];
    for (unsigned lane = 0; lane < warpLanes; ++lane) {
      const unsigned element = (first + lane) * perPiece;
      addresses[lane] = base + ((element >> lineShift) * stride + (element & (length - 1))) * width / 8;
    }

    HostAddresses located;
    if (first != 0) warp.block().processor().keepAccess();
    locate(warp, op, moving, access, addresses, op.immediate, warp.row<Identity>(op.operands[1]), located);

    const auto movePieces = [&](auto bytes) PARAPET_INLINE_LAMBDA {
      forEachLane(moving, [&](unsigned lane) PARAPET_INLINE_LAMBDA {
        std::byte *piece = stored.bytes + size_t{first + lane} * bytes;
        std::memcpy(Stores ? located.at[lane] : piece, Stores ? piece : located.at[lane], bytes);
      });
    };
    if (access.bytes == 16)
      movePieces(std::integral_constant<size_t, 16>());
    else
      movePieces(access.bytes);
  }

  if (!Stores && isCrossed) cross(crossed, fragment.lineLength(), fragment.lines(), held);
  if (!Stores) fragment.write(warp, op.operands + 3, held);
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
  if (fragment.bits() < 8 && fragment.columnMajor != (fragment.role == Role::B))
    d.refuse("elements of 4 bits need .row for A and .col for B");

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
