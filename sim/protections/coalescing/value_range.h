// The values that an integer could have under any secret, and what PTX's arithmetic makes of them.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace parapet::sim::coalescing {

/// `first`, and the `span` values after it, modulo 2^bits. A public value has a span of 0.
class ValueRange {
public:
  constexpr ValueRange(unsigned bits, uint64_t first, uint64_t span = 0)
      : ones_(~uint64_t{0} >> (64 - bits)), first_(span >= ones_ ? 0 : first & ones_),
        span_(std::min(span, ones_)) {}
  static constexpr ValueRange any(unsigned bits) { return {bits, 0, ~uint64_t{0}}; }

  constexpr unsigned bits() const { return std::popcount(ones_); }
  constexpr uint64_t first() const { return first_; }
  constexpr uint64_t span() const { return span_; }
  constexpr bool contains(uint64_t value) const { return ((value - first_) & ones_) <= span_; }

  constexpr ValueRange resized(unsigned to, bool isSigned) const {
    if (to <= bits()) return {to, first_, span_};

    // Adding the bias puts signed values in the order of unsigned ones.
    const uint64_t bias = isSigned ? ones_ / 2 + 1 : 0;
    const ValueRange biased = with(first_ + bias, span_);
    return {to, biased.least() - bias, biased.most() - biased.least()};
  }

  constexpr ValueRange plus(const ValueRange &other) const {
    return with(first_ + other.first_, span_ + std::min(other.span_, ones_ - span_));
  }
  constexpr ValueRange negated() const { return with(-(first_ + span_), span_); }
  constexpr ValueRange inverted() const { return with(~(first_ + span_), span_); }

  constexpr ValueRange times(const ValueRange &other) const {
    if (span_ == 0 && other.span_ != 0) return other.times(*this);
    if (other.span_ == 0 && other.first_ > ones_ / 2 + 1) return times(other.negated()).negated();
    if (other.span_ == 0) return with(first_ * other.first_, saturatedProduct(span_, other.first_));

    const uint64_t highest = saturatedProduct(most(), other.most());
    return highest >= ones_ ? any(bits()) : between(least() * other.least(), highest);
  }

  constexpr ValueRange shiftedLeft(const ValueRange &count) const {
    if (count.span_ != 0)
      return count.most() < bits() ? times(between(1, uint64_t{1} << count.most())) : any(bits());
    return times(with(count.first_ < bits() ? uint64_t{1} << count.first_ : 0, 0));
  }

  constexpr ValueRange shiftedRight(const ValueRange &count, bool isSigned) const {
    if (isSigned && most() > ones_ / 2) {
      if (count.span_ != 0) return any(bits());

      const uint64_t bias = ones_ / 2 + 1;
      const uint64_t shift = std::min<uint64_t>(count.first_, bits() - 1);
      const ValueRange biased = with(first_ + bias, span_).shiftedRight(with(shift, 0), false);
      return with(biased.first_ - (bias >> shift), biased.span_);
    }
    const auto shifted = [](uint64_t value, uint64_t by) { return by < 64 ? value >> by : 0; };
    return between(shifted(least(), count.most()), shifted(most(), count.least()));
  }

  constexpr ValueRange bitAnd(const ValueRange &other) const {
    return between(sureBits() & other.sureBits(),
                   std::min({possibleBits() & other.possibleBits(), most(), other.most()}));
  }
  constexpr ValueRange bitOr(const ValueRange &other) const {
    return between(sureBits() | other.sureBits(), possibleBits() | other.possibleBits());
  }
  constexpr ValueRange bitXor(const ValueRange &other) const {
    const uint64_t varying = varyingBits() | other.varyingBits();
    return with((least() ^ other.least()) & ~varying, varying);
  }

  constexpr ValueRange remainder(const ValueRange &divisor, bool isSigned) const {
    const bool isPositive = divisor.least() != 0 && (!isSigned || divisor.most() <= ones_ / 2);
    if (!isPositive) return any(bits());

    const uint64_t highest = divisor.most() - 1;
    return isSigned && most() > ones_ / 2 ? with(-highest, 2 * highest)
                                          : between(0, std::min(highest, most()));
  }

  constexpr ValueRange lesser(const ValueRange &other, bool isSigned) const {
    const uint64_t bias = isSigned ? ones_ / 2 + 1 : 0;
    const ValueRange one = with(first_ + bias, span_);
    const ValueRange two = with(other.first_ + bias, other.span_);
    const uint64_t lowest = std::min(one.least(), two.least());
    return with(lowest - bias, std::min(one.most(), two.most()) - lowest);
  }
  constexpr ValueRange greater(const ValueRange &other, bool isSigned) const {
    return inverted().lesser(other.inverted(), isSigned).inverted();
  }

  /// The shorter way round.
  constexpr ValueRange joined(const ValueRange &other) const {
    const auto reach = [this](const ValueRange &from, const ValueRange &to) {
      const uint64_t distance = (to.first_ - from.first_) & ones_;
      return with(from.first_, std::max(from.span_, distance + std::min(to.span_, ones_ - distance)));
    };
    const ValueRange one = reach(*this, other);
    const ValueRange two = reach(other, *this);
    return one.span_ <= two.span_ ? one : two;
  }

  // As unsigned numbers.
  constexpr uint64_t least() const { return wraps() ? 0 : first_; }
  constexpr uint64_t most() const { return wraps() ? ones_ : first_ + span_; }
  constexpr uint64_t sureBits() const { return least() & ~varyingBits(); }
  constexpr uint64_t possibleBits() const { return least() | varyingBits(); }

private:
  constexpr ValueRange with(uint64_t first, uint64_t span) const { return {bits(), first, span}; }
  constexpr ValueRange between(uint64_t lowest, uint64_t highest) const {
    return with(lowest, highest - lowest);
  }
  constexpr bool wraps() const { return span_ > ones_ - first_; }
  constexpr uint64_t varyingBits() const {
    return span_ == 0 ? 0 : ~uint64_t{0} >> std::countl_zero(least() ^ most());
  }

  static constexpr uint64_t saturatedProduct(uint64_t one, uint64_t other) {
    uint64_t product = 0;
    return __builtin_mul_overflow(one, other, &product) ? ~uint64_t{0} : product;
  }

  uint64_t ones_;
  uint64_t first_;
  uint64_t span_;
};

} // namespace parapet::sim::coalescing
