// Allocations, copies and fills.
#include "runtime/cuda/core/memory.h"
#include "runtime/cuda/core/copy.h"
#include "runtime/cuda/driver-api/api.h"

#include <span>

using namespace parapet;
using namespace parapet::cuda;

namespace {

void *pointer(CUdeviceptr address) { return reinterpret_cast<void *>(address); }

CUresult allocateAs(CUdeviceptr *address, size_t bytes, const char *origin, sim::Placement placement) {
  return driverApi([&] {
    require(address && bytes != 0);
    forbidUnsafeCall();
    *address = addressOf(allocateBuffer(currentContext(), bytes, origin, placement)).value;
  });
}

CUresult copyBytes(const void *to, const void *from, size_t bytes, cudaMemcpyKind kind, Order order) {
  return driverApi([&] { copy({to}, {from}, {bytes}, kind, order); });
}

template <class Value> CUresult set(CUdeviceptr to, Value value, size_t count, Order order) {
  return driverApi([&] {
    require(to % sizeof value == 0);
    const auto pattern = std::as_bytes(std::span(&value, 1));
    fill({pointer(to)}, {product({count, sizeof value}, cudaErrorInvalidValue)},
         {pattern.begin(), pattern.end()}, order);
  });
}

} // namespace

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
  return allocateAs(address, bytes, "cuMemAlloc", sim::Placement::Device);
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t bytes, unsigned flags) {
  if (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST) return CUDA_ERROR_INVALID_VALUE;
  return allocateAs(address, bytes, "cuMemAllocManaged", sim::Placement::Managed);
}

CUresult cuMemFree(CUdeviceptr address) {
  return driverApi([&] {
    currentContext();
    if (address != 0) freeBuffer(pointer(address), Buffer::Kind::Device);
  });
}

CUresult cuMemAllocHost(void **memory, size_t bytes) {
  return driverApi([&] {
    require(memory);
    *memory = allocatePinned(bytes, "cuMemAllocHost", 0);
  });
}

CUresult cuMemHostAlloc(void **memory, size_t bytes, unsigned flags) {
  return driverApi([&] {
    require(memory);
    *memory = allocatePinned(bytes, "cuMemHostAlloc", flags);
  });
}

CUresult cuMemFreeHost(void *memory) {
  return driverApi([&] {
    if (memory) freeBuffer(memory, Buffer::Kind::Pinned);
  });
}

CUresult cuMemGetInfo(size_t *free, size_t *total) {
  return driverApi([&] {
    const Context &context = currentContext();
    if (free) *free = context.core.freeBytes();
    if (total) *total = Session::current().limits().memoryBytes;
  });
}

CUresult cuMemGetAddressRange(CUdeviceptr *base, size_t *bytes, CUdeviceptr address) {
  return driverApi([&] {
    const std::optional<Target> target = targetOf(pointer(address));
    require(target.has_value(), cudaErrorSymbolNotFound);
    if (base) *base = target->object->base.value;
    if (bytes) *bytes = target->object->size;
  });
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return copyBytes(pointer(to), pointer(from), bytes, cudaMemcpyDefault, blocking);
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return copyBytes(pointer(to), pointer(from), bytes, cudaMemcpyDefault, stream);
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t bytes) {
  return copyBytes(pointer(to), from, bytes, cudaMemcpyHostToDevice, blocking);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
  return copyBytes(pointer(to), from, bytes, cudaMemcpyHostToDevice, stream);
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes) {
  return copyBytes(to, pointer(from), bytes, cudaMemcpyDeviceToHost, blocking);
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return copyBytes(to, pointer(from), bytes, cudaMemcpyDeviceToHost, stream);
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return copyBytes(pointer(to), pointer(from), bytes, cudaMemcpyDeviceToDevice, blocking);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return copyBytes(pointer(to), pointer(from), bytes, cudaMemcpyDeviceToDevice, stream);
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t count) {
  return set(to, value, count, blocking);
}
CUresult cuMemsetD16(CUdeviceptr to, unsigned short value, size_t count) {
  return set(to, value, count, blocking);
}
CUresult cuMemsetD32(CUdeviceptr to, unsigned value, size_t count) { return set(to, value, count, blocking); }

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
  return set(to, value, count, stream);
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
  return set(to, value, count, stream);
}
