#include "sim/system/system.h"

#include "sim/cpu/host.h"
#include "sim/fabric/copier.h"
#include "sim/fabric/remote_memory.h"
#include "sim/gpu/gpu.h"

namespace parapet::sim {

System::System(Configuration wanted) : GpuSet(std::move(wanted)) {
  if (cpu::Cpu::wanted(configuration)) cpu_ = std::make_unique<cpu::Cpu>(*this);
  if (cpu_ && configuration.gpus > 1) throw ConfigurationError("--gpus needs a machine that is a GPU");
  if (cpu_ && Sampler::wanted(configuration))
    throw ConfigurationError("--sample needs a machine that is a GPU");

  const unsigned megahertz = DeviceLimits(configuration).clockMegahertz;
  host_ = cpu::Host::ifWanted(configuration, megahertz);

  links_ = std::make_unique<Links>(*this, megahertz);
  remote_ = std::make_unique<RemoteMemory>(*this, *links_);
  pager_ = std::make_unique<Pager>(*this, *links_, *remote_);
  copier_ = std::make_unique<Copier>(*this, *links_, *pager_);

  buildGpus(*pager_);
  for (unsigned index = 0; index < gpuCount(); ++index)
    gpu(index).memory().onRemote = std::bind_front(&RemoteMemory::access, remote_.get(), index);

  memory.onLap = std::bind_front(&System::forgetFreedPages, this);
  pages.onExhausted = memory.onLap;
}

System::~System() = default;

cpu::Cpu *System::cpu() { return host_ ? &host_->cpu : cpu_.get(); }

/// Before their addresses or their frames are used again, nothing may remember the pages that hold only freed objects.
void System::forgetFreedPages() {
  pager_->releaseFreedPages();
  pages.releaseFreedPages();
  for (unsigned index = 0; index < gpuCount(); ++index) gpu(index).mmu().forgetUnmapped();
}

void System::written(VirtualAddress start, uint64_t bytes, unsigned device) {
  spinWatch.progressed();
  if (!timing) return;

  pages.forEachPage(start, bytes, [&](uint64_t page, uint64_t offset, uint64_t piece) {
    const PageTable::Mapping mapping = pages.map(page, device);
    if (mapping.device != links_->cpu())
      gpu(mapping.device).memory().overwritten(mapping.frame + offset, piece);
  });
}

} // namespace parapet::sim
