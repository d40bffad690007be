// The allocator behind malloc in kernels.
#pragma once

#include "sim/memory/free_space.h"

#include <cstdint>
#include <deque>
#include <map>

namespace parapet::driver {

/// Best fit over a range of addresses. Its records are kept outside the range, where no kernel can harm them.
class Heap {
public:
  static constexpr uint64_t alignment = 16;
  /// Room before each block. nvcc's `new T[n]` stores the count there, in what is the header of NVIDIA's allocator.
  static constexpr uint64_t headerBytes = alignment;

  /// Up to `heldBytes` of released blocks wait before they are used again, for as long as there is other room.
  Heap(uint64_t base, uint64_t bytes, uint64_t heldBytes = 0);

  /// 0 if no gap is large enough. The block starts at a multiple of `boundary`, which is a power of two.
  uint64_t allocate(uint64_t bytes, uint64_t boundary = alignment);
  /// False if no live block starts here.
  bool release(uint64_t address);

private:
  void reclaimOldest();

  sim::FreeSpace gaps_;
  std::map<uint64_t, uint64_t> blocks_; ///< Their sizes, by address. A block starts with its header.
  std::deque<std::pair<uint64_t, uint64_t>> held_; ///< Addresses and sizes, oldest first.
  uint64_t heldBytes_ = 0;
  uint64_t mostHeldBytes_;
};

} // namespace parapet::driver
