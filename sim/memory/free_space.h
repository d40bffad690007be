// Hands out the addresses of one region of memory.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

namespace parapet::sim {

/// Best fit, at the lowest address among equals. Neighbouring holes merge, so freed memory serves any size.
class FreeSpace {
public:
  FreeSpace(uint64_t start, uint64_t bytes);
  ~FreeSpace();

  /// The start of the hole that take() would use. Nothing if no hole is large enough.
  std::optional<uint64_t> bestFit(uint64_t bytes) const;

  struct Range {
    uint64_t address;
    bool reused; ///< Some of it has been handed out before.
  };
  /// Nothing if no hole is large enough.
  std::optional<Range> take(uint64_t bytes);
  /// Nothing unless all these bytes are free.
  std::optional<Range> takeAt(uint64_t address, uint64_t bytes);
  void giveBack(uint64_t address, uint64_t bytes);

private:
  struct Holes; ///< Hidden, so that those who include this need not parse Boost.

  std::unique_ptr<Holes> holes_;
  uint64_t untouchedFrom_;
};

} // namespace parapet::sim
