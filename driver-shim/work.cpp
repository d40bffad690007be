#include "driver-shim/work.h"

#include "driver-shim/session.h"
#include "sim/system/system.h"

#include <algorithm>
#include <cstring>

namespace parapet::driver {
namespace {

std::byte *firstByte(const Region &region, const Extent &extent) {
  if (!region.device) return reinterpret_cast<std::byte *>(region.address);
  return Session::current().memory().host({region.address}, region.span(extent));
}

void fillRow(std::byte *row, uint64_t bytes, const std::vector<std::byte> &pattern) {
  if (pattern.size() == 1) {
    std::memset(row, int(pattern[0]), bytes);
    return;
  }

  // Each copy doubles what has been filled.
  uint64_t filled = std::min(bytes, pattern.size());
  std::memcpy(row, pattern.data(), filled);
  for (; filled < bytes; filled *= 2) std::memcpy(row + filled, row, std::min(filled, bytes - filled));
}

/// Tells the session of each run of a device's bytes that has been read or written.
void announce(const Region &to, const Region &from, const Extent &extent) {
  if (!to.device && !from.device) return;

  const auto isDense = [&](const Region &region) {
    return !region.device || region.span(extent) == extent.bytes();
  };
  const bool dense = isDense(to) && isDense(from);
  const uint64_t bytes = dense ? extent.bytes() : extent.rowBytes;
  const uint64_t runs = dense ? 1 : extent.rows * extent.slices;

  for (uint64_t row = 0; row < runs; ++row) {
    const sim::VirtualAddress source{from.device ? from.address + from.rowOffset(extent, row) : 0};
    const sim::VirtualAddress target{to.address + to.rowOffset(extent, row)};
    Session &session = Session::current();
    if (from.device) session.read(source, bytes);
    if (to.device) session.written(target, bytes, source);

    if (!to.device) session.downloaded(source, bytes);
    if (!from.device && from.address != 0) session.uploaded(target, bytes);
  }
}

} // namespace

uint64_t Region::span(const Extent &extent) const {
  if (extent.rowBytes == 0 || extent.rows == 0 || extent.slices == 0) return 0;

  uint64_t rows, slices, total;
  const bool overflows = __builtin_mul_overflow(extent.rows - 1, rowPitch, &rows) ||
                         __builtin_mul_overflow(extent.slices - 1, slicePitch, &slices) ||
                         __builtin_add_overflow(rows, slices, &total) ||
                         __builtin_add_overflow(total, extent.rowBytes, &total);
  return overflows ? UINT64_MAX : total;
}

bool perform(const Copy &copy) {
  const Extent &extent = copy.extent;
  if (extent.bytes() == 0) return true;
  std::byte *to = firstByte(copy.to, extent);
  const std::byte *from = firstByte(copy.from, extent);
  if (!to || !from) return false;

  sim::ptx::PointerShadow &shadow = Session::current().system().shadow;
  for (uint64_t row = 0; row < extent.rows * extent.slices; ++row) {
    const uint64_t toOffset = copy.to.rowOffset(extent, row);
    const uint64_t fromOffset = copy.from.rowOffset(extent, row);
    std::memmove(to + toOffset, from + fromOffset, extent.rowBytes);
    shadow.copied(copy.to.address + toOffset, copy.from.address + fromOffset, extent.rowBytes);
  }
  announce(copy.to, copy.from, extent);
  return true;
}

bool perform(const Fill &fill) {
  const Extent &extent = fill.extent;
  if (extent.bytes() == 0) return true;
  std::byte *to = firstByte(fill.to, extent);
  if (!to || fill.pattern.empty()) return false;

  sim::ptx::PointerShadow &shadow = Session::current().system().shadow;
  for (uint64_t row = 0; row < extent.rows * extent.slices; ++row) {
    const uint64_t offset = fill.to.rowOffset(extent, row);
    fillRow(to + offset, extent.rowBytes, fill.pattern);
    shadow.erase(fill.to.address + offset, extent.rowBytes);
  }
  announce(fill.to, {}, extent);
  return true;
}

} // namespace parapet::driver
