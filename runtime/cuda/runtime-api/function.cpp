// What programs ask and set about kernels: handles, attributes and occupancy.
#include "runtime/cuda/core/function.h"
#include "runtime/cuda/core/module.h"
#include "runtime/cuda/runtime-api/api.h"

#include <algorithm>

using namespace parapet;
using namespace parapet::cuda;

namespace {

template <class Handle> cudaError_t giveHandle(Handle *handle, const void *function) {
  return api([&] { at(handle) = reinterpret_cast<Handle>(const_cast<Kernel *>(&kernelOf(function))); });
}

} // namespace

cudaError_t cudaGetKernel(cudaKernel_t *kernel, const void *function) { return giveHandle(kernel, function); }

extern "C" cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *function) {
  return giveHandle(kernel, function);
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t *handle, const void *function) {
  return giveHandle(handle, function);
}

cudaError_t cudaFuncGetName(const char **name, const void *function) {
  return api([&] { at(name) = kernelOf(function).name.c_str(); });
}

cudaError_t cudaFuncGetParamInfo(const void *function, size_t index, size_t *offset, size_t *bytes) {
  return api([&] {
    const auto &parameters = loadedKernel(function).program->parameters;
    require(index < parameters.size());
    at(offset) = parameters[index].offset;
    if (bytes) *bytes = parameters[index].bytes;
  });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *function) {
  return api([&] { at(attributes) = attributesOf(function); });
}

cudaError_t cudaFuncSetAttribute(const void *function, cudaFuncAttribute attribute, int value) {
  return api([&] { setAttribute(function, attribute, value); });
}

// CUDA defines these as preferences, which a device with fixed caches and banks ignores.

cudaError_t cudaFuncSetCacheConfig(const void *function, cudaFuncCache preference) {
  return api([&] {
    kernelOf(function);
    require(unsigned(preference) <= cudaFuncCachePreferEqual);
  });
}

cudaError_t cudaFuncSetSharedMemConfig(const void *function, cudaSharedMemConfig banks) {
  return api([&] {
    kernelOf(function);
    require(unsigned(banks) <= cudaSharedMemBankSizeEightByte);
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *function, int threads,
                                                          size_t sharedBytes) {
  return api([&] { at(blocks) = occupancyOf(function, threads, sharedBytes); });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, const void *function,
                                                                   int threads, size_t sharedBytes,
                                                                   unsigned flags) {
  if (const cudaError_t error = api([&] { require(flags <= cudaOccupancyDisableCachingOverride); }))
    return error;
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, sharedBytes);
}

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t *sharedBytes, const void *function, int blocks,
                                                      int threads) {
  return api([&] {
    const LoadedKernel &kernel = loadedKernel(function);
    const auto fits = [&](uint64_t bytes) { return occupancyOf(function, threads, bytes) >= blocks; };
    require(blocks > 0 && fits(0));

    // Binary search, one bit at a time from the highest.
    uint64_t most = 0;
    for (uint64_t step = uint64_t{1} << 31; step != 0; step /= 2)
      if (most + step <= kernel.maxDynamicSharedBytes && fits(most + step)) most += step;

    at(sharedBytes) = most;
  });
}
