// Stream-ordered allocation. A pool keeps no memory, so each piece is an object with bounds of its own.
#include "runtime/cuda/memory.h"
#include "runtime/cuda/stream.h"

using namespace parapet;
using namespace parapet::cuda;

namespace {

uint64_t &attributeOf(cudaMemPool_t pool, cudaMemPoolAttr attribute, void (*refusal)(const std::string &)) {
  if (attribute != cudaMemPoolAttrReleaseThreshold)
    refusal("memory pool attribute " + std::to_string(attribute));
  return state().pools[pool].releaseThreshold;
}

Stream &uncapturedStream(cudaStream_t handle) {
  Stream &stream = streamOf(handle);
  if (stream.capturing()) refuse("allocating or freeing memory in a graph");
  return stream;
}

} // namespace

cudaError_t cudaMallocAsync(void **pointer, size_t bytes, cudaStream_t stream) {
  return api([&] {
    require(pointer);
    *pointer = allocateBuffer(deviceAt(uncapturedStream(stream).device), bytes, "cudaMallocAsync");
  });
}

cudaError_t cudaMallocFromPoolAsync(void **pointer, size_t bytes, cudaMemPool_t pool, cudaStream_t stream) {
  return api([&] {
    require(pointer);
    uncapturedStream(stream);
    *pointer = allocateBuffer(deviceAt(state().pools[pool].device), bytes, "cudaMallocFromPoolAsync");
  });
}

cudaError_t cudaFreeAsync(void *pointer, cudaStream_t handle) {
  return api([&] {
    Stream &stream = uncapturedStream(handle);
    if (!pointer) return;
    requireOpen(stream); // Now, while the buffer can still stay.
    const sim::MemoryObject *object = &takeBuffer(pointer, Buffer::Kind::Device);
    const auto release = [&context = deviceAt(int(object->device)).context](const sim::MemoryObject *freed) {
      context.release(*freed);
    };
    submit(stream, driver::Marker{{object, release}});
  });
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *pool, int index) {
  return api([&] {
    Device &device = deviceAt(index);
    if (!device.defaultPool) device.defaultPool = state().pools.add({index});
    at(pool) = device.defaultPool;
  });
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t *pool, int device) {
  return cudaDeviceGetDefaultMemPool(pool, device);
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t *pool, const cudaMemPoolProps *properties) {
  return api([&] {
    require(pool && properties);
    if (properties->handleTypes != cudaMemHandleTypeNone || properties->maxSize != 0 ||
        properties->location.type != cudaMemLocationTypeDevice)
      refuse("a memory pool that is shared, limited in size or on the host");
    *pool = state().pools.add({deviceAt(properties->location.id).index});
  });
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
  return api([&] {
    require(pool != deviceAt(state().pools[pool].device).defaultPool);
    state().pools.remove(pool);
  });
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t) {
  return api([&] { require(state().pools.contains(pool)); });
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void *value) {
  return api([&] { attributeOf(pool, attribute, refuse) = at(static_cast<uint64_t *>(value)); });
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void *value) {
  return api([&] { at(static_cast<uint64_t *>(value)) = attributeOf(pool, attribute, refuseQuery); });
}

/// All devices can reach all memory.
cudaError_t cudaMemPoolSetAccess(cudaMemPool_t pool, const cudaMemAccessDesc *access, size_t count) {
  return api([&] {
    require(state().pools.contains(pool) && (access || count == 0));
    for (size_t i = 0; i < count; ++i) {
      requireDevice(access[i].location.id);
      if (access[i].flags != cudaMemAccessFlagsProtReadWrite) refuse("withdrawing access to a memory pool");
    }
  });
}
