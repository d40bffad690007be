// The estimates of --sample, against numbers worked out on paper.
#include "sim/gpu/sampling/series.h"

#include <gtest/gtest.h>

namespace parapet::sim {
namespace {

/// Each of its units is a whole sample, of about 40 cycles an instruction.
Series agreeingSeries() {
  Series series(1);
  series.addTimed({40000, 1000});
  series.addTimed({40800, 1000});
  return series;
}

TEST(Series, SkipsMoreAfterEachSampleThatAgrees) {
  Series series(1);
  std::vector<uint64_t> skips;
  for (const Cycle cycles : {60000, 40000, 41000, 40000, 40000, 40000, 44000, 44000}) {
    series.addTimed({cycles, 100});
    skips.push_back(series.skipsLeft());
  }
  EXPECT_EQ(skips, (std::vector<uint64_t>{0, 0, 8, 25, 64, 64, 0, 49}));
}

TEST(Series, ShortUnitsSettleAndThenMakeASampleTogether) {
  // After the two that settle, four units make each sample.
  Series series(2);
  for (unsigned unit = 0; unit < 2 + 4 + 3; ++unit) series.addTimed({unit < 2 ? 30000U : 10000U, 100});
  EXPECT_EQ(series.skipsLeft(), 0);

  series.addTimed({10000, 100});
  EXPECT_EQ(series.skipsLeft(), 8 * 4);
  EXPECT_EQ(series.unitsToSample(), 2 + 4);
}

TEST(Series, SamplesOfDifferentSizesDoNotAgree) {
  Series series(1);
  series.addTimed({40000, 100});
  series.addTimed({80000, 200});
  EXPECT_EQ(series.skipsLeft(), 0);
}

TEST(Series, EstimatesByInstructionsAndErrsByTheSamplesDisagreement) {
  // 40.8 cycles an instruction, from samples that are 2% apart.
  Series series = agreeingSeries();
  const Series::Estimate skipped = series.addSkipped(5000, 5);
  EXPECT_NEAR(skipped.cycles, 204000, 1e-3);
  EXPECT_NEAR(skipped.error, 4080, 1e-3);

  // The next is 10% slower. The skipped work lay between, and its error grows from 2% to 10%.
  const Series::Estimate correction = series.addTimed({44880, 1000});
  EXPECT_NEAR(correction.cycles, 10200, 1e-3);
  EXPECT_NEAR(correction.error, 16320, 1e-3);
}

TEST(Series, SkippedWorkOfAnotherSizeIsUncertainAndEndsTheSkip) {
  Series series = agreeingSeries();
  const Series::Estimate skipped = series.addSkipped(3000, 1);
  EXPECT_NEAR(skipped.cycles, 122400, 1e-3);
  EXPECT_NEAR(skipped.error, 0.02 * 122400 + 81600, 1e-3);
  EXPECT_EQ(series.skipsLeft(), 0);
}

} // namespace
} // namespace parapet::sim
