// Timed samples of work that repeats, and the estimates for the repeats between them.
#pragma once

#include "sim/core/units.h"

#include <algorithm>

namespace parapet::sim {

/// Its *units* are the launches of one kernel at one size, or the waves of blocks of one launch. A *sample* is as many
/// timed units in a row as take sampleCycles. None are skipped until two samples agree, and then more after each.
class Series {
public:
  /// Page walks and refreshes hold a GPU up every few thousand cycles, so a sample must span several of each.
  static constexpr Cycle sampleCycles = 32768;

  struct Work {
    Cycle cycles = 0;
    uint64_t instructions = 0; ///< Of warps.
  };
  struct Estimate {
    double cycles = 0;
    double error = 0; ///< In cycles.
  };

  /// At the start and after each skip, so many units are left out of the sample, unless they are as long as one.
  explicit Series(unsigned settlingUnits) : settlingUnits_(settlingUnits), unsettled_(settlingUnits) {}

  /// If it completes a sample, returns how that changes the estimates since the last one, which lay between the two.
  Estimate addTimed(Work unit);
  /// How many units may come next without being timed.
  uint64_t skipsLeft() const { return skipsLeft_; }
  Estimate addSkipped(uint64_t instructions, uint64_t units);
  /// The work is about to change, so the samples so far say nothing of what follows.
  void restart() { *this = Series(settlingUnits_); }
  /// How many must be timed after a skip for another sample, if they are like the last.
  uint64_t unitsToSample() const { return last_.units == 1 ? 1 : settlingUnits_ + last_.units; }

private:
  struct Sample : Work {
    double cyclesPerInstruction() const {
      return double(cycles) / double(std::max<uint64_t>(instructions, 1));
    }
    double instructionsPerUnit() const { return double(instructions) / double(units); }

    uint64_t units = 0;
  };

  unsigned settlingUnits_, unsettled_;
  Sample last_, next_;
  double disagreement_ = 0;     ///< Of the last sample with the one before, as a fraction.
  uint64_t skippedSamples_ = 0; ///< The length of the latest skip.
  uint64_t skipsLeft_ = 0;
  double skippedCycles_ = 0; ///< Since the last sample.
};

} // namespace parapet::sim
