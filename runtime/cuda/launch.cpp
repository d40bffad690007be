// Launches, checked as CUDA checks them.
#include "runtime/cuda/launch.h"

#include "runtime/cuda/environment.h"
#include "runtime/cuda/module.h"
#include "runtime/cuda/stream.h"
#include "sim/core/text.h"

#include <cstring>
#include <fmt/format.h>

namespace parapet::cuda {
namespace {

using sim::ptx::Launch;

cudaError_t errorFor(driver::LaunchProblem problem) {
  using enum driver::LaunchProblem;
  switch (problem) {
  case Grid:
  case Block: return cudaErrorInvalidConfiguration;
  case Registers: return cudaErrorLaunchOutOfResources;
  default: return cudaErrorInvalidValue;
  }
}

void packArguments(Launch &launch, const LaunchRequest &request) {
  const sim::ptx::Program &program = *launch.program;
  launch.parameters.assign(request.packedArguments.begin(), request.packedArguments.end());
  launch.parameters.resize(program.parameterBytes);

  // Arguments come either packed already, or as a pointer to each.
  if (!request.packedArguments.empty()) {
    for (const auto &parameter : program.parameters)
      require(sim::fitsWithin(parameter.offset, parameter.bytes, request.packedArguments.size()));
    return;
  }

  for (size_t i = 0; i < program.parameters.size(); ++i) {
    require(request.arguments && request.arguments[i]);
    const auto &parameter = program.parameters[i];
    std::memcpy(launch.parameters.data() + parameter.offset, request.arguments[i], parameter.bytes);
  }
}

/// cooperative_groups finds the grid's barrier through two environment registers. The barrier is left ready for
/// its next use, so a stream needs only one.
void makeCooperative(Launch &launch, Stream &stream) {
  const sim::DeviceLimits &limits = Session::current().limits();
  const uint64_t perSm =
      limits.residentBlocks(launch.block.volume(), launch.program->registersPerThread, launch.sharedBytes());
  require(launch.grid.volume() <= perSm * limits.multiprocessors, cudaErrorCooperativeLaunchTooLarge);

  if (!stream.gridWorkspace) stream.gridWorkspace = stream.queue.context().allocate(8, "grid barrier");
  require(stream.gridWorkspace, cudaErrorMemoryAllocation);

  launch.environment[1] = stream.gridWorkspace->base.value >> 32;
  launch.environment[2] = uint32_t(stream.gridWorkspace->base.value);
}

/// The `<<<...>>>` of the launches whose arguments are being evaluated. Those may hold launches too.
thread_local struct {
  LaunchRequest requests[16];
  size_t depth = 0;
} configurations;

/// What to tell the user if a launch fails.
struct Diagnosis {
  const sim::ptx::Program *program = nullptr;
  std::string reason;
};

driver::Event checkAndSubmit(const LaunchRequest &request, Diagnosis &diagnosis) {
  Device &device = currentDevice();
  const LoadedKernel &kernel = load(device, kernelOf(request.function));
  diagnosis.program = kernel.program;

  Stream &stream = streamOf(request.stream);
  require(stream.device == device.index, cudaErrorInvalidResourceHandle);

  auto run = std::make_shared<Launch>();
  run->program = kernel.program;
  run->grid = {request.grid.x, request.grid.y, request.grid.z};
  run->block = {request.block.x, request.block.y, request.block.z};

  if (request.sharedBytes > kernel.maxDynamicSharedBytes) {
    diagnosis.reason = fmt::format("it asks for {} bytes of dynamic shared memory, and may have {}",
                                   request.sharedBytes, kernel.maxDynamicSharedBytes);
    throw Failure{cudaErrorInvalidValue};
  }
  run->dynamicSharedBytes = request.sharedBytes;

  if (const auto problem = device.context.check(*run)) {
    diagnosis.reason = driver::explain(*problem, *run);
    throw Failure{errorFor(*problem)};
  }

  packArguments(*run, request);
  if (request.cooperative) makeCooperative(*run, stream);
  return submit(stream, driver::KernelRun{std::move(run)});
}

} // namespace

/// Many programs never look at a launch's error, so the run's results keep it.
void launch(const LaunchRequest &request) {
  Diagnosis diagnosis;
  driver::Event run;
  try {
    run = checkAndSubmit(request, diagnosis);
  } catch (const Failure &failure) {
    if (hasFaulted()) {
      Session::current().launchDropped();
      throw;
    }

    Session::current().launchRefused(fmt::format(
        "a launch of {} failed with {}{}{}",
        diagnosis.program ? "kernel " + sim::readableName(diagnosis.program->name()) : "an unknown kernel",
        cudaGetErrorName(failure.code), diagnosis.reason.empty() ? "" : ": ", diagnosis.reason));
    throw;
  }

  if (run && launchesBlock()) finish(thisThread().device, run);
}

} // namespace parapet::cuda

using namespace parapet::cuda;

extern "C" unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t sharedBytes,
                                                cudaStream_t stream) {
  if (configurations.depth == std::size(configurations.requests)) {
    thisThread().lastError = cudaErrorInvalidConfiguration;
    return cudaErrorInvalidConfiguration;
  }

  configurations.requests[configurations.depth++] = {nullptr, grid, block, nullptr, sharedBytes, stream};
  return 0;
}

extern "C" cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *sharedBytes,
                                                  cudaStream_t *stream) {
  if (configurations.depth == 0) {
    thisThread().lastError = cudaErrorMissingConfiguration;
    return cudaErrorMissingConfiguration;
  }

  const LaunchRequest &request = configurations.requests[--configurations.depth];
  *grid = request.grid;
  *block = request.block;
  *sharedBytes = request.sharedBytes;
  *stream = request.stream;
  return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void *function, dim3 grid, dim3 block, void **arguments,
                             size_t sharedBytes, cudaStream_t stream) {
  return api([&] { launch({function, grid, block, arguments, sharedBytes, stream}); });
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments,
                               size_t sharedBytes, cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, sharedBytes, stream);
}

cudaError_t cudaLaunchCooperativeKernel(const void *function, dim3 grid, dim3 block, void **arguments,
                                        size_t sharedBytes, cudaStream_t stream) {
  return api([&] { launch({function, grid, block, arguments, sharedBytes, stream, true}); });
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *function, void **arguments) {
  return api([&] {
    require(config && (config->attrs || config->numAttrs == 0));
    LaunchRequest request{function,  config->gridDim,          config->blockDim,
                          arguments, config->dynamicSmemBytes, config->stream};

    for (const cudaLaunchAttribute &attribute : std::span(config->attrs, config->numAttrs)) {
      switch (attribute.id) {
      case cudaLaunchAttributeCooperative: request.cooperative = attribute.val.cooperative != 0; break;
      // Hints, and permissions to overlap, which change no result.
      case cudaLaunchAttributeIgnore:
      case cudaLaunchAttributePriority:
      case cudaLaunchAttributeAccessPolicyWindow:
      case cudaLaunchAttributePreferredSharedMemoryCarveout:
      case cudaLaunchAttributeProgrammaticStreamSerialization: break;
      default: refuse("cudaLaunchKernelEx with launch attribute " + std::to_string(attribute.id));
      }
    }

    launch(request);
  });
}
