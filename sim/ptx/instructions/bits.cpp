// Counting, finding, extracting and rearranging the bits and bytes of a word.
#include "sim/ptx/instructions/compute.h"

#include <algorithm>

namespace parapet::sim::ptx {
namespace {

constexpr uint32_t notFound = ~uint32_t{0};

/// Any count from the width on gives all bits.
template <class C> PARAPET_INLINE C lowBits(uint32_t count) {
  return count < widthOf<C> ? (C{1} << count) - 1 : ~C{0};
}

Type takeWord(Decoder &d) {
  const Type type = d.takeType();
  if (isFloat(type) || bytesOf(type) < 4) refuseType(d);
  return type;
}

template <class C> PARAPET_INLINE uint32_t ones(C a) { return std::popcount(a); }
template <class C> PARAPET_INLINE uint32_t leadingZeros(C a) { return std::countl_zero(a); }
template <class C> PARAPET_INLINE C reversed(C a) { return __builtin_elementwise_bitreverse(a); }

template <bool Leading> void decodeCount(Decoder &d) {
  const Type type = takeWord(d);
  d.destination(0, Type::U32).source(1, type);
  d.emit(byCell(d, type, []<class C>(C) { return fast<(Leading ? leadingZeros<C> : ones<C>)>(); }),
         Unit::Special);
}

void decodeBrev(Decoder &d) {
  const Type type = takeWord(d);
  uniformOperands(d, type, 1)
      .emit(byCell(d, type, []<class C>(C) { return fast<reversed<C>>(); }), Unit::Special);
}

struct FindForm {
  bool withSign, asShift;
};

template <class C> uint32_t highestBit(FindForm form, C a) {
  if (form.withSign && a >> (widthOf<C> - 1)) a = ~a;
  if (a == 0) return notFound;
  return form.asShift ? std::countl_zero(a) : std::bit_width(a) - 1;
}

void decodeBfind(Decoder &d) {
  const Type type = takeWord(d);
  setForm(d, FindForm{isSigned(type), d.take("shiftamt")}).destination(0, Type::U32).source(1, type);
  d.emit(byCell(d, type, []<class C>(C) { return laneByLane<highestBit<C>>; }), Unit::Special);
}

/// The position of the n-th one from `base`, upwards or downwards by the sign of n. For 0, `base` itself.
uint32_t nthOne(uint32_t mask, uint32_t base, int32_t n) {
  if (n == 0) return base < 32 && (mask >> base & 1) ? base : notFound;

  const int step = n > 0 ? 1 : -1;
  for (uint32_t position = base; position < 32; position += step) {
    if (mask >> position & 1) n -= step;
    if (n == 0) return position;
  }
  return notFound;
}

void decodeFns(Decoder &d) {
  if (d.takeType() != Type::B32) refuseType(d);
  uniformOperands(d, Type::B32, 3).emit(lanewise<nthOne>, Unit::IntegerDivide);
}

/// A field that reaches past the top of a signed word is filled with the word's sign.
template <class T> PARAPET_INLINE T extracted(T a, uint32_t position, uint32_t length) {
  constexpr uint32_t top = widthOf<T> - 1;
  position &= 0xFF;
  length &= 0xFF;
  const Cell<T> mask = lowBits<Cell<T>>(length);
  if constexpr (std::is_unsigned_v<T>) return position > top ? 0 : a >> position & mask;

  const T shifted = a >> std::min(position, top);
  const Cell<T> sign = length != 0 ? shifted >> std::min(length - 1, top) & 1 : 0;
  const Cell<T> signInEveryBit = -sign;
  return T((shifted & mask) | (signInEveryBit & ~mask));
}

void decodeBfe(Decoder &d) {
  const Type type = takeWord(d);
  d.destination(0, type).source(1, type).source(2, Type::U32).source(3, Type::U32);
  d.emit(byCell(d, type,
                [&]<class C>(C) {
                  return isSigned(type) ? fast<extracted<std::make_signed_t<C>>>() : fast<extracted<C>>();
                }),
         Unit::Integer);
}

template <class C> PARAPET_INLINE C inserted(C field, C into, uint32_t position, uint32_t length) {
  position &= 0xFF;
  const C mask = lowBits<C>(position + (length & 0xFF)) & ~lowBits<C>(position);
  return (into & ~mask) | (field << position % widthOf<C> & mask);
}

void decodeBfi(Decoder &d) {
  const Type type = takeWord(d);
  d.destination(0, type).source(1, type).source(2, type).source(3, Type::U32).source(4, Type::U32);
  d.emit(byCell(d, type, []<class C>(C) { return fast<inserted<C>>(); }), Unit::Integer);
}

struct WidthForm {
  bool withSign, clamps;
  uint32_t limit(uint32_t count) const { return clamps ? std::min(count, 32U) : count % 32; }
};

uint32_t fieldMask(WidthForm form, uint32_t position, uint32_t length) {
  return lowBits<uint32_t>(form.limit(position) + form.limit(length)) &
         ~lowBits<uint32_t>(form.limit(position));
}

uint32_t extendedFrom(WidthForm form, uint32_t a, uint32_t length) {
  return form.limit(length) == 0 ? 0 : extended(a, form.limit(length), form.withSign);
}

template <auto Scalar> void decodeWithWidth(Decoder &d) {
  const auto clamps = d.takeOneOf({"wrap", "clamp"});
  if (!clamps) d.refuse("it needs .wrap or .clamp");
  const Type type = d.takeType();
  if (bytesOf(type) != 4) refuseType(d);
  setForm(uniformOperands(d, type, 2), WidthForm{isSigned(type), *clamps == 1})
      .emit(laneByLane<Scalar>, Unit::Integer);
}

/// Each nibble of the selector picks one of eight bytes, or with its top bit that byte's sign.
PARAPET_INLINE uint32_t permuted(uint32_t a, uint32_t b, uint32_t selector) {
  uint32_t result = 0;
#pragma unroll
  for (unsigned i = 0; i < 4; ++i) {
    const uint32_t nibble = selector >> 4 * i;
    const uint32_t byte = (nibble & 4 ? b : a) >> 8 * (nibble & 3) & 0xFF;
    const uint32_t signFill = (byte >> 7) * 0xFF;
    result |= (nibble & 8 ? signFill : byte) << 8 * i;
  }
  return result;
}

/// A named mode has one selector for each value of the operand's two low bits.
using PermuteMode = std::array<uint16_t, 4>;

uint32_t permutedBy(PermuteMode mode, uint32_t a, uint32_t b, uint32_t choice) {
  return permuted(a, b, mode[choice & 3]);
}

void decodePrmt(Decoder &d) {
  static constexpr PermuteMode modes[] = {{0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123},
                                          {0x0000, 0x1111, 0x2222, 0x3333}, {0x3210, 0x3211, 0x3222, 0x3333},
                                          {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232}};
  if (d.takeType() != Type::B32) refuseType(d);
  uniformOperands(d, Type::B32, 3);

  if (const auto mode = d.takeOneOf({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"})) {
    setForm(d, modes[*mode]).emit(laneByLane<permutedBy>, Unit::Integer);
    return;
  }
  d.emit(fast<permuted>(), Unit::Integer);
}

struct DotForm {
  bool aSigned, bSigned;
  uint8_t bShift;
};

template <unsigned Ways> PARAPET_INLINE uint32_t dotPlus(DotForm form, uint32_t a, uint32_t b, uint32_t c) {
  constexpr unsigned aBits = 32 / Ways;
#pragma unroll
  for (unsigned i = 0; i < Ways; ++i)
    c +=
        extended(a >> aBits * i, aBits, form.aSigned) * extended(b >> (form.bShift + 8 * i), 8, form.bSigned);
  return c;
}

template <unsigned Ways> void decodeDot(Decoder &d) {
  const auto half = Ways == 2 ? d.takeOneOf({"lo", "hi"}) : 0;
  if (!half) d.refuse("it needs .lo or .hi");
  setForm(d, DotForm{takeSignedness(d), takeSignedness(d), uint8_t(16 * *half)});
  uniformOperands(d, Type::B32, 3).emit(vectorised<lanewiseWithForm<dotPlus<Ways>>>(), Unit::IntegerMultiply);
}

const Instruction bitsInstructions[] = {
    {"popc", decodeCount<false>},
    {"clz", decodeCount<true>},
    {"brev", decodeBrev},
    {"bfind", decodeBfind},
    {"fns", decodeFns},
    {"bfe", decodeBfe},
    {"bfi", decodeBfi},
    {"bmsk", decodeWithWidth<fieldMask>},
    {"szext", decodeWithWidth<extendedFrom>},
    {"prmt", decodePrmt},
    {"dp4a", decodeDot<4>},
    {"dp2a", decodeDot<2>},
};

} // namespace
} // namespace parapet::sim::ptx
