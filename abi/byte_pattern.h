// Sets of bytes, as offsets from a pointer: a member of a structure, or that member in each element of an array.
#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <numeric>

namespace parapet::abi {

/// `count` runs of `bytes` bytes. The first begins at `start`, and each other `period` after the one before.
struct BytePattern {
  /// Further than any object reaches, so that an open end needs no case of its own.
  static constexpr int64_t far = int64_t{1} << 40;

  int64_t start = 0;
  int64_t bytes = 1;
  int64_t period = 0; ///< 0 if there is one run, and otherwise more than `bytes`.
  int64_t count = 1;

  static constexpr BytePattern everything() { return {-far, 2 * far}; }

  /// The runs that start from `first` to `last`. Those that touch become one.
  static constexpr BytePattern runs(int64_t first, int64_t last, int64_t period, int64_t bytes) {
    const int64_t step = std::max<int64_t>(period, 1);
    if (first < -2 * far) first += (-2 * far - first) / step * step;
    last = std::max(first, std::min(last, 2 * far));
    bytes = std::min(bytes, 4 * far);

    if (bytes >= step || last - first < step) return {first, last - first + bytes};
    return {first, bytes, period, (last - first) / period + 1};
  }

  constexpr int64_t lastStart() const { return start + (count - 1) * period; }
  constexpr int64_t end() const { return lastStart() + bytes; }
  constexpr int64_t span() const { return end() - start; }
  constexpr bool isBounded() const { return start > -far / 2 && end() < far / 2; }

  constexpr BytePattern shifted(int64_t distance) const { return {start + distance, bytes, period, count}; }
  /// What accesses of this size touch, if they start at these bytes.
  constexpr BytePattern widened(int64_t size) const {
    return runs(start, lastStart(), period, bytes + size - 1);
  }

  /// It holds each sum of an offset from both.
  constexpr BytePattern plus(const BytePattern &other) const {
    if (other.period > period) return other.plus(*this);

    const int64_t first = start + other.start;
    const BytePattern nested = runs(first, lastStart() + other.start, period, bytes + other.span() - 1);
    if (nested.period != 0 || other.period == 0) return nested;
    return runs(first, lastStart() + other.lastStart(), std::gcd(period, other.period),
                bytes + other.bytes - 1);
  }

  /// It holds both.
  constexpr BytePattern joined(const BytePattern &other) const {
    return runs(std::min(start, other.start), std::max(lastStart(), other.lastStart()),
                std::gcd(std::gcd(period, other.period), start - other.start), std::max(bytes, other.bytes));
  }

  /// It may say so of two that only interleave, and never denies it of two that meet.
  constexpr bool mayOverlap(const BytePattern &other) const {
    if (start >= other.end() || other.start >= end()) return false;

    const int64_t common = std::gcd(period, other.period);
    if (common == 0) return true;
    const int64_t distance = phaseOf(other.start, common);
    return distance < bytes || distance + other.bytes > common;
  }

  constexpr bool surelyContains(const BytePattern &other) const {
    if (other.start < start || other.end() > end()) return false;
    return period == 0 || (other.period % period == 0 && phaseOf(other.start, period) + other.bytes <= bytes);
  }

  /// Calls `visit(from, to)` for what each run has within these limits.
  template <class Visit> void forEachRun(int64_t low, int64_t high, Visit visit) const {
    for (int64_t index = period == 0 ? 0 : std::max<int64_t>((low - start) / period, 0); index < count;
         ++index) {
      const int64_t from = start + index * period;
      if (from >= high) return;
      if (from + bytes > low) visit(std::max(from, low), std::min(from + bytes, high));
    }
  }

  auto operator<=>(const BytePattern &) const = default;

private:
  constexpr int64_t phaseOf(int64_t offset, int64_t modulus) const {
    return ((offset - start) % modulus + modulus) % modulus;
  }
};

} // namespace parapet::abi
