// printf, malloc and free for running kernels.
#pragma once

#include "driver-shim/heap.h"
#include "sim/ptx/exec/launch.h"

#include <atomic>

namespace parapet::driver {

class Services final : public sim::ptx::DeviceServices {
public:
  int print(uint64_t format, uint64_t arguments, const sim::ptx::MemoryReader &read) override;
  /// With a byte to spare, so that one block's end is never the next one's start.
  uint64_t allocate(uint64_t bytes, uint64_t alignment) override {
    return heap_ ? heap_->allocate(std::max(bytes, bytes + 1), alignment) : 0;
  }
  bool release(uint64_t address) override { return address == 0 || (heap_ && heap_->release(address)); }

  bool hasPrinted() const { return hasPrinted_; }
  bool hasHeap() const { return heap_.has_value(); }
  sim::ObjectId heapObject() const { return heapObject_; }
  /// With `delaysReuse`, a stale pointer is less likely to point into a new block.
  void useAsHeap(const sim::MemoryObject &object, bool delaysReuse) {
    heap_.emplace(object.base.value, object.size, delaysReuse ? object.size / 8 : 0);
    heapObject_ = object.id;
  }

private:
  std::optional<Heap> heap_;
  sim::ObjectId heapObject_ = 0;
  std::atomic<bool> hasPrinted_ = false;
};

} // namespace parapet::driver
