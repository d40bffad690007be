// What devices say about themselves.
#pragma once

#include "runtime/cuda/core/call.h"

namespace parapet::cuda {

constexpr uint64_t largestPitch = INT32_MAX;
constexpr int widestLinearTexture = 1 << 28; ///< In texels.

const cudaDeviceProp &propertiesOf(int device);
int attributeOf(int device, cudaDeviceAttr attribute);

} // namespace parapet::cuda
