// Device, pinned, registered and managed memory.
#include "runtime/cuda/memory.h"

#include "driver-shim/host_memory.h"
#include "runtime/cuda/stream.h"

#include <algorithm>

namespace parapet::cuda {
namespace {

constexpr uint64_t pitchAlignment = 512;

/// The buffer with the highest start at or below the pointer, if the pointer lies in it.
const std::pair<const void *const, Buffer> *bufferHolding(const void *pointer) {
  const auto next = state().buffers.upper_bound(pointer);
  if (next == state().buffers.begin()) return nullptr;

  const auto &entry = *std::prev(next);
  return addressOf(pointer) - addressOf(entry.first) < entry.second.object->size ? &entry : nullptr;
}

void *allocatePitched(size_t &pitch, cudaExtent extent, const char *origin) {
  forbidUnsafeCall();
  pitch = sim::alignUp(extent.width, pitchAlignment);
  require(pitch >= extent.width, cudaErrorMemoryAllocation);
  return allocateBuffer(currentDevice(), product({pitch, extent.height, extent.depth}), origin);
}

void freeBuffer(void *pointer, Buffer::Kind kind) {
  forbidUnsafeCall();
  releaseWhenIdle(takeBuffer(pointer, kind));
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

uint64_t product(std::initializer_list<uint64_t> sizes, cudaError_t error) {
  uint64_t result = 1;
  for (const uint64_t size : sizes) require(!__builtin_mul_overflow(result, size, &result), error);
  return result;
}

const sim::MemoryObject &allocate(Device &device, uint64_t bytes, const char *origin,
                                  sim::Placement placement) {
  const sim::MemoryObject *object = device.context.allocate(bytes, origin, placement);
  if (!object) {
    drainAllDevices(); // A cudaFreeAsync may be queued.
    object = device.context.allocate(bytes, origin, placement);
  }

  if (!object) device.context.warnOfFullMemory(bytes, origin);
  require(object, cudaErrorMemoryAllocation);
  return *object;
}

void *allocateBuffer(Device &device, uint64_t bytes, const char *origin, sim::Placement placement,
                     unsigned flags) {
  if (bytes == 0) return nullptr;

  const sim::MemoryObject &object = allocate(device, bytes, origin, placement);
  const auto kind = placement == sim::Placement::Host ? Buffer::Kind::Pinned : Buffer::Kind::Device;
  state().buffers[pointerTo(object.base)] = {kind, &object, flags};
  return pointerTo(object.base);
}

const sim::MemoryObject &takeBuffer(void *pointer, Buffer::Kind kind) {
  const auto found = state().buffers.find(pointer);
  if (found != state().buffers.end() && found->second.kind == kind)
    return *state().buffers.extract(found).mapped().object;

  require(kind != Buffer::Kind::Registered, cudaErrorHostMemoryNotRegistered);
  drainAllDevices(); // An earlier cudaFreeAsync may still be queued.
  Session::current().requested({driver::HostRequest::Kind::BadFree, addressOf(pointer)});
  throw Failure{cudaErrorInvalidValue};
}

void releaseWhenIdle(const sim::MemoryObject &object) {
  drainAllDevices();
  deviceAt(int(object.device)).context.release(object);
  currentDevice(); // Fails if any of that work has faulted.
}

std::optional<Target> targetOf(const void *pointer) {
  if (const auto *object = Session::current().memory().find(addressOf(pointer)))
    return Target{object, addressOf(pointer)};

  const auto *registered = bufferHolding(pointer);
  if (!registered) return std::nullopt;
  const sim::MemoryObject *object = registered->second.object;
  return Target{object, object->base + (addressOf(pointer) - addressOf(registered->first))};
}

Target requireRange(const void *pointer, uint64_t bytes) {
  const std::optional<Target> target = targetOf(pointer);
  require(target && target->object->holds(target->address, bytes));
  return *target;
}

} // namespace parapet::cuda

using namespace parapet;
using namespace parapet::cuda;

cudaError_t cudaMalloc(void **pointer, size_t bytes) {
  return api([&] {
    at(pointer) = nullptr;
    forbidUnsafeCall();
    *pointer = allocateBuffer(currentDevice(), bytes, "cudaMalloc");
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
    *pointer = allocateBuffer(currentDevice(), bytes, "cudaMallocManaged", sim::Placement::Managed);
  });
}

cudaError_t cudaFree(void *pointer) {
  return api([&] {
    currentDevice();
    if (pointer) freeBuffer(pointer, Buffer::Kind::Device);
  });
}

cudaError_t cudaMallocHost(void **pointer, size_t bytes) {
  return api([&] {
    require(pointer);
    forbidUnsafeCall();
    *pointer = allocateBuffer(currentDevice(), bytes, "cudaMallocHost", sim::Placement::Host);
  });
}

cudaError_t cudaHostAlloc(void **pointer, size_t bytes, unsigned flags) {
  return api([&] {
    require(pointer &&
            (flags & ~(cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined)) == 0);
    forbidUnsafeCall();
    *pointer = allocateBuffer(currentDevice(), bytes, "cudaHostAlloc", sim::Placement::Host, flags);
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

    const sim::MemoryObject *object = currentDevice().context.adopt(pointer, bytes, "cudaHostRegister");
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
    const Device &device = currentDevice();
    if (free) *free = device.context.freeBytes();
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
    if (deviceAt(thisThread().device).mayReach(*target->object))
      attributes->devicePointer = pointerTo(target->address);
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
