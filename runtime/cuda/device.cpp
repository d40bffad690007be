// Choosing, configuring, waiting for and resetting devices.
#include "runtime/cuda/module.h"

#include <algorithm>
#include <bit>
#include <cuda_profiler_api.h>

using namespace parapet;
using namespace parapet::cuda;

namespace {

constexpr size_t largestStack = 512 * sim::KiB;
constexpr size_t deepestLaunch = 24;
constexpr size_t largestFetch = 128;

void setFlags(Device &device, unsigned flags) {
  constexpr unsigned known =
      cudaDeviceScheduleMask | cudaDeviceMapHost | cudaDeviceLmemResizeToMax | cudaDeviceSyncMemops;

  require((flags & ~known) == 0 && std::popcount(flags & cudaDeviceScheduleMask) <= 1);
  device.flags = flags | cudaDeviceMapHost;
}

size_t &limitOf(Device &device, cudaLimit limit) {
  const auto found = device.limits.find(limit);
  require(found != device.limits.end(), cudaErrorUnsupportedLimit);
  require(limit != cudaLimitDevRuntimeSyncDepth || Session::current().limits().computeCapability < 90,
          cudaErrorUnsupportedLimit);
  return found->second;
}

void requirePeer(int device, int peer) {
  requireDevice(device);
  requireDevice(peer);
  require(device != peer, cudaErrorInvalidDevice);
}

} // namespace

cudaError_t cudaGetDeviceCount(int *count) {
  return api([&] {
    at(count) = int(state().devices.size());
    requireAnyDevice();
  });
}

cudaError_t cudaSetDevice(int device) {
  return api([&] { thisThread().device = deviceAt(device).index; });
}

cudaError_t cudaGetDevice(int *device) {
  return api([&] {
    requireAnyDevice();
    at(device) = thisThread().device;
  });
}

cudaError_t cudaChooseDevice(int *device, const cudaDeviceProp *wanted) {
  return api([&] {
    requireAnyDevice();
    require(wanted);
    at(device) = 0; // All are alike.
  });
}

cudaError_t cudaInitDevice(int index, unsigned deviceFlags, unsigned flags) {
  return api([&] {
    Device &device = deviceAt(index);
    require((flags & ~cudaInitDeviceFlagsAreValid) == 0);
    if (flags & cudaInitDeviceFlagsAreValid) setFlags(device, deviceFlags);
  });
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return api([&] { setFlags(currentDevice(), flags); });
}

cudaError_t cudaGetDeviceFlags(unsigned *flags) {
  return api([&] { at(flags) = currentDevice().flags; });
}

cudaError_t cudaDeviceSynchronize() {
  return api([] {
    Device &device = currentDevice();
    forbidCapturesOn(device.index);
    driver::drain(device.context);
    device.requireHealthy();
  });
}

cudaError_t cudaDeviceReset() {
  return api([] {
    requireAnyDevice();
    const int index = thisThread().device;

    State &all = state();
    drainAllDevices();

    all.streams.removeAllOn(index);
    all.events.removeAllOn(index);
    all.arrays.removeAllOn(index);
    all.pools.removeAllOn(index);
    all.graphs.removeAllOn(index);
    all.nodes.removeAllOn(index);
    all.executableGraphs.removeAllOn(index);

    std::erase_if(all.textures, [&](const auto &entry) { return entry.second.device == index; });
    std::erase_if(all.buffers, [&](const auto &entry) { return int(entry.second.object->device) == index; });

    all.devices[index].reset();
    for (const auto &other : all.devices)
      if (other) other->peers.erase(index);

    rebindManagedVariables();
    thisThread().lastError = cudaSuccess;
  });
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  return api([&] {
    Device &device = currentDevice();
    size_t &setting = limitOf(device, limit);
    driver::drain(device.context);

    if (limit == cudaLimitMallocHeapSize) {
      require(!device.context.hasHeap());
      require(value <= device.context.freeBytes(), cudaErrorMemoryAllocation);
      device.context.heapBytes = value;
    } else if (limit == cudaLimitStackSize) {
      require(value <= largestStack);
      // Frames here are not the size of a real card's, so a limit that is tuned for one must not bite.
      device.context.stackBytes = std::max<size_t>(device.context.stackBytes, 2 * value);
    } else if (limit == cudaLimitPrintfFifoSize) {
      require(!device.context.hasPrinted());
    } else if (limit == cudaLimitDevRuntimeSyncDepth) {
      require(value <= deepestLaunch);
    } else if (limit == cudaLimitMaxL2FetchGranularity) {
      require(value <= largestFetch);
    } else if (limit == cudaLimitPersistingL2CacheSize) {
      value = 0; // It is clamped to cudaDeviceProp::persistingL2CacheMaxSize.
    }

    setting = value;
  });
}

cudaError_t cudaDeviceGetLimit(size_t *value, cudaLimit limit) {
  return api([&] { at(value) = limitOf(currentDevice(), limit); });
}

// CUDA defines these as preferences, which a device with fixed caches and banks ignores.

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache preference) {
  return api([&] {
    require(unsigned(preference) <= cudaFuncCachePreferEqual);
    currentDevice().cachePreference = preference;
  });
}

cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache *preference) {
  return api([&] { at(preference) = currentDevice().cachePreference; });
}

cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig banks) {
  return api([&] { require(unsigned(banks) <= cudaSharedMemBankSizeEightByte); });
}

cudaError_t cudaDeviceGetSharedMemConfig(cudaSharedMemConfig *banks) {
  return api([&] { at(banks) = cudaSharedMemBankSizeFourByte; });
}

cudaError_t cudaDeviceCanAccessPeer(int *can, int device, int peer) {
  return api([&] {
    requireDevice(device);
    requireDevice(peer);
    at(can) = device != peer;
  });
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
  return api([&] {
    require(flags == 0);
    requirePeer(thisThread().device, peer);
    require(currentDevice().peers.insert(peer).second, cudaErrorPeerAccessAlreadyEnabled);
  });
}

cudaError_t cudaDeviceDisablePeerAccess(int peer) {
  return api([&] {
    requirePeer(thisThread().device, peer);
    Device &device = currentDevice();
    require(device.peers.contains(peer), cudaErrorPeerAccessNotEnabled);

    driver::drain(device.context); // The work that is queued still has access.
    device.peers.erase(peer);
  });
}

cudaError_t cudaDeviceGetP2PAttribute(int *value, cudaDeviceP2PAttr attribute, int device, int peer) {
  return api([&] {
    requirePeer(device, peer);
    require(attribute >= cudaDevP2PAttrPerformanceRank &&
            attribute <= cudaDevP2PAttrOnlyPartialNativeAtomicSupported);
    at(value) = attribute == cudaDevP2PAttrAccessSupported ||
                attribute == cudaDevP2PAttrNativeAtomicSupported ||
                attribute == cudaDevP2PAttrCudaArrayAccessSupported;
  });
}

cudaError_t cudaRuntimeGetVersion(int *version) {
  return api([&] { at(version) = CUDART_VERSION; });
}

cudaError_t cudaDriverGetVersion(int *version) { return cudaRuntimeGetVersion(version); }

// These steer an attached profiler, and do nothing without one.
cudaError_t cudaProfilerStart() { return cudaSuccess; }
cudaError_t cudaProfilerStop() { return cudaSuccess; }
