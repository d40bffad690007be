// Puts faults into the image of DRAM, to show that they are found.
#pragma once

#include "sim/protections/encryption/counter_tree.h"

#include <random>

namespace parapet::sim::encryption {

enum class MemoryFault : uint8_t { Data, Mac, Counter, Tree, Swap, Replay };
constexpr unsigned memoryFaults = 6;

class Attacker {
public:
  /// Whether the options ask for faults. Throws ConfigurationError if they could never be injected.
  static bool wanted(const Configuration &configuration);
  /// Says so, if the options ask for faults and a run with these totals has had none.
  static std::optional<std::string> missedAttack(const Configuration &configuration,
                                                 const EngineCounters &counters, const CounterTotals &totals);

  Attacker(Simulation &simulation, const EngineDesign &design, const CounterTree &tree, DramImage &image);

  /// Keeps the line as it is, with its MAC and its block of counters, for a replay.
  void beforeWrite(PhysicalAddress line);
  /// Injects the options' next fault, if it is due and this read will meet it.
  void beforeRead(PhysicalAddress line, bool readsCounter);
  /// Changes the line, its counters, or the node above those. A swap is with `other`. False if the tree has no
  /// such node, or a replay has nothing to replay.
  bool inject(MemoryFault fault, PhysicalAddress line, PhysicalAddress other);

private:
  struct Recording {
    DramImage::Stored line, counters;
  };

  DramImage::Stored peek(PhysicalAddress line) { return image_.peek(line, tree_.counter(line)); }
  void flipBit(PhysicalAddress address, DramImage::Stored stored);
  MemoryFault chooseFault();

  const EngineDesign &design_;
  const CounterTree &tree_;
  DramImage &image_;
  std::mt19937_64 random_;
  std::string kind_;
  MemoryFault next_;
  uint64_t left_;
  uint64_t interval_;
  uint64_t readsSinceFault_ = 0;
  std::optional<PhysicalAddress> lastRead_;
  std::unordered_map<uint64_t, Recording> recordings_;
  uint64_t &injected_;
};

} // namespace parapet::sim::encryption
