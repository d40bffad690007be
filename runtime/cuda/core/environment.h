// The environment variables that CUDA reads.
#pragma once

#include <cuda_runtime_api.h>
#include <vector>

namespace parapet::cuda {

/// The machine's devices that CUDA_VISIBLE_DEVICES shows, in its order. They are all alike, so only the identity of a
/// program's device depends on which one it is.
const std::vector<unsigned> &visibleDevices();
cudaUUID_t uuidOf(unsigned machineDevice);

/// CUDA_LAUNCH_BLOCKING
bool launchesBlock();

} // namespace parapet::cuda
