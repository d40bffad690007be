// The commands that move an image's texels: read, write, copy, fill and map.
#include "runtime/opencl/image_format.h"
#include "runtime/opencl/transfer.h"

namespace parapet::opencl {
namespace {

using driver::Extent;
using Triple = std::array<size_t, 3>;

/// A box of an image's texels.
struct Box {
  Box(const Queue &queue, cl_mem handle, const size_t *origin, const size_t *region)
      : memory(imageIn(*queue.context, handle)), image(*memory->image), start(axesOf(origin)) {
    const Triple count = axesOf(region);
    for (size_t axis = 0; axis < count.size(); ++axis)
      require(count[axis] != 0 && sim::fitsWithin(start[axis], count[axis], image.size[axis]),
              CL_INVALID_VALUE);

    start[0] *= image.texelBytes;
    extent = {count[0] * image.texelBytes, count[1], count[2]};
  }

  /// The second number names a layer in an array of 1D images, where the third does in all others.
  Triple axesOf(const size_t *given) const {
    require(given, CL_INVALID_VALUE);
    if (image.type == CL_MEM_OBJECT_IMAGE1D_ARRAY) return {given[0], given[2], given[1]};
    return {given[0], given[1], given[2]};
  }

  Place place() const {
    return {memory, layoutOf(start.data(), extent, image.rowBytes(), image.sliceBytes())};
  }

  /// The same texels, packed from an offset.
  Layout packedAt(size_t offset, size_t rowPitch = 0, size_t slicePitch = 0) const {
    return layoutOf(Triple{offset}.data(), extent, rowPitch, slicePitch);
  }

  std::shared_ptr<Buffer> memory;
  const Image &image;
  Triple start; ///< In bytes, rows and slices.
  Extent extent;
};

template <cl_command_type type, class Host>
Request exchangeTexels(Queue &queue, cl_mem image, cl_bool blocking, const size_t *origin,
                       const size_t *region, size_t rowPitch, size_t slicePitch, Host *host) {
  const Box box(queue, image, origin, region);
  require(slicePitch == 0 || box.image.hasSlices(), CL_INVALID_VALUE);
  return exchange(type, blocking, box.place(), host, box.packedAt(0, rowPitch, slicePitch), box.extent);
}

Request copyTexels(Queue &queue, cl_mem source, cl_mem target, const size_t *sourceOrigin,
                   const size_t *targetOrigin, const size_t *region) {
  const cl_image_format &format = imageIn(*queue.context, source)->image->format;
  const cl_image_format &other = imageIn(*queue.context, target)->image->format;
  require(format.image_channel_order == other.image_channel_order &&
              format.image_channel_data_type == other.image_channel_data_type,
          CL_IMAGE_FORMAT_MISMATCH);

  const Box from(queue, source, sourceOrigin, region);
  const Box to(queue, target, targetOrigin, region);

  // An array of 1D images has one row in each layer, so its pitches are equal, and its layers can pass for rows.
  const Extent &extent = to.image.type == CL_MEM_OBJECT_IMAGE1D_ARRAY ? from.extent : to.extent;
  return copy(CL_COMMAND_COPY_IMAGE, from.place(), to.place(), extent);
}

Request copyToBuffer(Queue &queue, cl_mem image, cl_mem buffer, const size_t *origin, const size_t *region,
                     size_t offset) {
  const Box box(queue, image, origin, region);
  return copy(CL_COMMAND_COPY_IMAGE_TO_BUFFER, box.place(),
              {bufferIn(*queue.context, buffer), box.packedAt(offset)}, box.extent);
}

Request copyFromBuffer(Queue &queue, cl_mem buffer, cl_mem image, size_t offset, const size_t *origin,
                       const size_t *region) {
  const Box box(queue, image, origin, region);
  return copy(CL_COMMAND_COPY_BUFFER_TO_IMAGE, {bufferIn(*queue.context, buffer), box.packedAt(offset)},
              box.place(), box.extent);
}

Request fillTexels(Queue &queue, cl_mem image, const void *colour, const size_t *origin,
                   const size_t *region) {
  const Box box(queue, image, origin, region);
  require(colour, CL_INVALID_VALUE);
  return fill(CL_COMMAND_FILL_IMAGE, box.place(), box.extent, texelOf(box.image.format, colour));
}

void *mapTexels(cl_command_queue handle, cl_mem image, cl_bool blocking, cl_map_flags flags,
                const size_t *origin, const size_t *region, size_t *rowPitch, size_t *slicePitch,
                cl_uint count, const cl_event *events, cl_event *event) {
  const auto queue = Queue::share(handle);
  const Box box(*queue, image, origin, region);
  require(rowPitch && (slicePitch || !box.image.hasSlices()), CL_INVALID_VALUE);

  const Layout inView =
      layoutOf(box.start.data(), box.extent, box.image.hostRowPitch, box.image.hostSlicePitch);

  *rowPitch = inView.rowPitch;
  if (slicePitch) *slicePitch = box.image.hasSlices() ? inView.slicePitch : 0;

  return map(*queue,
             {CL_COMMAND_MAP_IMAGE, blocking != CL_FALSE, flags, queue->waitList(count, events), event},
             box.place(), inView, box.extent);
}

} // namespace

void addImageTransferEntries(cl_icd_dispatch &table) {
  table.clEnqueueReadImage = entry<exchangeTexels<CL_COMMAND_READ_IMAGE, void>>;
  table.clEnqueueWriteImage = entry<exchangeTexels<CL_COMMAND_WRITE_IMAGE, const void>>;
  table.clEnqueueCopyImage = entry<copyTexels>;
  table.clEnqueueCopyImageToBuffer = entry<copyToBuffer>;
  table.clEnqueueCopyBufferToImage = entry<copyFromBuffer>;
  table.clEnqueueFillImage = entry<fillTexels>;
  table.clEnqueueMapImage = entry<mapTexels>;
}

} // namespace parapet::opencl
