// What the device pass, the host pass and the launching code of -fparapet=bounds-soft agree on.
//
// A kernel gets two copies. Their arguments go on with the start and the size of a buffer for each pointer that the
// kernel is given, alone or in a structure. One copy checks every access that it can. The other leaves out the
// accesses for which the kernel's SoftLaunch has claims, and is launched when all of those hold.
#pragma once

#include <cstdint>
#include <string_view>

namespace parapet::abi {

constexpr std::string_view softSeparator = "$parapet_";
constexpr std::string_view softAllSuffix = "$parapet_all";
constexpr std::string_view softRestSuffix = "$parapet_rest";

/// Called with a SoftKernel, once the kernel and its copies are registered with CUDA's runtime.
constexpr std::string_view softRegisterFunction = "__parapet_soft_register";

struct SoftKernel {
  const void *stub, *all, *rest; ///< As registered with the runtime.
  const uint8_t *table;          ///< A SoftTable with the one kernel's SoftLaunch.
  uint64_t tableBytes;
  /// Each of several modules has copies of its own: 80 for those of compute_80. 0 if there is only one module.
  uint64_t architecture;
};

/// A call of CUDA's runtime that names a kernel, and the function that takes its place. The stand-in has one more
/// parameter, which is the call itself.
struct SoftStandIn {
  std::string_view call, standIn;
};

constexpr SoftStandIn softStandIns[] = {
    {"cudaLaunchKernel", "__parapet_soft_launch_kernel"},
    {"cudaLaunchCooperativeKernel", "__parapet_soft_launch_kernel"},
    {"cudaLaunchKernelExC", "__parapet_soft_launch_configured"},
    {"cudaGraphAddKernelNode", "__parapet_soft_add_node"},
    {"cudaGraphKernelNodeGetParams", "__parapet_soft_get_node"},
    {"cudaGraphKernelNodeSetParams", "__parapet_soft_set_node"},
    {"cudaGraphExecKernelNodeSetParams", "__parapet_soft_set_executable_node"}};

} // namespace parapet::abi
