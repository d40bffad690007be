#include "driver-shim/report/places.h"

#include "sim/core/text.h"
#include "sim/ptx/exec/block.h"

namespace parapet::driver {

CodePlace placeOf(const sim::ptx::Launch &launch, const sim::ptx::Provenance &where, sim::ptx::Dim3 block,
                  sim::ptx::Dim3 thread) {
  return {.kernel = sim::readableName(launch.program->name()),
          .source = sourceOf(where),
          .location = describeLocation(where),
          .block = block,
          .thread = thread};
}

CodePlace placeOf(const sim::ptx::WarpAccess &access, unsigned lane) {
  const sim::ptx::Block &block = access.warp->block();
  return placeOf(block.grid().launch, *access.op->provenance, block.index(), access.warp->threadIndex(lane));
}

} // namespace parapet::driver
