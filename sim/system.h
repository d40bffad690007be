// A whole simulated machine.
#pragma once

#include "sim/core/simulation.h"
#include "sim/memory/page_table.h"
#include "sim/ptx/functional.h"
#include "sim/ptx/spin_watch.h"

#include <memory>

namespace parapet::sim {

namespace cpu {
class Cpu;
class Host;
} // namespace cpu
class Gpu;
class Links;
class Pager;
class RemoteMemory;

class System : public Simulation {
public:
  /// Throws ConfigurationError if no such machine can be built.
  explicit System(Configuration configuration);
  ~System();

  Gpu &gpu(unsigned index) { return *gpus_.at(index); }
  unsigned gpuCount() const { return configuration.gpus; }
  /// How many GPUs make up what programs see as one device.
  unsigned gpusPerDevice() const { return pages.unified() ? gpuCount() : 1; }
  /// Whether it has no GPUs to run kernels on.
  bool isCpu() const { return cpu_ != nullptr; }
  /// Null unless the GPUs have one.
  cpu::Host *host() { return host_.get(); }
  /// Null unless the machine is a CPU, or has one as its host.
  cpu::Cpu *cpu();
  Links &links() { return *links_; }
  Pager &pager() { return *pager_; }

  /// Gives each GPU of the device an equal stretch of the blocks. `done` is called from a later event.
  void launch(unsigned device, ptx::Launch &launch, std::function<void()> done);
  /// Ends a launch with a fault. Its `done` is called later, as usual.
  void stop(ptx::Launch &launch, ptx::Fault fault);
  /// Runs the functional kernels that have paused up to their next pause, in no simulated time. Call it when the
  /// timeline has nothing to do. False if there is none.
  bool resumePaused();
  /// Those whose `done` has yet to be called.
  uint64_t runningLaunches() const { return runningLaunches_; }
  /// The blocks of all GPUs that have been started and have not retired.
  std::vector<ptx::Block *> residentBlocks();

  /// Call it when the spin watch is due. True if every launch spins, or waits for the room that those hold.
  bool allLaunchesSpin();
  /// For each launch that has unfinished blocks resident, where their warps stand.
  std::vector<std::pair<ptx::Launch *, ptx::Fault>> describeSpins();

  /// A copy on this device has put new bytes in memory.
  void written(VirtualAddress start, uint64_t bytes, unsigned device);

  AddressSpace memory;
  PageTable pages;
  ptx::PointerShadow shadow;
  ptx::FunctionalRunner functional;
  ptx::SpinWatch spinWatch;
  bool timing; ///< Off from the start in a functional run, and from its limit on in a timed one.
  uint64_t launches = 0, timedThreadInstructions = 0;
  /// Called often while a kernel runs, with the number of blocks that it has started. True asks a functional
  /// kernel to pause.
  std::function<bool(const ptx::Launch &, uint64_t)> reportProgress = [](const ptx::Launch &, uint64_t) {
    return false;
  };

private:
  void forgetFreedPages();

  uint64_t runningLaunches_ = 0;
  std::unique_ptr<cpu::Cpu> cpu_;
  std::unique_ptr<cpu::Host> host_;
  std::unique_ptr<Links> links_;
  std::unique_ptr<Pager> pager_;
  std::unique_ptr<RemoteMemory> remote_;
  std::vector<std::unique_ptr<Gpu>> gpus_;
};

} // namespace parapet::sim
