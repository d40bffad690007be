// `--sample`: which launches and waves of blocks are timed, and what the others are taken to cost.
#pragma once

#include "sim/gpu/sampling/cache_warmer.h"
#include "sim/gpu/sampling/series.h"

#include <map>

namespace parapet::sim {

class GpuSet;
struct ResidentKernel;

class Sampler {
public:
  static bool wanted(const Configuration &configuration);

  /// Throws ConfigurationError for a machine that cannot be sampled.
  Sampler(GpuSet &gpus, MemorySystem &memory, Mmu &mmu);

  /// At a kernel's start. True if all of it is to run without timing. A wave is as many blocks as the GPU holds.
  bool begin(ResidentKernel &kernel, uint64_t blocksPerWave);
  /// When a block has started. It may run later ones without timing, and take them out of the kernel's work.
  void blockStarted(ResidentKernel &kernel);
  /// Returns the estimated cycles, which are to be added to those that have been timed.
  Cycle end(const ResidentKernel &kernel);

private:
  /// The launches of one kernel with one shape of block, and grids of nearly one size.
  struct Kind {
    Series series;
    double owedCycles = 0;        ///< By which the estimates of launches that have been reported fell short.
    uint64_t warmingLaunches = 1; ///< At the end of a skip.
    uint64_t launches = 0;
    uint64_t latestSerial = 0;
    std::vector<std::byte> parameters; ///< Of its latest launch.
    std::vector<uint64_t>
        changedAt; ///< For each word of those, the count of its launches at the last change.
  };
  using KindKey = std::tuple<uint64_t, uint64_t, uint64_t, int>;

  struct Waves {
    uint64_t blocks; ///< In each.
    Series series;
    std::optional<Series::Work> waveStart;
    uint64_t skippedInstructions = 0;
  };

  /// Of the one launch that is being sampled.
  struct Current {
    const ResidentKernel *kernel;
    Kind *kind;
    uint64_t serial;      ///< Launches that have been made by its start.
    uint64_t allocations; ///< The L2's, likewise.
    bool isSkipped;
    std::optional<Waves> waves;
    Series::Estimate estimate;
  };

  bool canSample(const ResidentKernel &kernel) const;
  static void noteParameters(Kind &kind, std::span<const std::byte> parameters);
  uint64_t unitsToWarm(uint64_t timedUnits, uint64_t allocations) const;
  void skipWaves(ResidentKernel &kernel, uint64_t count);
  bool runWithoutTiming(ResidentKernel &kernel, uint64_t blocks);
  static Series::Estimate estimateLaunch(Kind &kind, uint64_t instructions);
  void add(Series::Estimate estimate);

  GpuSet &gpus_;
  MemorySystem &memory_;
  CacheWarmer warmer_;
  std::map<KindKey, Kind> kinds_;
  std::optional<Current> current_;
  uint64_t latestDue_ = 0; ///< The serial number of the latest launch whose kind was timed, or soon will be.
  uint64_t &skippedLaunches_, &skippedBlocks_, &skippedInstructions_, &estimatedCycles_, &errorCycles_;
};

} // namespace parapet::sim
