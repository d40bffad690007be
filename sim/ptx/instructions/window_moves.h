// Loads and stores that native code makes through a window, with none of the interpreter's describing and judging.
#pragma once

#include "sim/ptx/exec/block.h"
#include "sim/ptx/exec/lanes.h"
#include "sim/ptx/exec/native/context.h"

namespace parapet::sim::ptx::native {

template <class T, AccessKind Kind, bool IsShared> class WindowMove {
public:
  PARAPET_INLINE static bool run(Window &window, Warp &warp, LaneMask lanes) {
    if (lanes == 0) return true;

    const Op &op = *window.op;
    if (window.checksIdentity) {
      const Identity *identities = warp.row<Identity>(op.operands[1]);
      const Identity wanted = window.identity;
      if (lanes & lanesWhere([&](unsigned lane) PARAPET_INLINE_LAMBDA { return identities[lane] != wanted; }))
        return false;
    }

    const uintptr_t host = window.host + (IsShared ? uintptr_t(warp.block().shared().data()) : 0);
    const uint64_t *addresses = warp.row<uint64_t>(op.operands[0]);
    const bool isMoved = lanes == allLanes ? moveWhole(window, warp, addresses, host)
                                           : moveLanes(window, warp, addresses, host, lanes);
    window.uses += isMoved;
    return isMoved;
  }

private:
  static constexpr bool loads = Kind == AccessKind::Load;
  static constexpr size_t prefetchDistance = 256;
  /// A block is often 16 threads wide, so each half of a warp has a shape of its own.
  static constexpr unsigned halfLanes = warpLanes / 2;
  // NOLINTBEGIN(modernize-use-using)
  typedef uint64_t Half __attribute__((ext_vector_type(halfLanes), aligned(8)));
  typedef Cell<T> HalfCells __attribute__((ext_vector_type(halfLanes), aligned(4)));
  typedef T HalfValues __attribute__((ext_vector_type(halfLanes), aligned(1)));
  // NOLINTEND(modernize-use-using)

  PARAPET_INLINE static bool isZero(const Half &values) {
    using Flags = bool __attribute__((ext_vector_type(halfLanes)));
    return std::bit_cast<uint16_t>(__builtin_convertvector(values, Flags)) == 0;
  }

  PARAPET_INLINE static bool fits(const Window &window, uint64_t distance) {
    return distance <= window.last && (distance & (window.bytes - 1)) == 0;
  }

  PARAPET_INLINE static void moveOne(Cell<T> &cell, uintptr_t place) {
    T value = T(cell);
    if constexpr (loads) {
      std::memcpy(&value, reinterpret_cast<const void *>(place), sizeof value);
      cell = toCell(value);
    } else {
      std::memcpy(reinterpret_cast<void *>(place), &value, sizeof value);
    }
  }

  /// A stride of 0 is for loads only. The cells are written as wide as native code will read them.
  template <size_t Stride> PARAPET_INLINE static void moveHalf(Cell<T> *cells, uintptr_t place) {
    auto &half = *reinterpret_cast<HalfCells *>(cells);
    if constexpr (!loads) {
      *reinterpret_cast<HalfValues *>(place) = __builtin_convertvector(half, HalfValues);
    } else if constexpr (Stride == 0) {
      Cell<T> cell = 0;
      moveOne(cell, place);
      half = cell;
    } else {
      half = __builtin_convertvector(*reinterpret_cast<const HalfValues *>(place), HalfCells);
    }
  }

  /// The distance from one lane's address to the next, if that is 0 or one element. Otherwise something else.
  PARAPET_INLINE static uint64_t strideOf(const Window &window, const uint64_t *addresses) {
    constexpr Half numbers{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const Half distances = *reinterpret_cast<const Half *>(addresses) - addresses[0];
    const uint64_t first = addresses[0] + window.bias, span = addresses[halfLanes - 1] - addresses[0];
    if (!fits(window, first)) return ~uint64_t{0};

    if (loads && span == 0 && isZero(distances)) return 0;
    const bool isDense = span == (halfLanes - 1) * sizeof(T) && window.bytes == sizeof(T) &&
                         first + span <= window.last && isZero(distances ^ numbers * sizeof(T));
    return isDense ? sizeof(T) : ~uint64_t{0};
  }

  PARAPET_INLINE static bool moveWhole(const Window &window, const Warp &warp, const uint64_t *addresses,
                                       uintptr_t host) {
    const uint64_t strides[] = {strideOf(window, addresses), strideOf(window, addresses + halfLanes)};
    if ((strides[0] | strides[1]) > sizeof(T)) return moveLanes(window, warp, addresses, host, allLanes);

    // A load may overwrite the row of its addresses.
    const uintptr_t places[] = {host + addresses[0] + window.bias, host + addresses[halfLanes] + window.bias};
    if constexpr (!IsShared) {
      // The next blocks mostly go on along the same rows, but too many rows are under way for the host to notice.
      __builtin_prefetch(reinterpret_cast<const void *>(places[0] + prefetchDistance));
      __builtin_prefetch(reinterpret_cast<const void *>(places[1] + prefetchDistance));
    }

    const Op &op = *window.op;
#pragma clang loop unroll(disable)
    for (unsigned element = 0; firstElement + element < op.operandCount; ++element) {
      Cell<T> *row = warp.row<T>(op.operands[firstElement + element]);
#pragma unroll
      for (unsigned half = 0; half < 2; ++half) {
        if (strides[half] == 0)
          moveHalf<0>(row + size_t{half} * halfLanes, places[half] + element * sizeof(T));
        else
          moveHalf<sizeof(T)>(row + size_t{half} * halfLanes, places[half]);
      }
    }
    return true;
  }

  PARAPET_INLINE static bool moveLanes(const Window &window, const Warp &warp, const uint64_t *addresses,
                                       uintptr_t host, LaneMask lanes) {
    alignas(64) uint64_t distances[warpLanes];
    asVector(distances) = asVector(addresses) + window.bias;
    if (lanes != allLanes) {
      alignas(64) static constexpr uint64_t zeros[warpLanes] = {};
      blendRows(distances, distances, zeros, lanes);
    }

    // No window reaches the top bit, so one or the other sets it for a distance that is too great.
    const RowVector<uint64_t> room = window.last - asVector(distances);
    constexpr uint64_t topBit = uint64_t{1} << 63;
    const uint64_t faultyBits = topBit | (window.bytes - 1);
    if (__builtin_reduce_or((asVector(distances) & faultyBits) | (room & topBit)) != 0) return false;

    const Op &op = *window.op;
#pragma clang loop unroll(disable)
    for (unsigned operand = firstElement; operand < op.operandCount; ++operand, host += sizeof(T)) {
      Cell<T> *row = warp.row<T>(op.operands[operand]);
      if (lanes != allLanes) {
        forEachLane(lanes,
                    [&](unsigned lane) PARAPET_INLINE_LAMBDA { moveOne(row[lane], host + distances[lane]); });
        continue;
      }
#pragma clang loop vectorize(disable) unroll(full)
      for (unsigned lane = 0; lane < warpLanes; ++lane) moveOne(row[lane], host + distances[lane]);
    }
    return true;
  }
};

template <Mover Body>
[[gnu::target("arch=x86-64-v3"), gnu::flatten]] bool moveWithAvx2(Window &window, Warp &warp,
                                                                  LaneMask lanes) {
  return Body(window, warp, lanes);
}
template <Mover Body>
[[gnu::target("arch=x86-64-v4"), gnu::flatten, clang::min_vector_width(512)]] bool
moveWithAvx512(Window &window, Warp &warp, LaneMask lanes) {
  return Body(window, warp, lanes);
}

template <class T, AccessKind Kind, bool IsShared> Mover windowMover() {
  constexpr Mover body = WindowMove<T, Kind, IsShared>::run;
  return hostVectorIsa() == VectorIsa::Avx512 ? moveWithAvx512<body> : moveWithAvx2<body>;
}

} // namespace parapet::sim::ptx::native
