// The one platform, and its devices.
#pragma once

#include "runtime/opencl/object.h"

struct _cl_platform_id : parapet::opencl::Dispatchable {};

struct _cl_device_id : parapet::opencl::Dispatchable {
  unsigned index = 0;
};

namespace parapet::opencl {

constexpr const char *vendorName = "Parapet";
constexpr const char *profileName = "FULL_PROFILE";
constexpr const char *versionText = "OpenCL 1.2 Parapet " PARAPET_VERSION;
/// Of buffers and sub-buffers: the size of the widest type, long16.
constexpr size_t baseAlignment = 128;

cl_platform_id thePlatform();
/// Null stands for the default platform, which is ours.
void checkPlatform(cl_platform_id platform);

/// Throws if the type is invalid, or no device has it.
std::vector<cl_device_id> devicesOfType(cl_device_type type);
void checkDevice(cl_device_id device);

} // namespace parapet::opencl
