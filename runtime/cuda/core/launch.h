// Kernel launches.
#pragma once

#include "runtime/cuda/core/call.h"

#include <span>

namespace parapet::cuda {

struct LaunchRequest {
  const void *function;
  dim3 grid, block;
  void **arguments; ///< A pointer to each.
  size_t sharedBytes;
  cudaStream_t stream;
  bool cooperative = false;
  std::span<const std::byte> packedArguments; ///< In place of `arguments`.
};

void launch(const LaunchRequest &request);

} // namespace parapet::cuda
