#include "runtime/opencl/platform.h"

#include <string_view>

namespace parapet::opencl {
namespace {
// The loader asks every installed driver these two, so they do not start a simulation.

cl_int getPlatformIds(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
  const bool hasNowhereToAnswer = platforms ? room == 0 : !count;
  if (hasNowhereToAnswer) return CL_INVALID_VALUE;

  if (platforms) *platforms = thePlatform();
  if (count) *count = 1;
  return CL_SUCCESS;
}

Info describe(cl_platform_info name) {
  switch (name) {
  case CL_PLATFORM_PROFILE: return profileName;
  case CL_PLATFORM_VERSION: return versionText;
  case CL_PLATFORM_NAME:
  case CL_PLATFORM_VENDOR: return vendorName;
  case CL_PLATFORM_EXTENSIONS: return "cl_khr_icd";
  case CL_PLATFORM_ICD_SUFFIX_KHR: return "PARAPET";
  default: throw Error{CL_INVALID_VALUE};
  }
}

cl_int getPlatformInfo(cl_platform_id platform, cl_platform_info name, size_t room, void *value,
                       size_t *size) {
  try {
    checkPlatform(platform);
    describe(name).deliver(room, value, size);
    return CL_SUCCESS;
  } catch (...) {
    return currentErrorCode();
  }
}

void *findExtension(const char *name) {
  const bool known = name && std::string_view(name) == "clIcdGetPlatformIDsKHR";
  return known ? reinterpret_cast<void *>(getPlatformIds) : nullptr;
}

} // namespace

cl_platform_id thePlatform() {
  static _cl_platform_id platform;
  return &platform;
}

void checkPlatform(cl_platform_id platform) {
  require(!platform || platform == thePlatform(), CL_INVALID_PLATFORM);
}

void addPlatformEntries(cl_icd_dispatch &table) {
  table.clGetPlatformIDs = getPlatformIds;
  table.clGetPlatformInfo = getPlatformInfo;
  table.clGetExtensionFunctionAddress = findExtension;
  table.clGetExtensionFunctionAddressForPlatform = [](cl_platform_id platform, const char *name) {
    return platform == thePlatform() ? findExtension(name) : nullptr;
  };
  // The compiler is a child process, so there is nothing to unload.
  table.clUnloadCompiler = []() -> cl_int { return CL_SUCCESS; };
  table.clUnloadPlatformCompiler = entry<checkPlatform>;
}

} // namespace parapet::opencl

// All that a loader looks up by name.
extern "C" {

[[gnu::visibility("default")]] cl_int clIcdGetPlatformIDsKHR(cl_uint room, cl_platform_id *platforms,
                                                             cl_uint *count) {
  return parapet::opencl::getPlatformIds(room, platforms, count);
}

[[gnu::visibility("default")]] cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info name,
                                                        size_t room, void *value, size_t *size) {
  return parapet::opencl::getPlatformInfo(platform, name, room, value, size);
}

[[gnu::visibility("default")]] void *clGetExtensionFunctionAddress(const char *name) {
  return parapet::opencl::findExtension(name);
}
}
