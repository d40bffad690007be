#include "runtime/opencl/context.h"

#include <algorithm>
#include <cstdio>

using namespace parapet;

_cl_context::_cl_context(std::vector<cl_device_id> devices, std::vector<cl_context_properties> properties)
    : devices(std::move(devices)), properties(std::move(properties)) {
  for (cl_device_id device : this->devices) drivers_.try_emplace(device->index, device->index);
}

driver::Context &_cl_context::on(cl_device_id device) {
  opencl::require(std::ranges::count(devices, device), CL_INVALID_DEVICE);
  return drivers_.at(device->index);
}

void _cl_context::wait(const driver::Event &event) {
  if (driver::wait(event)) return;
  std::fputs("parapet: the program waits for an OpenCL user event that no thread is left to set\n", stderr);
  throw opencl::Error{CL_INVALID_OPERATION};
}

void _cl_context::drain() {
  for (const auto &[index, context] : drivers_) driver::drain(context);
}

bool _cl_context::faulted() const {
  return std::ranges::any_of(drivers_, [](const auto &entry) { return entry.second.fault.has_value(); });
}

namespace parapet::opencl {
namespace {

/// Never called: Parapet reports faults itself.
using ErrorCallback = void(const char *, const void *, size_t, void *);

/// With the terminator, if there is a list at all.
std::vector<cl_context_properties> readProperties(const cl_context_properties *list) {
  if (!list) return {};

  std::unordered_set<cl_context_properties> seen;
  const cl_context_properties *next = list;
  for (; *next != 0; next += 2) {
    require(seen.insert(*next).second, CL_INVALID_PROPERTY);
    if (*next == CL_CONTEXT_PLATFORM)
      require(reinterpret_cast<cl_platform_id>(next[1]) == thePlatform(), CL_INVALID_PLATFORM);
    else
      require(*next == CL_CONTEXT_INTEROP_USER_SYNC && (next[1] == CL_TRUE || next[1] == CL_FALSE),
              CL_INVALID_PROPERTY);
  }

  return {list, next + 1};
}

cl_context createContext(const cl_context_properties *properties, cl_uint count, const cl_device_id *devices,
                         ErrorCallback *callback, void *userData) {
  require(count != 0 && (callback || !userData), CL_INVALID_VALUE);

  std::vector<cl_device_id> distinct;
  for (cl_device_id device : listOf(count, devices)) {
    checkDevice(device);
    if (std::ranges::count(distinct, device) == 0) distinct.push_back(device);
  }

  return Context::create(distinct, readProperties(properties));
}

cl_context createContextFromType(const cl_context_properties *properties, cl_device_type type,
                                 ErrorCallback *callback, void *userData) {
  const std::vector<cl_device_id> devices = devicesOfType(type);
  return createContext(properties, devices.size(), devices.data(), callback, userData);
}

Info getContextInfo(cl_context handle, cl_context_info name) {
  const Context &context = Context::from(handle);
  switch (name) {
  case CL_CONTEXT_REFERENCE_COUNT: return context.references();
  case CL_CONTEXT_NUM_DEVICES: return cl_uint(context.devices.size());
  case CL_CONTEXT_DEVICES: return context.devices;
  case CL_CONTEXT_PROPERTIES: return context.properties;
  default: throw Error{CL_INVALID_VALUE};
  }
}

} // namespace

void addContextEntries(cl_icd_dispatch &table) {
  table.clCreateContext = entry<createContext>;
  table.clCreateContextFromType = entry<createContextFromType>;
  table.clRetainContext = entry<Context::retain>;
  table.clReleaseContext = entry<Context::release>;
  table.clGetContextInfo = entry<getContextInfo>;
}

} // namespace parapet::opencl
