// Choosing, configuring, waiting for and resetting devices.
#include "runtime/cuda/core/module.h"
#include "runtime/cuda/core/settings.h"
#include "runtime/cuda/runtime-api/api.h"

#include <cuda_profiler_api.h>

using namespace parapet;
using namespace parapet::cuda;

namespace {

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
  return api([&] {
    thisThread().context = primaryContext(device).handle;
    thisThread().defaultDevice = device;
  });
}

cudaError_t cudaGetDevice(int *device) {
  return api([&] {
    requireAnyDevice();
    at(device) = currentDevice();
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
    Context &context = primaryContext(index);
    require((flags & ~cudaInitDeviceFlagsAreValid) == 0);
    if (flags & cudaInitDeviceFlagsAreValid) setFlags(context, deviceFlags);
  });
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return api([&] { setFlags(currentContext(), flags); });
}

cudaError_t cudaGetDeviceFlags(unsigned *flags) {
  return api([&] { at(flags) = currentContext().flags; });
}

cudaError_t cudaDeviceSynchronize() {
  return api([] { synchronise(currentContext()); });
}

cudaError_t cudaDeviceReset() {
  return api([] {
    destroyContext(primaryHandle(currentDevice()));
    thisThread().lastError = cudaSuccess;
  });
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  return api([&] { setLimit(currentContext(), limit, value); });
}

cudaError_t cudaDeviceGetLimit(size_t *value, cudaLimit limit) {
  return api([&] { at(value) = limitOf(currentContext(), limit); });
}

// CUDA defines these as preferences, which a device with fixed caches and banks ignores.

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache preference) {
  return api([&] {
    require(unsigned(preference) <= cudaFuncCachePreferEqual);
    currentContext().cachePreference = preference;
  });
}

cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache *preference) {
  return api([&] { at(preference) = currentContext().cachePreference; });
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
    requirePeer(currentDevice(), peer);
    enablePeerAccess(currentContext(), primaryHandle(peer));
  });
}

cudaError_t cudaDeviceDisablePeerAccess(int peer) {
  return api([&] {
    requirePeer(currentDevice(), peer);
    disablePeerAccess(currentContext(), primaryHandle(peer));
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
