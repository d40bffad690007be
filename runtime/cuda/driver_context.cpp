// The driver API's devices, contexts, streams and events.
#include "runtime/cuda/driver_api.h"
#include "runtime/cuda/properties.h"
#include "runtime/cuda/state.h"

#include <cstdio>

using namespace parapet::cuda;

namespace {

constexpr uintptr_t firstContext = 0x100;

CUcontext contextOf(int device) {
  requireDevice(device);
  return reinterpret_cast<CUcontext>(firstContext + device);
}

int deviceOf(CUcontext context) {
  const uintptr_t index = reinterpret_cast<uintptr_t>(context) - firstContext;
  require(index < state().devices.size(), cudaErrorDeviceUninitialized);
  return int(index);
}

/// The devices that were current before each of this thread's pushes.
thread_local std::vector<int> contextStack;

void push(int device) {
  contextStack.push_back(thisThread().device);
  thisThread().device = device;
}

void pop() {
  if (contextStack.empty()) return;
  thisThread().device = contextStack.back();
  contextStack.pop_back();
}

[[noreturn]] void stopForPrivateInterface() {
  const parapet::driver::Lock lock;
  Session::current().stopUnsupported(
      "the program holds NVIDIA's static CUDA runtime, or a closed library such as cuBLAS, which needs "
      "NVIDIA's "
      "own driver. Build it with parapet-cc or with nvcc -cudart shared, and without such libraries");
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

CUresult cuDriverGetVersion(int *version) { return viaRuntime<cudaDriverGetVersion>(version); }
CUresult cuDeviceGetCount(int *count) { return viaRuntime<cudaGetDeviceCount>(count); }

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
  return viaRuntime<cudaDeviceGetAttribute>(value, cudaDeviceAttr(attribute), device);
}

CUresult cuDeviceComputeCapability(int *major, int *minor, CUdevice device) {
  return driverApi([&] {
    at(major) = propertiesOf(device).major;
    at(minor) = propertiesOf(device).minor;
  });
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer) {
  return viaRuntime<cudaDeviceCanAccessPeer>(can, device, peer);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  return driverApi([&] { at(context) = contextOf(device); });
}

/// The runtime holds the primary context too, so it stays.
CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return driverApi([&] { requireDevice(device); });
}

CUresult cuCtxCreate(CUcontext *context, CUctxCreateParams *parameters, unsigned, CUdevice device) {
  return driverApi([&] {
    if (parameters && (parameters->numExecAffinityParams != 0 || parameters->cigParams))
      refuse("cuCtxCreate with execution affinity or graphics parameters");
    at(context) = contextOf(device);
    push(device);
  });
}

CUresult cuCtxDestroy(CUcontext context) {
  return driverApi([&] {
    parapet::driver::drain(deviceAt(deviceOf(context)).context);
    if (thisThread().device == deviceOf(context)) pop();
  });
}

CUresult cuCtxGetCurrent(CUcontext *context) {
  return driverApi([&] { at(context) = contextOf(thisThread().device); });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return driverApi([&] {
    if (context)
      thisThread().device = deviceOf(context);
    else
      pop();
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return driverApi([&] { push(deviceOf(context)); });
}

CUresult cuCtxPopCurrent(CUcontext *context) {
  return driverApi([&] {
    if (context) *context = contextOf(thisThread().device);
    pop();
  });
}

CUresult cuCtxGetDevice(CUdevice *device) { return viaRuntime<cudaGetDevice>(device); }
CUresult cuCtxSynchronize() { return viaRuntime<cudaDeviceSynchronize>(); }

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
  return viaRuntime<cudaDeviceSetLimit>(cudaLimit(limit), value);
}
CUresult cuCtxGetLimit(size_t *value, CUlimit limit) {
  return viaRuntime<cudaDeviceGetLimit>(value, cudaLimit(limit));
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  return viaRuntime<cudaStreamCreateWithFlags>(stream, flags);
}
CUresult cuStreamDestroy(CUstream stream) { return viaRuntime<cudaStreamDestroy>(stream); }
CUresult cuStreamSynchronize(CUstream stream) { return viaRuntime<cudaStreamSynchronize>(stream); }
CUresult cuStreamQuery(CUstream stream) { return viaRuntime<cudaStreamQuery>(stream); }
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return viaRuntime<cudaStreamWaitEvent>(stream, event, flags);
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  return viaRuntime<cudaEventCreateWithFlags>(event, flags);
}
CUresult cuEventDestroy(CUevent event) { return viaRuntime<cudaEventDestroy>(event); }
CUresult cuEventRecord(CUevent event, CUstream stream) { return viaRuntime<cudaEventRecord>(event, stream); }
CUresult cuEventSynchronize(CUevent event) { return viaRuntime<cudaEventSynchronize>(event); }
CUresult cuEventQuery(CUevent event) { return viaRuntime<cudaEventQuery>(event); }
CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
  return viaRuntime<cudaEventElapsedTime>(milliseconds, start, end);
}
