// Device, pinned, registered and managed memory.
#include "runtime/cuda/core/memory.h"
#include "driver-shim/host_memory.h"
#include "runtime/cuda/core/stream.h"
#include "runtime/cuda/runtime-api/api.h"

using namespace parapet;
using namespace parapet::cuda;

namespace {

constexpr uint64_t pitchAlignment = 512;

void *allocatePitched(size_t &pitch, cudaExtent extent, const char *origin) {
  forbidUnsafeCall();
  pitch = sim::alignUp(extent.width, pitchAlignment);
  require(pitch >= extent.width, cudaErrorMemoryAllocation);
  return allocateBuffer(currentContext(), product({pitch, extent.height, extent.depth}), origin);
}

sim::VirtualAddress requireManaged(const void *pointer, size_t bytes) {
  const Target target = requireRange(pointer, bytes);
  require(target.object->placement == sim::Placement::Managed);
  return target.address;
}

cudaMemoryType memoryTypeOf(sim::Placement placement) {
  if (placement == sim::Placement::Device) return cudaMemoryTypeDevice;
  if (placement == sim::Placement::Host) return cudaMemoryTypeHost;
  return cudaMemoryTypeManaged;
}

/// Nothing for the CPU.
std::optional<unsigned> deviceOf(cudaMemLocation location) {
  require(location.type >= cudaMemLocationTypeDevice && location.type <= cudaMemLocationTypeHostNumaCurrent);
  require(location.type != cudaMemLocationTypeHostNuma || location.id == 0); // The host has one node.
  if (location.type != cudaMemLocationTypeDevice) return std::nullopt;
  requireDevice(location.id);
  return location.id;
}

} // namespace

cudaError_t cudaMalloc(void **pointer, size_t bytes) {
  return api([&] {
    at(pointer) = nullptr;
    forbidUnsafeCall();
    *pointer = allocateBuffer(currentContext(), bytes, "cudaMalloc");
  });
}

cudaError_t cudaMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height) {
  return api([&] {
    require(pointer);
    *pointer = allocatePitched(at(pitch), {width, height, 1}, "cudaMallocPitch");
  });
}

cudaError_t cudaMalloc3D(cudaPitchedPtr *pitched, cudaExtent extent) {
  return api([&] {
    at(pitched) = {.xsize = extent.width, .ysize = extent.height};
    pitched->ptr = allocatePitched(pitched->pitch, extent, "cudaMalloc3D");
  });
}

cudaError_t cudaMallocManaged(void **pointer, size_t bytes, unsigned flags) {
  return api([&] {
    require(pointer && bytes != 0 && (flags == cudaMemAttachGlobal || flags == cudaMemAttachHost));
    forbidUnsafeCall();
    *pointer = allocateBuffer(currentContext(), bytes, "cudaMallocManaged", sim::Placement::Managed);
  });
}

cudaError_t cudaFree(void *pointer) {
  return api([&] {
    currentContext();
    if (pointer) freeBuffer(pointer, Buffer::Kind::Device);
  });
}

cudaError_t cudaMallocHost(void **pointer, size_t bytes) {
  return api([&] {
    require(pointer);
    *pointer = allocatePinned(bytes, "cudaMallocHost", cudaHostAllocDefault);
  });
}

cudaError_t cudaHostAlloc(void **pointer, size_t bytes, unsigned flags) {
  return api([&] {
    require(pointer);
    *pointer = allocatePinned(bytes, "cudaHostAlloc", flags);
  });
}

cudaError_t cudaFreeHost(void *pointer) {
  return api([&] {
    if (pointer) freeBuffer(pointer, Buffer::Kind::Pinned);
  });
}

