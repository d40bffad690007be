// A sampler: how a kernel's reads address and filter an image.
#pragma once

#include "runtime/opencl/context.h"
#include "sim/ptx/exec/texture.h"

namespace parapet::opencl {

struct Sampling {
  static std::vector<Sampling> all();

  /// What a kernel is given. See abi/opencl_images.h.
  uint64_t slot() const;
  void applyTo(sim::ptx::TextureDescriptor &texture) const;

  bool normalisedCoordinates;
  cl_addressing_mode addressing;
  cl_filter_mode filter;
};

} // namespace parapet::opencl

struct _cl_sampler : parapet::opencl::Object<_cl_sampler, CL_INVALID_SAMPLER> {
  _cl_sampler(std::shared_ptr<_cl_context> context, parapet::opencl::Sampling sampling)
      : context(std::move(context)), sampling(sampling) {}

  const std::shared_ptr<_cl_context> context;
  const parapet::opencl::Sampling sampling;
};

namespace parapet::opencl {
using Sampler = _cl_sampler;
}
