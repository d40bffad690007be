// The driver, and its devices.
#include "runtime/cuda/core/properties.h"
#include "runtime/cuda/core/state.h"
#include "runtime/cuda/driver-api/api.h"

#include <cstdio>

using namespace parapet::cuda;

namespace {

[[noreturn]] void stopForPrivateInterface() {
  const parapet::driver::Lock lock;
  Session::current().stopUnsupported(
      "the program holds NVIDIA's static CUDA runtime, or a closed library such as cuBLAS, which needs "
      "NVIDIA's own driver. Build it with parapet-cc or with nvcc -cudart shared, and without such "
      "libraries");
}

} // namespace

// NVIDIA's own libraries start with these, to find entry points that are not public.
CUresult cuGetExportTable(const void **, const CUuuid *) { stopForPrivateInterface(); }
CUresult cuGetProcAddress(const char *, void **, int, cuuint64_t, CUdriverProcAddressQueryResult *) {
  stopForPrivateInterface();
}

CUresult cuInit(unsigned flags) {
  return driverApi([&] {
    require(flags == 0);
    requireAnyDevice();
  });
}

CUresult cuDriverGetVersion(int *version) {
  return driverApi([&] { at(version) = CUDA_VERSION; });
}

CUresult cuDeviceGetCount(int *count) {
  return driverApi([&] {
    at(count) = int(state().devices.size());
    requireAnyDevice();
  });
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  return driverApi([&] {
    requireDevice(ordinal);
    at(device) = ordinal;
  });
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
  return driverApi([&] {
    require(name && length > 0);
    std::snprintf(name, length, "%s", propertiesOf(device).name);
  });
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
  return driverApi([&] { at(uuid) = propertiesOf(device).uuid; });
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
  return driverApi([&] { at(bytes) = propertiesOf(device).totalGlobalMem; });
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  return driverApi([&] { at(value) = attributeOf(device, cudaDeviceAttr(attribute)); });
}

CUresult cuDeviceComputeCapability(int *major, int *minor, CUdevice device) {
  return driverApi([&] {
    at(major) = propertiesOf(device).major;
    at(minor) = propertiesOf(device).minor;
  });
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer) {
  return driverApi([&] {
    requireDevice(device);
    requireDevice(peer);
    at(can) = device != peer;
  });
}
