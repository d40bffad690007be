// The `.approx` instructions. PTX bounds their errors but not their bits: over the ranges that it speaks of, these are within one unit in the
// last place, which is closer than the hardware comes.
#include "sim/ptx/instructions/floating.h"

#include <array>
#include <numbers>

namespace parapet::sim::ptx {
namespace {

using enum FloatOperation;
using Limits = std::numeric_limits<float>;

template <size_t N> PARAPET_INLINE double polynomial(double x, const std::array<double, N> &coefficients) {
  double result = coefficients[N - 1];
#pragma unroll
  for (size_t i = N - 1; i > 0; --i) result = result * x + coefficients[i - 1];
  return result;
}

/// Adding this leaves the nearest integer in the low bits.
constexpr double shifter = 0x1.8p52;

// Much of libdevice stands on these, so they are series that vectorise instead of calls to the host's libm.

PARAPET_INLINE float power2(float x) {
  static constexpr auto series = [] {
    std::array<double, 9> terms{1};
    for (unsigned i = 1; i < terms.size(); ++i) terms[i] = terms[i - 1] * std::numbers::ln2 / i;
    return terms;
  }();

  const double capped = x > 200 ? 200 : x;
  const double bounded = x < -200 ? -200 : capped;

  // Two to the nearest integer is built as an exponent field, and the series gives the rest.
  const double shifted = bounded + shifter;
  const auto scale = std::bit_cast<double>((std::bit_cast<uint64_t>(shifted) + doubleFormat.bias()) << 52);
  return float(polynomial(bounded - (shifted - shifter), series) * scale);
}

PARAPET_INLINE float logarithm2(float x) {
  static constexpr std::array<double, 6> atanhSeries{1, 1.0 / 3, 1.0 / 5, 1.0 / 7, 1.0 / 9, 1.0 / 11};

  // Splits x into a power of two and a factor between the roots of a half and of two.
  const auto bits = std::bit_cast<uint64_t>(double(x));
  const int32_t exponent = int32_t((bits - std::bit_cast<uint64_t>(std::numbers::sqrt2 / 2)) >> 32) >> 20;
  const auto factor = std::bit_cast<double>(bits - (uint64_t(exponent) << 52));

  const double s = (factor - 1) / (factor + 1);
  const auto result = float(exponent + 2 * std::numbers::log2e * s * polynomial(s * s, atanhSeries));

  const float infinityOrNan = x > 0 ? x : Limits::quiet_NaN();
  const float special = x == 0 ? -Limits::infinity() : infinityOrNan;
  return x > 0 && x < Limits::infinity() ? result : special;
}

/// The hardware multiplies by a reciprocal, which is flushed to zero for a huge divisor.
PARAPET_INLINE float roughQuotient(float a, float b) {
  const float exact = a / b;
  const float vanished = a * std::copysign(0.0F, b);
  return std::fabs(b) > 0x1p126F ? vanished : exact;
}

template <class T> PARAPET_INLINE T inverse(T a) { return 1 / a; }
template <class T> PARAPET_INLINE T inverseRoot(T a) { return T(1 / std::sqrt(double(a))); }
PARAPET_INLINE float squareRoot(float a) { return std::sqrt(a); }

/// The sine, or with `Quarter` turn added the cosine. Like the hardware, it loses accuracy on huge angles.
template <bool Quarter> PARAPET_INLINE float sine(float x) {
  static constexpr auto series = [] {
    std::array<double, 8> terms{1};
    for (unsigned i = 1; i < terms.size(); ++i) terms[i] = -terms[i - 1] / (2 * i * (2 * i + 1));
    return terms;
  }();

  // Multiples of the first part are exact.
  constexpr double piHigh = 0x1.921fb544p1;
  constexpr double piLow = 0x1.0b4611a626331p-33;
  constexpr double limit = std::numbers::pi / 2;
  const double shifted = (x * std::numbers::inv_pi + 0.5 * Quarter) + shifter;
  const double halfTurns = shifted - shifter - 0.5 * Quarter;
  const double rest = x - halfTurns * piHigh - halfTurns * piLow;
  const double floored = rest < -limit ? -limit : rest;
  const double angle = rest > limit ? limit : floored;

  const double result = angle * polynomial(angle * angle, series);
  // An odd number of half turns, which is the lowest bit of `shifted`, flips the sign.
  const uint64_t signFlip = toCell(shifted) << 63;
  return float(fromCell<double>(toCell(result) ^ signFlip));
}

float hyperbolicTangent(float a) { return float(std::tanh(double(a))); }

/// The `.ftz.f64` forms see and produce only the upper word, as a seed for Newton's method.
template <auto Scalar> PARAPET_INLINE double onUpperWord(double a) {
  constexpr uint64_t upper = ~uint64_t{0} << 32;
  const uint64_t result = toCell(Scalar(fromCell<double>(doubleFormat.flushed(toCell(a) & upper))));
  const bool nan = std::isunordered(a, fromCell<double>(result));
  return fromCell<double>((nan ? doubleFormat.nan() : doubleFormat.flushed(result)) & upper);
}

Handler singleHandler(const Decoder &d, FloatOperation operation) {
  switch (operation) {
  case Divide: return adjustable<roughQuotient>();
  case Reciprocal: return adjustable<inverse<float>>();
  case SquareRoot: return adjustable<squareRoot>();
  case ReciprocalRoot: return adjustable<inverseRoot<float>>();
  case Log2: return adjustable<logarithm2>();
  case Exp2: return adjustable<power2>();
  case Sine: return adjustable<sine<false>>();
  case Cosine: return adjustable<sine<true>>();
  case Tanh: return laneByLane<adjusted<hyperbolicTangent, float>>;
  default: d.refuse("it has no approximate form");
  }
}

Handler doubleHandler(Decoder &d, FloatOperation operation) {
  const bool seed = d.take("ftz");
  if (operation == Reciprocal && seed) return fast<onUpperWord<inverse<double>>>();
  if (operation != ReciprocalRoot) refuseType(d);
  return seed ? fast<onUpperWord<inverseRoot<double>>>() : fast<inverseRoot<double>>();
}

} // namespace

void decodeApproximation(Decoder &d, Type type, FloatOperation operation) {
  if (type == Type::F64) {
    d.emit(doubleHandler(d, operation), Unit::Special);
    return;
  }
  setForm(d, SingleForm::take(d)).emit(singleHandler(d, operation), Unit::Special);
}

} // namespace parapet::sim::ptx
