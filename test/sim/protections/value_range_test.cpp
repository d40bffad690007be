// A range must hold every value that the operation can give.
#include "sim/protections/coalescing/value_range.h"

#include <gtest/gtest.h>
#include <random>

namespace parapet::sim::coalescing {
namespace {

TEST(ValueRange, BoundsATableLookUp) {
  const ValueRange index = ValueRange::any(32).bitAnd({32, 255}).resized(64, false);
  const ValueRange address = index.times({64, 4}).plus({64, 0x1000});
  EXPECT_EQ(address.first(), 0x1000U);
  EXPECT_EQ(address.span(), 1020U);
}

TEST(ValueRange, ExtendsASignedByteAroundZero) {
  const ValueRange wide = ValueRange::any(8).resized(64, true);
  EXPECT_EQ(int64_t(wide.first()), -128);
  EXPECT_EQ(wide.span(), 255U);
}

TEST(ValueRange, HoldsEachResult) {
  std::mt19937_64 random(1); // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  const auto some = [&] {
    return ValueRange(16, random() >> random() % 16 >> 48, random() >> 48 >> random() % 17);
  };
  const auto memberOf = [&](const ValueRange &range) {
    return uint16_t(range.first() + random() % (range.span() + 1));
  };

  for (int round = 0; round < 200000; ++round) {
    const ValueRange one = some(), other = some(),
                     count(32, random() % 18, random() % 4 == 0 ? random() % 4 : 0);
    const uint64_t a = memberOf(one), b = memberOf(other), shift = memberOf(count);
    const int64_t signedA = int16_t(a), signedB = int16_t(b);

    ASSERT_TRUE(one.plus(other).contains(a + b));
    ASSERT_TRUE(one.negated().contains(-a));
    ASSERT_TRUE(one.inverted().contains(~a));
    ASSERT_TRUE(one.times(other).contains(a * b));
    ASSERT_TRUE(one.bitAnd(other).contains(a & b));
    ASSERT_TRUE(one.bitOr(other).contains(a | b));
    ASSERT_TRUE(one.bitXor(other).contains(a ^ b));
    ASSERT_TRUE(one.shiftedLeft(count).contains(a << shift));
    ASSERT_TRUE(one.shiftedRight(count, false).contains(a >> shift));
    ASSERT_TRUE(one.shiftedRight(count, true).contains(signedA >> shift));
    ASSERT_TRUE(b == 0 || one.remainder(other, false).contains(a % b));
    ASSERT_TRUE(b == 0 || one.remainder(other, true).contains(signedA % signedB));
    ASSERT_TRUE(one.lesser(other, false).contains(std::min(a, b)));
    ASSERT_TRUE(one.lesser(other, true).contains(std::min(signedA, signedB)));
    ASSERT_TRUE(one.greater(other, false).contains(std::max(a, b)));
    ASSERT_TRUE(one.greater(other, true).contains(std::max(signedA, signedB)));
    ASSERT_TRUE(one.joined(other).contains(a) && one.joined(other).contains(b));
    ASSERT_TRUE(one.resized(64, false).contains(a) && one.resized(64, true).contains(signedA));
    ASSERT_TRUE(one.resized(8, false).contains(a));
  }
}

} // namespace
} // namespace parapet::sim::coalescing
