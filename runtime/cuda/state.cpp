#include "runtime/cuda/state.h"

#include "runtime/cuda/environment.h"
#include "runtime/cuda/unsupported.h"

namespace parapet::cuda {

void refuse(const std::string &feature) {
  Session::current().noteUnsupported(feature);
  throw Failure{cudaErrorNotSupported};
}

void refuseQuery(const std::string &feature) {
  Session::current().noteUnsupportedQuery(feature);
  throw Failure{cudaErrorNotSupported};
}

namespace {

/// Some calls with Get in their name hand out the means to do work: a handle to share, a mapping, or code.
bool isQuery(std::string_view name) {
  const auto has = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
  return std::ranges::any_of(std::array{"Get", "Query", "Occupancy", "CanAccess", "IsCapturing"}, has) &&
         std::ranges::none_of(std::array{"Ipc", "GetMapped", "GetHandle", "LibraryGet", "GetFunction",
                                         "GetLevel", "ArrayLevel", "GetPlane", "GetTexRef", "GetSurfRef",
                                         "GetExportTable"},
                              has);
}

} // namespace

int refuseEntryPoint(const char *name) {
  const cudaError_t before = thisThread().lastError;
  const cudaError_t result = api([&] {
    if (isQuery(name)) refuseQuery(name);
    refuse(name);
  });

  const bool isOfDriverApi = std::string_view(name).find("cuda") == std::string_view::npos;
  if (isOfDriverApi) thisThread().lastError = before;
  return result;
}

ThreadState &thisThread() {
  thread_local ThreadState thread;
  return thread;
}

namespace {

/// Holds the `__managed__` variables, of which all devices share one copy.
sim::ptx::Image &managedImage() {
  static auto &image = *new sim::ptx::Image(Session::current().memory(), 0, false);
  return image;
}

} // namespace

Device::Device(int index)
    : index(index), context(index),
      legacyStream{.device = index, .queue = driver::Queue(context), .legacy = true},
      limits{{cudaLimitStackSize, sim::KiB},      {cudaLimitPrintfFifoSize, sim::MiB},
             {cudaLimitDevRuntimeSyncDepth, 2},   {cudaLimitDevRuntimePendingLaunchCount, 2048},
             {cudaLimitPersistingL2CacheSize, 0}, {cudaLimitMallocHeapSize, context.heapBytes},
             {cudaLimitMaxL2FetchGranularity, 64}} {
  if (Session::current().deviceCount() > 1) context.mayReach = std::bind_front(&Device::mayReach, this);
}

bool Device::mayReach(const sim::MemoryObject &object) const {
  if (object.placement != sim::Placement::Device || object.device == context.device()) return true;
  return object.poolAccess ? object.poolAccess->contains(context.device())
                           : peers.contains(int(object.device));
}

sim::ptx::Image &Device::image(const Binary *loaded) {
  std::unique_ptr<sim::ptx::Image> &image = images[loaded];
  if (!image) {
    image = context.makeImage();
    image->keepManagedVariablesIn(managedImage());
  }
  return *image;
}

cudaError_t Device::stickyError() const {
  using enum sim::ptx::Fault::Kind;
  if (!context.fault) return cudaSuccess;
  switch (*context.fault) {
  case IllegalAddress:
  case Refused: return cudaErrorIllegalAddress;
  case MisalignedAddress: return cudaErrorMisalignedAddress;
  case InvalidProgramCounter: return cudaErrorInvalidPc;
  case StackOverflow: return cudaErrorHardwareStackError;
  case Assertion: return cudaErrorAssert;
  case Deadlock: return cudaErrorLaunchTimeout;
  case Unsupported: return cudaErrorIllegalInstruction;
  default: return cudaErrorLaunchFailure;
  }
}

State &state() {
  static State &state = *new State{std::vector<std::unique_ptr<Device>>(visibleDevices().size())};
  return state;
}

void requireAnyDevice() { require(!state().devices.empty(), cudaErrorNoDevice); }

bool hasFaulted() {
  if (state().devices.empty()) return false;
  const std::unique_ptr<Device> &device = state().devices[thisThread().device];
  return device && device->context.fault;
}

void requireDevice(int index) {
  requireAnyDevice();
  require(index >= 0 && size_t(index) < state().devices.size(), cudaErrorInvalidDevice);
}

Device &deviceAt(int index) {
  requireDevice(index);
  std::unique_ptr<Device> &device = state().devices[index];
  if (!device) device = std::make_unique<Device>(index);
  return *device;
}

Device &currentDevice() {
  Device &device = deviceAt(thisThread().device);
  device.requireHealthy();
  return device;
}

void drainAllDevices() {
  for (const auto &device : state().devices)
    if (device) driver::drain(device->context);
}

} // namespace parapet::cuda
