// Arrays for the CPU workloads. With -DHAND_PLACED they live in the SoftVN region, and each kernel says what it reads
// and writes, as the paper describes. Otherwise they come from malloc, and saying so does nothing.
#pragma once

#include "../inputs.h"

#include <parapet/softvn.h>

#ifdef HAND_PLACED
constexpr bool handPlaced = true;
#else
constexpr bool handPlaced = false;
#endif

template <class T> struct Array {
  [[gnu::always_inline]] explicit Array(size_t count) : count(count) {
    data =
        static_cast<T *>(handPlaced ? SoftVN_Malloc(count * sizeof(T), &vn) : std::malloc(count * sizeof(T)));
    if (!data) std::abort();
  }
  Array(const Array &) = delete;
  ~Array() { handPlaced ? SoftVN_Free(data) : std::free(data); }
  T &operator[](size_t index) const { return data[index]; }

  T *data;
  size_t count;
  uint64_t vn = 0;
};

/// A table entry, while it lives.
class Reading {
public:
  template <class T> explicit Reading(const Array<T> &array) : Reading(array.data, array.count, array.vn) {}
  template <class T> Reading(const T *start, size_t count, uint64_t vn) {
    if (handPlaced) SoftVN_SetVN(id_ = entries++, start, count * sizeof(T), vn);
  }
  Reading(const Reading &) = delete;
  ~Reading() {
    if (handPlaced) SoftVN_InvalidateVN(--entries);
  }

protected:
  unsigned id_ = 0;

private:
  static inline unsigned entries = 0;
};

/// One pass in order over all of an array, or over whole lines whose VN the caller keeps.
class Writing : Reading {
public:
  template <class T> explicit Writing(Array<T> &array) : Writing(array.data, array.count, array.vn++) {}
  template <class T> Writing(T *start, size_t count, uint64_t vn) : Reading(start, count, vn) {
    if (handPlaced) SoftVN_Map(slots++, id_);
  }
  ~Writing() {
    if (handPlaced) --slots;
  }

private:
  static inline unsigned slots = 0;
};

/// From -scale to scale.
inline void randomise(Array<float> &array, uint64_t seed, float scale) {
  const Writing pass(array);
  Random random(seed);
  for (size_t i = 0; i < array.count; ++i) array[i] = (float(random.below(2048)) / 1024 - 1) * scale;
}

inline void randomise(Array<int> &array, uint64_t seed, int limit) {
  const Writing pass(array);
  Random random(seed);
  for (size_t i = 0; i < array.count; ++i) array[i] = int(random.below(limit));
}

inline bool near(double got, double wanted) {
  return std::abs(got - wanted) <= 1e-3 * std::max(std::abs(wanted), 1.0);
}

/// Checks 64 elements, spread over an array, against `expected(index)`.
template <class Expected> bool samplesMatch(const Array<float> &array, Expected expected) {
  const Reading all(array);
  bool match = true;
  for (size_t i = 0; i < 64; ++i)
    match &= near(array[i * 2654435761 % array.count], expected(i * 2654435761 % array.count));
  return match;
}
