// A machine's GPUs, with the memory and the launches that they share.
#pragma once

#include "sim/core/simulation.h"
#include "sim/gpu/recording/recorder.h"
#include "sim/memory/driver_memory.h"
#include "sim/memory/page_table.h"
#include "sim/ptx/exec/functional.h"
#include "sim/ptx/exec/spin_watch.h"

#include <memory>

namespace parapet::sim {

class Gpu;
class Iommu;

class GpuSet : public Simulation {
public:
  Gpu &gpu(unsigned index) { return *gpus_.at(index); }
  unsigned gpuCount() const { return configuration.gpus; }
  /// How many GPUs make up what programs see as one device.
  unsigned gpusPerDevice() const { return pages.unified() ? gpuCount() : 1; }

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

  AddressSpace memory;
  PageTable pages;
  DriverMemory driverMemory;
  ptx::PointerShadow shadow;
  ptx::FunctionalRunner functional;
  Recorder recorder;
  ptx::CodeFinder findCode;
  ptx::SpinWatch spinWatch;
  /// For whatever reads or changes memory's contents while a timed kernel runs. No block is then executed ahead.
  bool executesInStep = false;
  bool timing; ///< Off from the start in a functional run, and from its limit on in a timed one.
  uint64_t launches = 0;
  uint64_t launchesInPreparation = 0; ///< The driver is still at work on them, and will launch them.
  uint64_t timedThreadInstructions = 0;
  /// Called often while a kernel runs, with the number of blocks that it has started. True asks a functional
  /// kernel to pause.
  std::function<bool(const ptx::Launch &, uint64_t)> reportProgress = [](const ptx::Launch &, uint64_t) {
    return false;
  };

protected:
  /// Both throw ConfigurationError if no such machine can be built.
  explicit GpuSet(Configuration configuration);
  void buildGpus(Iommu &iommu);
  ~GpuSet();

private:
  uint64_t runningLaunches_ = 0;
  std::vector<std::unique_ptr<Gpu>> gpus_;
};

} // namespace parapet::sim
