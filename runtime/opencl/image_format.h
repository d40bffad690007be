// The formats that an image can have, and how a texel of each is laid out.
#pragma once

#include "runtime/opencl/entry.h"
#include "sim/ptx/exec/texture.h"

namespace parapet::opencl {

std::vector<cl_image_format> supportedImageFormats();

/// A descriptor with only the format filled in. Throws if the format is invalid, or is not supported.
sim::ptx::TextureDescriptor describeFormat(const cl_image_format &format);

/// The texel that a kernel's write of this colour would store. The colour is four floats, ints or uints.
std::vector<std::byte> texelOf(const cl_image_format &format, const void *colour);

} // namespace parapet::opencl
