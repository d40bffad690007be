// The calls that -fparapet=softvn adds to a program, and the one that they need beyond <parapet/softvn.h>.
#pragma once

#include <cstdint>

namespace parapet::abi {

/// Lines of text that say what was placed. The first gives the version.
constexpr char softVnReportSection[] = ".parapet.softvn";
constexpr char softVnReportHeader[] = "parapet-softvn 1\n";

constexpr unsigned softVnTableEntries = 16;
constexpr unsigned softVnSlots = 4;
/// Each slot's mapping takes an entry, and may cut a range that is read in two.
constexpr unsigned softVnReads = softVnTableEntries - 2 * softVnSlots;
/// A smaller buffer stays in the caches, and so in ordinary memory.
constexpr uint64_t smallestPlacedBuffer = uint64_t{64} << 10;

/// Bytes that are about to be accessed.
struct SoftVnRange {
  uint64_t start;
  uint64_t bytes; ///< Or wholeBuffer, for all of the one that `start` points into, or just past.
};
constexpr uint64_t wholeBuffer = ~uint64_t{0};

} // namespace parapet::abi

extern "C" {
void __parapet_softvn_allocated(const void *block, uint64_t bytes) noexcept;
void __parapet_softvn_freeing(const void *block) noexcept;
/// Names all accesses to placed buffers up to the next call. The first `writes` ranges lie in different buffers, and
/// all their lines will be written, in order.
void __parapet_softvn_enter(const parapet::abi::SoftVnRange *ranges, uint32_t writes,
                            uint32_t count) noexcept;

/// Treats a block that has just been allocated as if SoftVN_Malloc had returned it. False if there is no SoftVN.
bool __parapet_softvn_adopt(const void *block, uint64_t bytes, uint64_t *vn) noexcept;
}
