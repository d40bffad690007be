// Texel formats, which arrays and textures share.
#pragma once

#include "runtime/cuda/core/call.h"
#include "sim/ptx/exec/texture.h"

namespace parapet::cuda {

/// A descriptor with only its format set. Fails unless this is 1, 2 or 4 equal channels of a plain kind.
sim::ptx::TextureDescriptor describeFormat(const cudaChannelFormatDesc &format);

} // namespace parapet::cuda