cudaError_t cudaHostRegister(void *pointer, size_t bytes, unsigned flags) {
  return api([&] {
    if (flags & cudaHostRegisterIoMemory) refuse("cudaHostRegisterIoMemory");
    if (flags & cudaHostRegisterReadOnly) refuse("cudaHostRegisterReadOnly");

    require(pointer && bytes != 0 && (flags & ~(cudaHostRegisterPortable | cudaHostRegisterMapped)) == 0);
    require(!sim::AddressSpace::covers(addressOf(pointer).value));

    auto &buffers = state().buffers;
    const auto next = buffers.lower_bound(pointer);
    require(!bufferHolding(pointer) &&
                (next == buffers.end() || addressOf(next->first) - addressOf(pointer) >= bytes),
            cudaErrorHostMemoryAlreadyRegistered);

    require(driver::isWritable(pointer, bytes));
    forbidUnsafeCall();

    const sim::MemoryObject *object = currentContext().core.adopt(pointer, bytes, "cudaHostRegister");
    require(object, cudaErrorMemoryAllocation);
    buffers[pointer] = {Buffer::Kind::Registered, object, flags};
  });
}

cudaError_t cudaHostUnregister(void *pointer) {
  return api([&] {
    require(pointer);
    freeBuffer(pointer, Buffer::Kind::Registered);
  });
}

cudaError_t cudaHostGetDevicePointer(void **devicePointer, void *hostPointer, unsigned flags) {
  return api([&] {
    const Target target = requireRange(hostPointer, 1);
    require(flags == 0 && target.object->placement != sim::Placement::Device);
    at(devicePointer) = pointerTo(target.address);
  });
}

cudaError_t cudaHostGetFlags(unsigned *flags, void *pointer) {
  return api([&] {
    const auto *buffer = bufferHolding(pointer);
    require(buffer && buffer->second.kind != Buffer::Kind::Device);
    at(flags) = buffer->second.flags | cudaHostAllocMapped;
  });
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total) {
  return api([&] {
    const Context &context = currentContext();
    if (free) *free = context.core.freeBytes();
    if (total) *total = Session::current().limits().memoryBytes;
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *pointer) {
  return api([&] {
    at(attributes) = {.type = cudaMemoryTypeUnregistered, .device = cudaInvalidDeviceId};
    const std::optional<Target> target = targetOf(pointer);
    if (!target) return;

    const sim::Placement placement = target->object->placement;
    attributes->type = memoryTypeOf(placement);

    attributes->device = int(target->object->device);
    if (boundContext().mayReach(*target->object)) attributes->devicePointer = pointerTo(target->address);
    if (placement != sim::Placement::Device) attributes->hostPointer = const_cast<void *>(pointer);
  });
}

cudaError_t cudaMemPrefetchAsync(const void *pointer, size_t bytes, cudaMemLocation location, unsigned flags,
                                 cudaStream_t stream) {
  return api([&] {
    Stream &queue = streamOf(stream);
    require(flags == 0);

    const std::optional<unsigned> device = deviceOf(location);
    const sim::VirtualAddress start = requireManaged(pointer, bytes);
    if (bytes != 0) submit(queue, driver::Prefetch{start, bytes, device});
  });
}

cudaError_t cudaMemAdvise(const void *pointer, size_t bytes, cudaMemoryAdvise advice,
                          cudaMemLocation location) {
  return api([&] {
    // Each kind is a pair of values, to set and to unset, in the order of sim::Advice.
    require(advice >= cudaMemAdviseSetReadMostly && advice <= cudaMemAdviseUnsetAccessedBy);
    const unsigned code = advice - cudaMemAdviseSetReadMostly;
    const auto kind = sim::Advice::Kind(code / 2);

    const bool needsLocation =
        kind != sim::Advice::ReadMostly && advice != cudaMemAdviseUnsetPreferredLocation;
    require(advice < cudaMemAdviseSetAccessedBy || location.type <= cudaMemLocationTypeHost);

    const std::optional<unsigned> device = needsLocation ? deviceOf(location) : std::nullopt;
    Session::current().advise(requireManaged(pointer, bytes), bytes, {kind, code % 2 == 0, device});
  });
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void *pointer, size_t bytes, unsigned flags) {
  return api([&] {
    const bool isLegacy = streamOf(stream).legacy;
    require(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost ||
            (flags == cudaMemAttachSingle && !isLegacy));
    requireManaged(pointer, bytes);
    require(bytes == 0 || bytes == targetOf(pointer).value().object->size);
  });
}
