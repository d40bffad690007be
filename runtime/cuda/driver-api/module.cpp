// Modules and launches.
#include "runtime/cuda/core/module.h"
#include "runtime/cuda/core/launch.h"
#include "runtime/cuda/driver-api/api.h"
#include "sim/core/files.h"

#include "abi/fat_binary.h"
#include "driver-shim/fat_binary.h"
#include "runtime/cuda/core/function.h"

#include <algorithm>

using namespace parapet;
using namespace parapet::cuda;

namespace {

Binary &loadedBinary(CUmodule module) {
  Binary &binary = binaryOf(module);
  require(binary.context, cudaErrorInvalidResourceHandle);
  return binary;
}

/// Reads cuLaunchKernel's list of keys and values.
std::span<const std::byte> packedArguments(void **extra) {
  const std::byte *bytes = nullptr;
  size_t size = 0;

  for (; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    require(extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER || extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE);
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
      bytes = static_cast<const std::byte *>(extra[1]);
    else
      size = at(static_cast<size_t *>(extra[1]));
  }

  require(bytes || size == 0);
  return {bytes, size};
}

/// Null if the option is not among them.
void **valueOf(std::span<const CUjit_option> options, void **values, CUjit_option wanted) {
  const auto found = std::ranges::find(options, wanted);
  return found == options.end() ? nullptr : values + (found - options.begin());
}

/// The size comes in as the room in the buffer, and goes out as the length of the log.
void leaveEmptyLog(std::span<const CUjit_option> options, void **values, CUjit_option bufferOption,
                   CUjit_option sizeOption) {
  void **buffer = valueOf(options, values, bufferOption);
  void **size = valueOf(options, values, sizeOption);
  if (!size) return;

  if (buffer && *buffer && unsigned(reinterpret_cast<uintptr_t>(*size)) != 0)
    *static_cast<char *>(*buffer) = '\0';
  *size = nullptr;
}

int attributeOf(const cudaFuncAttributes &kernel, CUfunction_attribute attribute) {
  switch (attribute) {
  case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return kernel.maxThreadsPerBlock;
  case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return int(kernel.sharedSizeBytes);
  case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES: return int(kernel.constSizeBytes);
  case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: return int(kernel.localSizeBytes);
  case CU_FUNC_ATTRIBUTE_NUM_REGS: return kernel.numRegs;
  case CU_FUNC_ATTRIBUTE_PTX_VERSION: return kernel.ptxVersion;
  case CU_FUNC_ATTRIBUTE_BINARY_VERSION: return kernel.binaryVersion;
  case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: return kernel.maxDynamicSharedSizeBytes;
  case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT: return kernel.preferredShmemCarveout;
  default: require(attribute < CU_FUNC_ATTRIBUTE_MAX); return 0;
  }
}

} // namespace

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  return driverApi([&] {
    if (driver::hasMagic(image, parapet::abi::fatBinaryWrapperMagic))
      image = static_cast<const parapet::abi::FatBinaryWrapper *>(image)->data;
    at(module) = reinterpret_cast<CUmodule>(&loadImage(image, "a module loaded from memory"));
  });
}

/// Most options steer the compilation to machine code, of which there is none.
CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count, CUjit_option *options,
                            void **values) {
  if (count != 0 && (!options || !values)) return CUDA_ERROR_INVALID_VALUE;

  const std::span<const CUjit_option> all(options, count);
  leaveEmptyLog(all, values, CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES);
  leaveEmptyLog(all, values, CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
  if (void **milliseconds = valueOf(all, values, CU_JIT_WALL_TIME)) *milliseconds = nullptr;

  return cuModuleLoadData(module, image);
}

CUresult cuModuleLoadFatBinary(CUmodule *module, const void *image) {
  return cuModuleLoadData(module, image);
}

CUresult cuModuleLoad(CUmodule *module, const char *path) {
  return driverApi([&] {
    require(module && path);
    std::optional<std::string> contents = parapet::sim::readFile(path);
    require(contents.has_value(), cudaErrorFileNotFound);

    std::string &image = *contents;
    const size_t size = image.size();
    image.resize(size + sizeof(parapet::abi::FatBinaryHeader)); // So that a header can be read from any file.
    require(size != 0 && driver::fatBinaryAt(image.data()).size() <= size, cudaErrorInvalidKernelImage);

    *module = reinterpret_cast<CUmodule>(&loadImage(image.data(), path));
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return driverApi([&] { unload(loadedBinary(module)); });
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  return driverApi([&] {
    const Kernel &kernel = kernelNamed(loadedBinary(module), name);
    at(function) = reinterpret_cast<CUfunction>(const_cast<Kernel *>(&kernel));
  });
}

CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *bytes, CUmodule module, const char *name) {
  return driverApi([&] {
    const sim::MemoryObject &variable = variableNamed(loadedBinary(module), name);
    if (address) *address = variable.base.value;
    if (bytes) *bytes = variable.size;
  });
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
  return driverApi([&] { at(value) = attributeOf(attributesOf(function), attribute); });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return driverApi([&] { setAttribute(function, cudaFuncAttribute(attribute), value); });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int threads,
                                                     size_t sharedBytes) {
  return driverApi([&] { at(blocks) = occupancyOf(function, threads, sharedBytes); });
}

CUresult cuOccupancyMaxPotentialBlockSize(int *blocks, int *threads, CUfunction function,
                                          CUoccupancyB2DSize sharedBytesFor, size_t sharedBytes,
                                          int mostThreads) {
  return driverApi([&] {
    at(threads) = 0;
    at(blocks) = 0;

    const int largest = int(sim::DeviceLimits::threadsPerBlock);
    const int warp = int(sim::ptx::warpLanes);
    int best = 0;

    // Try each whole number of warps, from the largest block down. The first with the most resident threads wins.
    for (int size = mostThreads > 0 ? std::min(mostThreads, largest) : largest; size > 0;
         size = (size - 1) / warp * warp) {
      const int resident = occupancyOf(function, size, sharedBytesFor ? sharedBytesFor(size) : sharedBytes);
      if (resident * size <= best) continue;
      best = resident * size;
      *threads = size;
      *blocks = resident * int(Session::current().limits().multiprocessors);
    }
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX,
                        unsigned blockY, unsigned blockZ, unsigned sharedBytes, CUstream stream,
                        void **arguments, void **extra) {
  return driverApi([&] {
    require(!arguments || !extra);
    launch({function,
            {gridX, gridY, gridZ},
            {blockX, blockY, blockZ},
            arguments,
            sharedBytes,
            stream,
            false,
            packedArguments(extra)});
  });
}
