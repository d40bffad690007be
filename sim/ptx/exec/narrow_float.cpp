// Software rounding to and from floating-point formats of any width.
#include "sim/ptx/exec/narrow_float.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace parapet::sim::ptx {
namespace {

/// A finite value without its sign: `magnitude` times two to the power `exponent`.
struct Scaled {
  uint64_t magnitude;
  int exponent;
};

Scaled unpack(uint64_t bits, FloatFormat format) {
  const int field = int((bits & format.nan()) >> format.fractionBits);
  const uint64_t fraction = bits & (format.smallestNormal() - 1);
  return {field == 0 ? fraction : fraction | format.smallestNormal(),
          std::max(field, 1) - format.bias() - format.fractionBits};
}

/// `dropped` holds the bits that do not fit, moved to the top.
bool roundsAway(Rounding rounding, bool negative, bool odd, uint64_t dropped) {
  constexpr uint64_t half = uint64_t{1} << 63;
  switch (rounding) {
  case Rounding::NearestEven: return dropped > half || (dropped == half && odd);
  case Rounding::NearestAway: return dropped >= half;
  case Rounding::Down: return negative && dropped != 0;
  case Rounding::Up: return !negative && dropped != 0;
  case Rounding::TowardZero: break;
  }
  return false;
}

template <FloatFormat Format> uint16_t add(uint16_t a, uint16_t b) {
  return narrowed<Format>(stickySum(widened<Format>(a), widened<Format>(b)));
}

} // namespace

double decodeFloat(uint64_t bits, FloatFormat format) {
  if (format == doubleFormat) return std::bit_cast<double>(bits);

  const double sign = bits & format.sign() ? -1 : 1;
  if (const uint64_t rest = bits & format.nan(); rest > format.largest()) {
    using Limits = std::numeric_limits<double>;
    return std::copysign(
        format.hasInfinity() && rest == format.infinity() ? Limits::infinity() : Limits::quiet_NaN(), sign);
  }

  const auto [magnitude, exponent] = unpack(bits, format);
  const auto scale =
      std::bit_cast<double>(uint64_t(exponent + doubleFormat.bias()) << doubleFormat.fractionBits);
  return sign * double(int64_t(magnitude)) * scale;
}

uint64_t encodeFloat(bool negative, uint64_t magnitude, int exponent, FloatFormat format, Rounding rounding) {
  const uint64_t sign = negative ? format.sign() : 0;
  if (magnitude == 0) return sign;

  const int leading = std::countl_zero(magnitude);
  magnitude <<= leading;
  const int field = exponent + 63 - leading + format.bias();
  const int shift = 63 - format.fractionBits + std::max(1 - field, 0);
  const uint64_t kept = shift < 64 ? magnitude >> shift : 0;
  const uint64_t dropped = shift <= 64 ? magnitude << (64 - shift) : 1;

  // The leading one of a normal number, and any carry from rounding, add to the exponent.
  const uint64_t result = (uint64_t(std::max(field - 1, 0)) << format.fractionBits) + kept +
                          roundsAway(rounding, negative, kept & 1, dropped);
  if (result <= format.largest()) return sign | result;
  return sign | (roundsAway(rounding, negative, true, ~uint64_t{0}) ? format.infinity() : format.largest());
}

uint64_t encodeFloat(double value, FloatFormat format, Rounding rounding) {
  if (std::isnan(value)) return format.nan();
  if (std::isinf(value)) return (value < 0 ? format.sign() : 0) | format.infinity();
  const auto [magnitude, exponent] = unpack(std::bit_cast<uint64_t>(value), doubleFormat);
  return encodeFloat(std::signbit(value), magnitude, exponent, format, rounding);
}

uint16_t addHalf(uint16_t a, uint16_t b) { return add<halfFormat>(a, b); }
uint16_t addBfloat(uint16_t a, uint16_t b) { return add<bfloatFormat>(a, b); }

} // namespace parapet::sim::ptx
