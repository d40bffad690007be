// What makes a memory object an image. Its texels lie in the object's bytes, row by row, with no padding.
#pragma once

#include "runtime/opencl/entry.h"

#include <array>
#include <memory>

namespace parapet::opencl {

/// In texels: the limits of surfaces on NVIDIA's cards, and for a buffer that of a texture on linear memory.
constexpr size_t largestImage2d = 32768;
constexpr size_t largestImage3d = 16384;
constexpr size_t largestImageBuffer = size_t{1} << 27;
constexpr size_t largestImageArray = 2048;

struct Image {
  cl_mem_object_type type;
  cl_image_format format;
  size_t texelBytes;
  std::array<size_t, 3> size; ///< Texels, rows, and slices or layers. None is 0.
  /// Of the host's copy: what the program gave with CL_MEM_USE_HOST_PTR, and otherwise the device's.
  size_t hostRowPitch, hostSlicePitch;
  std::shared_ptr<_cl_mem> descriptors; ///< What a kernel is given. See abi/opencl_images.h.

  bool isArray() const { return type == CL_MEM_OBJECT_IMAGE1D_ARRAY || type == CL_MEM_OBJECT_IMAGE2D_ARRAY; }
  bool hasSlices() const { return isArray() || type == CL_MEM_OBJECT_IMAGE3D; }
  bool hasRows() const {
    return type == CL_MEM_OBJECT_IMAGE2D || type == CL_MEM_OBJECT_IMAGE2D_ARRAY ||
           type == CL_MEM_OBJECT_IMAGE3D;
  }
  size_t rowBytes() const { return size[0] * texelBytes; }
  size_t sliceBytes() const { return size[1] * rowBytes(); }
  size_t bytes() const { return size[2] * sliceBytes(); }
};

} // namespace parapet::opencl
