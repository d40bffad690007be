// Binary floating-point formats of any width, rounded in software: half, bfloat16, tf32 and the 8-bit ones.
#pragma once

#include <bit>
#include <cstdint>

namespace parapet::sim::ptx {

/// In the order of PTX's `.rn`, `.rz`, `.rm`, `.rp` and `.rna`.
enum class Rounding : uint8_t { NearestEven, TowardZero, Down, Up, NearestAway };

struct FloatFormat {
  uint8_t exponentBits, fractionBits;

  constexpr unsigned bits() const { return 1 + exponentBits + fractionBits; }
  constexpr int bias() const { return (1 << (exponentBits - 1)) - 1; }
  constexpr uint64_t sign() const { return uint64_t{1} << (exponentBits + fractionBits); }
  constexpr uint64_t smallestNormal() const { return uint64_t{1} << fractionBits; }
  /// The NaN that GPUs produce: every bit but the sign.
  constexpr uint64_t nan() const { return sign() - 1; }
  /// e4m3 spends its top exponent on numbers, and overflows to its one NaN.
  constexpr bool hasInfinity() const { return exponentBits > 4; }
  constexpr uint64_t infinity() const { return hasInfinity() ? sign() - smallestNormal() : nan(); }
  constexpr uint64_t largest() const { return infinity() - 1; }
  constexpr uint64_t one() const { return uint64_t(bias()) << fractionBits; }
  /// A subnormal becomes a zero of the same sign.
  constexpr uint64_t flushed(uint64_t value) const {
    return (value & nan()) < smallestNormal() ? value & sign() : value;
  }
  bool operator==(const FloatFormat &) const = default;
};
constexpr FloatFormat e4m3Format{4, 3};
constexpr FloatFormat e5m2Format{5, 2};
constexpr FloatFormat halfFormat{5, 10};
constexpr FloatFormat bfloatFormat{8, 7};
constexpr FloatFormat tf32Format{8, 10};
constexpr FloatFormat singleFormat{8, 23};
constexpr FloatFormat doubleFormat{11, 52};

/// Exact. Bits above the format's are ignored.
double decodeFloat(uint64_t bits, FloatFormat format);
/// Rounds `magnitude` times two to the power `exponent`.
uint64_t encodeFloat(bool negative, uint64_t magnitude, int exponent, FloatFormat format, Rounding rounding);
uint64_t encodeFloat(double value, FloatFormat format, Rounding rounding = Rounding::NearestEven);

// Half and bfloat16 again, without branches, so that loops over lanes vectorise.

template <FloatFormat Format> [[gnu::always_inline]] inline float widened(uint32_t bits) {
  if constexpr (Format == halfFormat)
    return float(std::bit_cast<_Float16>(uint16_t(bits)));
  else
    return std::bit_cast<float>(bits << 16);
}

/// Rounded to nearest even.
template <FloatFormat Format> [[gnu::always_inline]] inline uint32_t narrowed(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  // Just under a half, plus the lowest bit that is kept, carries into that bit if the value is to round up.
  const uint32_t bfloat = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
  const uint32_t result = Format == halfFormat ? std::bit_cast<uint16_t>(_Float16(value)) : bfloat;
  return __builtin_isnan(value) ? Format.nan() : result;
}

/// The sum, rounded to odd: rounding that to a narrower format equals rounding the exact sum.
[[gnu::always_inline]] inline float stickySum(double a, double b) {
  const double sum = a + b;
  const double fromB = sum - a;
  const auto rounded = float(sum);
  const double error = (sum - rounded) + ((a - (sum - fromB)) + (b - fromB));
  // Only the sign of this matters. It is a NaN if the sum is not finite.
  const double outward = error * __builtin_copysign(1.0, sum);

  // An inexact sum lies between two floats, and becomes the odd one.
  const auto bits = std::bit_cast<uint32_t>(rounded);
  const uint32_t unlessInward = outward > 0 ? bits | 1 : bits;
  return std::bit_cast<float>(outward < 0 ? (bits - 1) | 1 : unlessInward);
}

/// Rounded to nearest even.
uint16_t addHalf(uint16_t a, uint16_t b);
uint16_t addBfloat(uint16_t a, uint16_t b);

} // namespace parapet::sim::ptx
