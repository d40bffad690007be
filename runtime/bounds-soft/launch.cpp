// The host's part of -fparapet=bounds-soft: finds each buffer's bounds, and launches the copy that they need.
#include "abi/range_solver.h"
#include "abi/soft_checks.h"
#include "abi/soft_table.h"

#include <atomic>
#include <cstdio>
#include <cstring>
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <memory>
#include <mutex>

namespace parapet::soft {
namespace {

struct Bounds {
  uint64_t start = 0;
  uint64_t size = ~uint64_t{0};

  uint64_t end() const { return start + size; }
};

/// A driver that the program has linked comes first: under a sanitizer, dlopen ignores the program's RUNPATH.
void *findInDriver(const char *name) {
  void *found = dlsym(RTLD_DEFAULT, name);
  if (!found) {
    if (void *driver = dlopen("libcuda.so.1", RTLD_NOW)) found = dlsym(driver, name);
  }

  if (!found) std::fprintf(stderr, "parapet: bounds-soft checks nothing: no CUDA driver has %s\n", name);
  return found;
}

std::optional<Bounds> allocationAt(uint64_t address) {
  static const auto rangeOf =
      reinterpret_cast<decltype(&cuMemGetAddressRange)>(findInDriver("cuMemGetAddressRange_v2"));

  CUdeviceptr start = 0;
  size_t size = 0;
  CUresult result = rangeOf ? rangeOf(&start, &size, address) : CUDA_ERROR_NOT_FOUND;

  // A thread has no context until its first call of the runtime.
  int device = 0;
  if (result == CUDA_ERROR_INVALID_CONTEXT && cudaGetDevice(&device) == cudaSuccess &&
      cudaSetDevice(device) == cudaSuccess)
    result = rangeOf(&start, &size, address);
  return result == CUDA_SUCCESS ? std::optional(Bounds{start, size}) : std::nullopt;
}

/// A pointer at the start of one allocation may as well be the end of the one before.
std::optional<Bounds> boundsOf(uint64_t pointer) {
  if (pointer == 0) return Bounds{0, 0};

  const std::optional<Bounds> own = allocationAt(pointer);
  const std::optional<Bounds> before = own && own->start != pointer ? own : allocationAt(pointer - 1);
  if (own && before) return Bounds{before->start, own->end() - before->start};
  return own ? own : before;
}

struct Kernel {
  explicit Kernel(const abi::SoftKernel &handles)
      : handles(handles), launch(abi::decodeSoftTable({handles.table, handles.tableBytes}).launches.front()) {
  }

  /// Whether the current device runs the module that has these copies.
  bool isOfCurrentDevice() const {
    cudaFuncAttributes attributes;
    return handles.architecture == 0 || (cudaFuncGetAttributes(&attributes, handles.stub) == cudaSuccess &&
                                         uint64_t(attributes.ptxVersion) == handles.architecture);
  }

  const abi::SoftKernel handles;
  const abi::SoftLaunch launch;
  std::atomic_flag hasWarned;
};

class Registry {
public:
  /// It is never destroyed, since destructors launch kernels too.
  static Registry &instance() {
    static auto &registry = *new Registry;
    return registry;
  }

  /// A graph's node may name a copy, so those lead to the kernel too.
  void add(const abi::SoftKernel &handles) {
    const auto kernel = std::make_shared<Kernel>(handles);
    const std::lock_guard lock(mutex_);
    for (const void *handle : {handles.stub, handles.all, handles.rest}) kernels_[handle].push_back(kernel);
  }

  /// Null for a kernel that has no copies.
  Kernel *find(const void *handle) {
    for (const std::shared_ptr<Kernel> &kernel : versionsOf(handle))
      if (kernel->isOfCurrentDevice()) return kernel.get();
    return nullptr;
  }

private:
  /// One for each module that has copies of the kernel.
  using Versions = std::vector<std::shared_ptr<Kernel>>;

  /// A copy, so that the runtime is not called with the lock held.
  Versions versionsOf(const void *handle) {
    const std::lock_guard lock(mutex_);
    const auto found = kernels_.find(handle);
    return found == kernels_.end() ? Versions() : found->second;
  }

