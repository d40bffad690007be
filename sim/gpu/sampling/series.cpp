#include "sim/gpu/sampling/series.h"

#include <cmath>
#include <utility>

namespace parapet::sim {
namespace {

/// Samples agree if their cycles for each instruction are this close, and their units' instructions that close.
constexpr double rateTolerance = 0.05, sizeTolerance = 0.1;
/// In samples. A program's behaviour may change, so skips stop growing.
constexpr uint64_t firstSkip = 8, longestSkip = 64;

} // namespace

Series::Estimate Series::addTimed(Work unit) {
  if (unsettled_ != 0 && unit.cycles < sampleCycles) {
    --unsettled_;
    return {};
  }

  unsettled_ = 0;
  next_ = {{next_.cycles + unit.cycles, next_.instructions + unit.instructions}, next_.units + 1};
  if (next_.cycles < sampleCycles) return {};

  const Sample before = std::exchange(last_, std::exchange(next_, {}));
  if (before.units == 0) return {};

  const double change = last_.cyclesPerInstruction() / before.cyclesPerInstruction() - 1;
  const double growth = last_.instructionsPerUnit() / before.instructionsPerUnit() - 1;
  const Estimate correction{skippedCycles_ * change / 2,
                            skippedCycles_ * std::max(std::abs(change) - disagreement_, 0.0)};
  skippedCycles_ = 0;
  disagreement_ = std::abs(change);

  // Lengths that are no multiples of each other keep the samples from falling into step with a program's own period.
  const bool agrees = disagreement_ <= rateTolerance && std::abs(growth) <= sizeTolerance;
  skippedSamples_ =
      agrees ? std::clamp(3 * skippedSamples_ + 1, firstSkip, longestSkip) : skippedSamples_ / 4;
  skipsLeft_ = agrees ? skippedSamples_ * last_.units : 0;
  return correction;
}

Series::Estimate Series::addSkipped(uint64_t instructions, uint64_t units) {
  skipsLeft_ -= units;
  unsettled_ = settlingUnits_;
  const double cycles = double(instructions) * last_.cyclesPerInstruction();
  skippedCycles_ += cycles;

  // Work of another size may take anything from its instructions' share to the sample's own time.
  const double usual = double(units) * last_.instructionsPerUnit();
  const double difference = std::abs(double(instructions) - usual);
  if (difference <= sizeTolerance * usual) return {cycles, cycles * disagreement_};

  skipsLeft_ = 0;
  return {cycles, cycles * disagreement_ + difference * last_.cyclesPerInstruction()};
}

} // namespace parapet::sim
