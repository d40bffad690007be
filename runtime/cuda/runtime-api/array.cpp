// CUDA arrays, stored row by row.
#include "runtime/cuda/runtime-api/array.h"

#include "runtime/cuda/core/memory.h"
#include "runtime/cuda/core/properties.h"
#include "runtime/cuda/runtime-api/api.h"

#include <algorithm>

namespace parapet::cuda {

sim::ptx::TextureDescriptor describeFormat(const cudaChannelFormatDesc &format) {
  using Channel = sim::ptx::TextureDescriptor::Channel;
  if (format.f > cudaChannelFormatKindNone) refuse("packed, planar and block-compressed texel formats");
  const int bits = format.x;
  uint8_t channels = 1;
  if (format.w != 0)
    channels = 4;
  else if (format.y != 0)
    channels = 2;

  const bool isFloat = format.f == cudaChannelFormatKindFloat;
  require(format.f != cudaChannelFormatKindNone && (bits == 32 || bits == 16 || (bits == 8 && !isFloat)) &&
              format.y == (channels > 1 ? bits : 0) && format.z == format.w &&
              format.w == (channels > 2 ? bits : 0),
          cudaErrorInvalidChannelDescriptor);

  const Channel integer = format.f == cudaChannelFormatKindSigned ? Channel::Signed : Channel::Unsigned;
  return {
      .channel = isFloat ? Channel::Float : integer, .channels = channels, .channelBytes = uint8_t(bits / 8)};
}

namespace {

void checkShape(cudaExtent extent, unsigned flags) {
  const cudaDeviceProp &device = propertiesOf(currentDevice());
  const auto within = [&](size_t width, size_t height, size_t depth) {
    require(extent.width != 0 && extent.width <= width && extent.height <= height && extent.depth <= depth);
  };

  if (flags & cudaArrayTextureGather) {
    require(extent.height != 0 && (flags & (cudaArrayCubemap | cudaArrayLayered)) == 0);
    within(device.maxTexture2DGather[0], device.maxTexture2DGather[1], 0);
  } else if (flags & cudaArrayCubemap) {
    require(extent.width == extent.height && extent.depth % 6 == 0 && extent.depth != 0);
    within(device.maxTextureCubemap, device.maxTextureCubemap,
           flags & cudaArrayLayered ? device.maxTextureCubemapLayered[1] : 6);
  } else if (flags & cudaArrayLayered) {
    require(extent.depth != 0);
    within(device.maxTexture2DLayered[0], device.maxTexture2DLayered[1], device.maxTexture2DLayered[2]);
  } else if (extent.depth != 0) {
    require(extent.height != 0);
    within(device.maxTexture3D[0], device.maxTexture3D[1], device.maxTexture3D[2]);
  } else {
    within(device.maxTexture2D[0], device.maxTexture2D[1], 0);
  }
}

} // namespace
} // namespace parapet::cuda

using namespace parapet;
using namespace parapet::cuda;

cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}

cudaError_t cudaMalloc3DArray(cudaArray_t *handle, const cudaChannelFormatDesc *format, cudaExtent extent,
                              unsigned flags) {
  return api([&] {
    require(handle);
    if (flags & (cudaArraySparse | cudaArrayDeferredMapping | cudaArrayColorAttachment))
      refuse("sparse, deferred and colour-attachment arrays");
    require((flags & ~(cudaArrayLayered | cudaArraySurfaceLoadStore | cudaArrayCubemap |
                       cudaArrayTextureGather)) == 0);

    const auto texel = describeFormat(at(format));
    checkShape(extent, flags);

    const unsigned texelBytes = texel.channels * texel.channelBytes;
    const driver::Extent layout{extent.width * texelBytes, std::max<size_t>(1, extent.height),
                                std::max<size_t>(1, extent.depth)};

    forbidUnsafeCall();
    Context &context = currentContext();
    const sim::MemoryObject &object = allocate(context, layout.bytes(), "cudaMallocArray");
    *handle = const_cast<cudaArray_t>(
        state().arrays.add({context.handle, *format, extent, flags, &object, layout, texelBytes}));
  });
}

cudaError_t cudaMallocArray(cudaArray_t *handle, const cudaChannelFormatDesc *format, size_t width,
                            size_t height, unsigned flags) {
  return cudaMalloc3DArray(handle, format, {width, height, 0}, flags);
}

cudaError_t cudaFreeArray(cudaArray_t handle) {
  return api([&] {
    if (!handle) return;

    const sim::MemoryObject &object = *state().arrays[handle].object;
    forbidUnsafeCall();
    state().arrays.remove(handle);
    releaseWhenIdle(object);
  });
}

cudaError_t cudaArrayGetInfo(cudaChannelFormatDesc *format, cudaExtent *extent, unsigned *flags,
                             cudaArray_t handle) {
  return api([&] {
    const Array &array = state().arrays[handle];
    if (format) *format = array.format;
    if (extent) *extent = array.extent;
    if (flags) *flags = array.flags;
  });
}

cudaError_t cudaGetChannelDesc(cudaChannelFormatDesc *format, cudaArray_const_t array) {
  return api([&] { at(format) = state().arrays[array].format; });
}