  std::mutex mutex_;
  std::map<const void *, Versions> kernels_;
};

uint64_t read(void **arguments, abi::ArgumentPlace place, unsigned bytes) {
  uint64_t value = 0;
  std::memcpy(&value, static_cast<char *>(arguments[abi::argumentAt(place)]) + abi::offsetAt(place), bytes);
  return value;
}

/// What to launch in place of what the program asked for. A launch that has no copies, or that the runtime will
/// refuse for its arguments, stays as it is.
class CheckedLaunch {
public:
  CheckedLaunch(const void *asked, dim3 grid, dim3 block, void **given, size_t sharedBytes)
      : function(asked), arguments(given) {
    Kernel *kernel = Registry::instance().find(asked);

    if (!kernel) return;
    const abi::KernelRanges &ranges = kernel->launch.ranges;
    if (ranges.argumentCount != 0 &&
        (!given || std::count(given, given + ranges.argumentCount, nullptr) != 0))
      return;

    facts_.setShape({grid.x, grid.y, grid.z}, {block.x, block.y, block.z});
    facts_.dynamicSharedBytes = sharedBytes;
    for (const abi::RangeNode &node : ranges.nodes)
      if (node.op == abi::RangeOp::Argument)
        facts_.values[node.value] |= read(given, node.value, (node.bits + 7) / 8);
    findBuffers(*kernel);

    const std::vector<bool> proved = abi::RangeSolver(ranges, facts_).proveAll();
    function =
        std::count(proved.begin(), proved.end(), false) == 0 ? kernel->handles.rest : kernel->handles.all;

    extendedArguments_.assign(given, given + ranges.argumentCount);
    for (Bounds &buffer : buffers_)
      extendedArguments_.insert(extendedArguments_.end(), {&buffer.start, &buffer.size});
    arguments = extendedArguments_.data();

    // The program has raised the limit for the original.
    cudaFuncAttributes attributes;
    if (sharedBytes != 0 && cudaFuncGetAttributes(&attributes, kernel->handles.stub) == cudaSuccess)
      cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                           attributes.maxDynamicSharedSizeBytes);
  }
  CheckedLaunch(const CheckedLaunch &) = delete;

  const void *function;
  void **arguments;

private:
  void findBuffers(Kernel &kernel) {
    for (const abi::ArgumentPlace place : kernel.launch.pointers) {
      const uint64_t pointer = read(arguments, place, sizeof pointer);
      const std::optional<Bounds> known = boundsOf(pointer);
      buffers_.push_back(known.value_or(Bounds()));
      if (known)
        facts_.buffers[place] = {int64_t(pointer - known->start), int64_t(known->end() - pointer)};
      else if (!kernel.hasWarned.test_and_set())
        std::fprintf(
            stderr,
            "parapet: bounds-soft leaves a pointer in argument %u of kernel %s unchecked: the driver knows "
            "of no allocation there\n",
            abi::argumentAt(place) + 1, kernel.launch.ranges.kernel.c_str());
    }
  }

  abi::LaunchFacts facts_;
  std::vector<Bounds> buffers_;
  std::vector<void *> extendedArguments_;
};

/// Calls `use` with the parameters of a graph's node that runs a checked copy.
template <class Use> cudaError_t withCheckedNode(const cudaKernelNodeParams *given, Use use) {
  if (!given) return use(given);
  const CheckedLaunch checked(given->func, given->gridDim, given->blockDim, given->kernelParams,
                              given->sharedMemBytes);

  cudaKernelNodeParams node = *given;
  node.func = const_cast<void *>(checked.function);
  node.kernelParams = checked.arguments;
  return use(&node);
}

} // namespace

// The functions that abi/soft_checks.h names.
extern "C" {

void __parapet_soft_register(const abi::SoftKernel *kernel) { Registry::instance().add(*kernel); }

cudaError_t __parapet_soft_launch_kernel(const void *function, dim3 grid, dim3 block, void **arguments,
                                         size_t sharedBytes, cudaStream_t stream,
                                         decltype(&cudaLaunchKernel) launch) {
  const CheckedLaunch checked(function, grid, block, arguments, sharedBytes);
  return launch(checked.function, grid, block, checked.arguments, sharedBytes, stream);
}

cudaError_t __parapet_soft_launch_configured(const cudaLaunchConfig_t *config, const void *function,
                                             void **arguments, decltype(&cudaLaunchKernelExC) launch) {
  if (!config) return launch(config, function, arguments);
  const CheckedLaunch checked(function, config->gridDim, config->blockDim, arguments,
                              config->dynamicSmemBytes);
  return launch(config, checked.function, checked.arguments);
}

cudaError_t __parapet_soft_add_node(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                                    size_t count, const cudaKernelNodeParams *given,
                                    decltype(&cudaGraphAddKernelNode) add) {
  return withCheckedNode(given, [&](const auto *checked) { return add(node, graph, after, count, checked); });
}

/// The program may compare the function with its own kernels.
cudaError_t __parapet_soft_get_node(cudaGraphNode_t node, cudaKernelNodeParams *parameters,
                                    decltype(&cudaGraphKernelNodeGetParams) get) {
  const cudaError_t result = get(node, parameters);
  if (result != cudaSuccess) return result;

  if (const Kernel *kernel = Registry::instance().find(parameters->func))
    parameters->func = const_cast<void *>(kernel->handles.stub);
  return result;
}

cudaError_t __parapet_soft_set_node(cudaGraphNode_t node, const cudaKernelNodeParams *given,
                                    decltype(&cudaGraphKernelNodeSetParams) set) {
  return withCheckedNode(given, [&](const auto *checked) { return set(node, checked); });
}

cudaError_t __parapet_soft_set_executable_node(cudaGraphExec_t graph, cudaGraphNode_t node,
                                               const cudaKernelNodeParams *given,
                                               decltype(&cudaGraphExecKernelNodeSetParams) set) {
  return withCheckedNode(given, [&](const auto *checked) { return set(graph, node, checked); });
}
}

} // namespace parapet::soft
