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
    if (handPlaced)
      data = static_cast<T *>(SoftVN_Malloc(count * sizeof(T), &vn));
    else
      data = static_cast<T *>(std::malloc(count * sizeof(T)));
    if (!data) std::abort();
  }

  Array(const Array &) = delete;

  ~Array() {
    if (handPlaced)
      SoftVN_Free(data);
    else
      std::free(data);
  }

  T &operator[](size_t index) const { return data[index]; }

  T *data;
  size_t count;
  uint64_t vn = 0; ///< The version number (VN) of its lines. Each pass that writes them adds one.
};

/// Allows an array to be read: for as long as it lives, it holds an entry of SoftVN's table that gives the array's VN.
class Reading {
public:
  template <class T> explicit Reading(const Array<T> &array) : Reading(array.data, array.count, array.vn) {}
  template <class T> Reading(const T *start, size_t count, uint64_t vn) {
    if (handPlaced) {
      id_ = entries++;
      SoftVN_SetVN(id_, start, count * sizeof(T), vn);
    }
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

/// Allows one pass of writes, in order, over all of an array, or over whole lines whose VN the caller keeps.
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

/// Fills an array with numbers from -scale to scale.
inline void randomise(Array<float> &array, uint64_t seed, float scale) {
  const Writing pass(array);
  Random random(seed);
  for (size_t i = 0; i < array.count; ++i) array[i] = (float(random.below(2048)) / 1024 - 1) * scale;
}

/// Fills an array with numbers from 0 to `limit` - 1.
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
  for (size_t i = 0; i < 64; ++i) {
    const size_t index = i * 2654435761 % array.count;
    match &= near(array[index], expected(index));
  }
  return match;
}
