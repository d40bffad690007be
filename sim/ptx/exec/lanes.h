// Building blocks for handlers: loops over all 32 lanes that the compiler turns into vector code.
#pragma once

#include "sim/ptx/exec/warp.h"

#include <array>
#include <cstring>
#include <tuple>

namespace parapet::sim::ptx {

enum class VectorIsa : uint8_t { Baseline, Avx2, Avx512 };
/// The best that this host has, unless the environment variable PARAPET_VECTOR_ISA asks for less.
VectorIsa hostVectorIsa();

#if defined(__x86_64__)
template <Handler Body>
[[gnu::target("arch=x86-64-v3"), gnu::flatten]] void withAvx2(Warp &warp, const Op &op, LaneMask lanes) {
  Body(warp, op, lanes);
}
template <Handler Body>
[[gnu::target("arch=x86-64-v4"), gnu::flatten, clang::min_vector_width(512)]] void
withAvx512(Warp &warp, const Op &op, LaneMask lanes) {
  Body(warp, op, lanes);
}
#endif

/// `Body`, compiled for the host's vector instructions. It and all that it calls must be always_inline.
/// This triples the code, so handlers of rare instructions go without.
template <Handler Body> Handler vectorised() {
#if defined(__x86_64__)
  if (hostVectorIsa() == VectorIsa::Avx512) return withAvx512<Body>;
  if (hostVectorIsa() == VectorIsa::Avx2) return withAvx2<Body>;
#endif
  return Body;
}

#define PARAPET_INLINE [[gnu::always_inline]] inline
#define PARAPET_INLINE_LAMBDA __attribute__((always_inline))

template <class T> PARAPET_INLINE T fromCell(Cell<T> cell) {
  if constexpr (std::is_integral_v<T>)
    return static_cast<T>(cell);
  else if constexpr (sizeof(T) == 2)
    return std::bit_cast<T>(uint16_t(cell));
  else
    return std::bit_cast<T>(cell);
}

/// Narrow integers are extended by their signedness.
template <class T> PARAPET_INLINE Cell<T> toCell(T value) {
  if constexpr (std::is_integral_v<T>)
    return static_cast<Cell<T>>(value);
  else if constexpr (sizeof(T) == 2)
    return std::bit_cast<uint16_t>(value);
  else
    return std::bit_cast<Cell<T>>(value);
}

template <class C> PARAPET_INLINE bool laneIsSet(LaneMask lanes, unsigned lane) {
  return (C{lanes} & (C{1} << lane)) != 0;
}

/// A whole row as one value, which the compiler splits into the host's vector registers.
/// An alias template would lose the alignment, and claim that of the whole vector.
template <class C> struct RowVectorOf {
  // NOLINTNEXTLINE(modernize-use-using)
  typedef C Type __attribute__((ext_vector_type(warpLanes), aligned(alignof(C))));
};
template <class C> using RowVector = RowVectorOf<C>::Type;
template <class C> PARAPET_INLINE RowVector<C> &asVector(C *row) {
  return *reinterpret_cast<RowVector<C> *>(row);
}
template <class C> PARAPET_INLINE const RowVector<C> &asVector(const C *row) {
  return *reinterpret_cast<const RowVector<C> *>(row);
}

/// Sets all of `row`: from `chosen` in the lanes of `choice`, and from `other` in the rest. Rows may coincide.
template <class C> PARAPET_INLINE void blendRows(C *row, const C *chosen, const C *other, LaneMask choice) {
  alignas(64) static constexpr auto laneBits = [] {
    std::array<C, warpLanes> bits;
    for (unsigned lane = 0; lane < warpLanes; ++lane) bits[lane] = C{1} << lane;
    return bits;
  }();
  asVector(row) = (asVector(laneBits.data()) & C{choice}) == 0 ? asVector(other) : asVector(chosen);
}

/// Copies the values of `lanes` into a row, and leaves the other lanes as they are.
template <class C> PARAPET_INLINE void writeRow(C *row, const C *values, LaneMask lanes) {
  if (lanes == allLanes) [[likely]]
    asVector(row) = asVector(values);
  else
    blendRows(row, values, row, lanes);
}

/// Reads an operand lane by lane. A bool is a predicate.
template <class T> struct RowReader {
  PARAPET_INLINE RowReader(const Warp &warp, Operand operand) : row(warp.row<T>(operand)) {}
  PARAPET_INLINE T operator[](unsigned lane) const { return fromCell<T>(row[lane]); }
  const Cell<T> *row;
};
template <> struct RowReader<bool> {
  PARAPET_INLINE RowReader(const Warp &warp, Operand operand) : mask(warp.predicate(operand)) {}
  PARAPET_INLINE bool operator[](unsigned lane) const { return laneIsSet<uint32_t>(mask, lane); }
  LaneMask mask;
};

/// The lanes for which `test(lane)` holds. It is called for all 32.
template <class Test> PARAPET_INLINE LaneMask lanesWhere(Test test) {
  LaneMask result = 0;
  for (unsigned lane = 0; lane < warpLanes; ++lane) result |= test(lane) ? LaneMask{1} << lane : 0;
  return result;
}

/// Sets `destination` to `compute(lane)` in `lanes`. It is called for all 32, so it must take any input.
template <class Compute>
PARAPET_INLINE void computeRow(const Warp &warp, Operand destination, LaneMask lanes, Compute compute) {
  using Result = decltype(compute(0U));
  if constexpr (std::is_same_v<Result, bool>) {
    warp.setPredicate(destination, lanesWhere(compute), lanes);
  } else {
    alignas(64) Cell<Result> values[warpLanes];
    for (unsigned lane = 0; lane < warpLanes; ++lane) values[lane] = toCell(compute(lane));
    writeRow(warp.row<Result>(destination), values, lanes);
  }
}

/// The same for scalar code: `compute` is called for `lanes` only.
template <class Compute>
PARAPET_INLINE void computeLanes(const Warp &warp, Operand destination, LaneMask lanes, Compute compute) {
  using Result = decltype(compute(0U));
  if constexpr (std::is_same_v<Result, bool>) {
    LaneMask result = 0;
    forEachLane(lanes, [&](unsigned lane) { result |= LaneMask{compute(lane)} << lane; });
    warp.setPredicate(destination, result, lanes);
  } else {
    alignas(64) Cell<Result> values[warpLanes] = {};
    forEachLane(lanes, [&](unsigned lane) { values[lane] = toCell(compute(lane)); });
    writeRow(warp.row<Result>(destination), values, lanes);
  }
}

/// Calls `use` with a reader for each of the operands.
template <class... Sources, class Use>
PARAPET_INLINE void withRows(const Warp &warp, const Operand *operands, Use use) {
  [&]<size_t... I>(std::index_sequence<I...>) PARAPET_INLINE_LAMBDA {
    use(RowReader<Sources>(warp, operands[I])...);
  }(std::index_sequence_for<Sources...>());
}

template <auto Scalar, class Result, class... Sources>
PARAPET_INLINE void applyToRows(const Warp &warp, const Op &op, LaneMask lanes, Result (*)(Sources...)) {
  withRows<Sources...>(warp, op.operands + 1, [&](auto... rows) PARAPET_INLINE_LAMBDA {
    computeRow(warp, op.operands[0], lanes,
               [&](unsigned lane) PARAPET_INLINE_LAMBDA { return Scalar(rows[lane]...); });
  });
}

/// The handler that applies a scalar function to each lane: operand 0 = Scalar(operand 1, operand 2, ...).
template <auto Scalar> PARAPET_INLINE void lanewise(Warp &warp, const Op &op, LaneMask lanes) {
  applyToRows<Scalar>(warp, op, lanes, Scalar);
}

} // namespace parapet::sim::ptx
