// Sizes, generated inputs and checks, for workloads of any kind.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

/// Zero unless the text is a positive multiple of `unit`.
inline int parseSize(const char *text, int unit) {
  char *end = nullptr;
  const long size = std::strtol(text, &end, 10);
  return size > 0 && size < 1 << 30 && size % unit == 0 && *end == '\0' ? int(size) : 0;
}

/// The first argument, which must be a multiple of `unit`, or `usual` if there is none. Exits if it is wrong.
inline int sizeFrom(int argc, char **argv, int usual, int unit = 1) {
  const int size = argc > 1 ? parseSize(argv[1], unit) : usual;
  if (argc > 2 || size == 0) {
    std::fprintf(stderr, "usage: %s [SIZE]   (a multiple of %d; %d by default)\n", argv[0], unit, usual);
    std::exit(2);
  }
  return size;
}

using Floats = std::vector<float>;
using Ints = std::vector<int>;

/// A linear congruential generator, which gives the same numbers on every host.
class Random {
public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint32_t below(uint64_t limit) {
    state_ = state_ * 6364136223846793005 + 1442695040888963407;
    return ((state_ >> 32) * limit) >> 32;
  }

private:
  uint64_t state_;
};

/// Whole numbers from 0 to `limit` - 1, times `scale`.
template <class T> std::vector<T> numbers(size_t count, uint64_t limit, uint64_t seed, T scale = 1) {
  Random random(seed);
  std::vector<T> values(count);
  for (T &value : values) value = T(random.below(limit)) * scale;
  return values;
}

/// Random multiples of 1/1024, from 0 up to 1.
inline Floats fractions(size_t count, uint64_t seed) {
  return numbers<float>(count, 1024, seed, 1.0F / 1024);
}

/// Prints the first element that differs, if any does. `tolerance` is relative, or absolute for values below 1.
template <class T>
bool matches(const std::vector<T> &got, const std::vector<T> &expected, double tolerance = 0) {
  for (size_t i = 0; i < expected.size(); ++i) {
    const double want = expected[i];
    const double error = std::abs(got[i] - want);
    if (error <= tolerance * std::max(std::abs(want), 1.0)) continue;

    std::printf("element %zu is %g, and should be %g\n", i, double(got[i]), want);
    return false;
  }
  return true;
}

/// Prints PASS or FAIL, and returns the exit status.
inline int verdict(bool passed) {
  std::puts(passed ? "PASS" : "FAIL");
  return passed ? 0 : 1;
}
