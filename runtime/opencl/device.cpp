// The simulated GPUs, as OpenCL describes them.
#include "driver-shim/context.h"
#include "driver-shim/session.h"
#include "runtime/opencl/image.h"
#include "runtime/opencl/platform.h"

#include <algorithm>
#include <optional>

namespace parapet::opencl {
namespace {

using driver::Session;

constexpr const char *extensions =
    "cl_khr_icd cl_khr_fp64 cl_khr_byte_addressable_store cl_khr_global_int32_base_atomics "
    "cl_khr_global_int32_extended_atomics cl_khr_local_int32_base_atomics "
    "cl_khr_local_int32_extended_atomics "
    "cl_khr_int64_base_atomics cl_khr_int64_extended_atomics cl_khr_3d_image_writes";

const std::vector<cl_device_id> &allDevices() {
  static const auto &devices = *[] {
    auto *made = new std::vector<cl_device_id>;
    for (unsigned index = 0; index < Session::current().deviceCount(); ++index)
      made->push_back(new _cl_device_id{{}, index});
    return made;
  }();
  return devices;
}

void getDeviceIds(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *devices,
                  cl_uint *count) {
  checkPlatform(platform);
  require(devices ? room != 0 : count != nullptr, CL_INVALID_VALUE);

  if (count) *count = 0;
  const std::vector<cl_device_id> found = devicesOfType(type);
  if (devices) std::copy_n(found.begin(), std::min<size_t>(room, found.size()), devices);
  if (count) *count = found.size();
}

/// Clients key their caches of binaries on this, and the passes change the binaries.
std::string driverVersion() {
  const std::string passes = Session::current().compilerPasses();
  return PARAPET_VERSION + (passes.empty() ? "" : "+" + passes);
}

std::optional<Info> identity(cl_device_info name) {
  switch (name) {
  case CL_DEVICE_TYPE: return cl_device_type{CL_DEVICE_TYPE_GPU};
  case CL_DEVICE_NAME: return "Parapet simulated GPU";
  case CL_DEVICE_VENDOR: return vendorName;
  case CL_DEVICE_VENDOR_ID: return cl_uint{0};
  case CL_DEVICE_PLATFORM: return thePlatform();
  case CL_DEVICE_PROFILE: return profileName;
  case CL_DEVICE_VERSION: return versionText;
  case CL_DRIVER_VERSION: return driverVersion();
  case CL_DEVICE_OPENCL_C_VERSION: return "OpenCL C 1.2 Parapet";
  case CL_DEVICE_EXTENSIONS: return extensions;
  case CL_DEVICE_REFERENCE_COUNT: return cl_uint{1};
  case CL_DEVICE_AVAILABLE:
  case CL_DEVICE_COMPILER_AVAILABLE:
  case CL_DEVICE_LINKER_AVAILABLE:
  case CL_DEVICE_ENDIAN_LITTLE:
  case CL_DEVICE_PREFERRED_INTEROP_USER_SYNC: return true;
  default: return std::nullopt;
  }
}

std::optional<Info> execution(cl_device_info name) {
  const sim::DeviceLimits &limits = Session::current().limits();
  constexpr sim::ptx::Dim3 block = driver::largestBlock;
  switch (name) {
  case CL_DEVICE_MAX_COMPUTE_UNITS: return cl_uint{limits.multiprocessors};
  case CL_DEVICE_MAX_CLOCK_FREQUENCY: return cl_uint{limits.clockMegahertz};
  case CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS: return cl_uint{3};
  case CL_DEVICE_MAX_WORK_ITEM_SIZES: return std::vector<size_t>{block.x, block.y, block.z};
  case CL_DEVICE_MAX_WORK_GROUP_SIZE: return size_t{sim::DeviceLimits::threadsPerBlock};
  case CL_DEVICE_MAX_PARAMETER_SIZE: return size_t{4 * sim::KiB};
  case CL_DEVICE_PRINTF_BUFFER_SIZE: return size_t{sim::MiB};
  case CL_DEVICE_PROFILING_TIMER_RESOLUTION: return size_t{sim::divideUp(1000, limits.clockMegahertz)};
  case CL_DEVICE_EXECUTION_CAPABILITIES: return cl_device_exec_capabilities{CL_EXEC_KERNEL};
  case CL_DEVICE_QUEUE_PROPERTIES:
    return cl_command_queue_properties{CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE};
  case CL_DEVICE_SINGLE_FP_CONFIG:
  case CL_DEVICE_DOUBLE_FP_CONFIG:
    return cl_device_fp_config{CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_ROUND_TO_ZERO |
                               CL_FP_ROUND_TO_INF | CL_FP_FMA} |
           (name == CL_DEVICE_SINGLE_FP_CONFIG ? CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT : 0);
  case CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR:
  case CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT:
  case CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT:
  case CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG:
  case CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT:
  case CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE:
  case CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR:
  case CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT:
  case CL_DEVICE_NATIVE_VECTOR_WIDTH_INT:
  case CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG:
  case CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT:
  case CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE: return cl_uint{1};
  default: return std::nullopt;
  }
}

std::optional<Info> memory(cl_device_info name) {
  const sim::DeviceLimits &limits = Session::current().limits();
  switch (name) {
  case CL_DEVICE_ADDRESS_BITS: return cl_uint{64};
  case CL_DEVICE_GLOBAL_MEM_SIZE:
  case CL_DEVICE_MAX_MEM_ALLOC_SIZE: return cl_ulong{limits.memoryBytes};
  case CL_DEVICE_MEM_BASE_ADDR_ALIGN: return cl_uint{baseAlignment * 8};
  case CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE: return cl_uint{baseAlignment};
  case CL_DEVICE_GLOBAL_MEM_CACHE_TYPE: return cl_device_mem_cache_type{CL_READ_WRITE_CACHE};
  case CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE: return cl_uint{128};
  case CL_DEVICE_GLOBAL_MEM_CACHE_SIZE: return cl_ulong{limits.l2Bytes};
  // Constant buffers are global memory and have no limit of their own. These are the figures of NVIDIA's cards.
  case CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE: return cl_ulong{64 * sim::KiB};
  case CL_DEVICE_MAX_CONSTANT_ARGS: return cl_uint{9};
  case CL_DEVICE_LOCAL_MEM_TYPE: return cl_device_local_mem_type{CL_LOCAL};
  case CL_DEVICE_LOCAL_MEM_SIZE: return cl_ulong{limits.sharedBytesPerBlock};
  case CL_DEVICE_ERROR_CORRECTION_SUPPORT:
  case CL_DEVICE_HOST_UNIFIED_MEMORY: return false;
  default: return std::nullopt;
  }
}

std::optional<Info> images(cl_device_info name) {
  switch (name) {
  case CL_DEVICE_IMAGE_SUPPORT: return true;
  // Only the size of the parameters limits these. Together they fit it, and each is above OpenCL's minimum.
  case CL_DEVICE_MAX_READ_IMAGE_ARGS: return cl_uint{256};
  case CL_DEVICE_MAX_WRITE_IMAGE_ARGS: return cl_uint{64};
  case CL_DEVICE_MAX_SAMPLERS: return cl_uint{32};
  case CL_DEVICE_IMAGE2D_MAX_WIDTH:
  case CL_DEVICE_IMAGE2D_MAX_HEIGHT: return largestImage2d;
  case CL_DEVICE_IMAGE3D_MAX_WIDTH:
  case CL_DEVICE_IMAGE3D_MAX_HEIGHT:
  case CL_DEVICE_IMAGE3D_MAX_DEPTH: return largestImage3d;
  case CL_DEVICE_IMAGE_MAX_BUFFER_SIZE: return largestImageBuffer;
  case CL_DEVICE_IMAGE_MAX_ARRAY_SIZE: return largestImageArray;
  default: return std::nullopt;
  }
}

/// Half-precision arithmetic, built-in kernels and sub-devices.
std::optional<Info> absentFeature(cl_device_info name) {
  switch (name) {
  case CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF:
  case CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF:
  case CL_DEVICE_PARTITION_MAX_SUB_DEVICES: return cl_uint{0};
  // Bit fields, a null handle, and a list that holds only its terminator.
  case CL_DEVICE_HALF_FP_CONFIG:
  case CL_DEVICE_PARTITION_AFFINITY_DOMAIN:
  case CL_DEVICE_PARENT_DEVICE:
  case CL_DEVICE_PARTITION_PROPERTIES:
  case CL_DEVICE_PARTITION_TYPE: return uint64_t{0};
  case CL_DEVICE_BUILT_IN_KERNELS: return "";
  default: return std::nullopt;
  }
}

Info getDeviceInfo(cl_device_id device, cl_device_info name) {
  checkDevice(device);
  for (auto group : {identity, execution, memory, images, absentFeature})
    if (const std::optional<Info> info = group(name)) return *info;
  throw Error{CL_INVALID_VALUE};
}

} // namespace

std::vector<cl_device_id> devicesOfType(cl_device_type type) {
  constexpr cl_device_type known = CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU |
                                   CL_DEVICE_TYPE_ACCELERATOR | CL_DEVICE_TYPE_CUSTOM;
  require(type == CL_DEVICE_TYPE_ALL || (type != 0 && (type & ~known) == 0), CL_INVALID_DEVICE_TYPE);

  require((type & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_DEFAULT)) && !allDevices().empty(),
          CL_DEVICE_NOT_FOUND);
  return type & CL_DEVICE_TYPE_GPU ? allDevices() : std::vector{allDevices().front()};
}

void checkDevice(cl_device_id device) {
  require(std::ranges::count(allDevices(), device), CL_INVALID_DEVICE);
}

void addDeviceEntries(cl_icd_dispatch &table) {
  table.clGetDeviceIDs = entry<getDeviceIds>;
  table.clGetDeviceInfo = entry<getDeviceInfo>;
  // Only sub-devices are counted.
  table.clRetainDevice = entry<checkDevice>;
  table.clReleaseDevice = entry<checkDevice>;
}

} // namespace parapet::opencl
