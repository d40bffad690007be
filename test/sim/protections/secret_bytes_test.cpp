// The two ways of holding a set of bytes, against a plain one.
#include "abi/byte_pattern.h"
#include "sim/secrets/byte_set.h"

#include <gtest/gtest.h>
#include <random>
#include <set>

namespace parapet::sim::secrets {
namespace {

using abi::BytePattern;
using Offsets = std::set<int64_t>;

Offsets offsetsOf(const BytePattern &pattern) {
  Offsets offsets;
  pattern.forEachRun(-10000, 10000, [&](int64_t from, int64_t to) {
    while (from < to) offsets.insert(from++);
  });
  return offsets;
}

TEST(BytePattern, TellsTwoMembersOfAnArrayApart) {
  const BytePattern elements = BytePattern::runs(0, BytePattern::far, 60, 1);
  const BytePattern rounds = elements.widened(4), keys = elements.plus({4, 56});
  EXPECT_FALSE(rounds.mayOverlap(keys));
  EXPECT_TRUE(keys.surelyContains({64, 8}));
  EXPECT_FALSE(keys.surelyContains({56, 8}));
}

TEST(BytePattern, NeverLosesAByte) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  const auto below = [&](int64_t limit) { return int64_t(random() % limit); };
  const auto some = [&] {
    const int64_t first = below(60) - 30;
    return BytePattern::runs(first, first + below(60), below(20), 1 + below(6));
  };

  for (int round = 0; round < 5000; ++round) {
    const BytePattern one = some(), other = some();
    const Offsets ones = offsetsOf(one), others = offsetsOf(other);
    const Offsets joined = offsetsOf(one.joined(other)), sums = offsetsOf(one.plus(other));

    ASSERT_TRUE(std::ranges::includes(joined, ones) && std::ranges::includes(joined, others));
    ASSERT_TRUE(!one.surelyContains(other) || std::ranges::includes(ones, others));
    for (const int64_t offset : ones) {
      ASSERT_TRUE(!others.contains(offset) || one.mayOverlap(other));
      ASSERT_TRUE(std::ranges::all_of(others, [&](int64_t each) { return sums.contains(offset + each); }));
    }
  }
}

TEST(ByteSet, AgreesWithAByteForEachAddress) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  ByteSet set;
  std::vector<bool> expected(8192);

  for (int round = 0; round < 2000; ++round) {
    const ByteRun run{random() % 4096, 1 + random() % 4096 / (1 + random() % 50)};
    const auto first = expected.begin() + long(run.start), last = first + long(run.bytes);
    ASSERT_EQ(set.containsAny(run), std::find(first, last, true) != last);

    if (round % 3 == 2) {
      const uint64_t to = random() % 4096;
      set.copy(to, run);
      const std::vector<bool> moved(first, last);
      std::copy(moved.begin(), moved.end(), expected.begin() + long(to));
    } else {
      set.assign(run, round % 3 == 0);
      std::fill(first, last, round % 3 == 0);
    }

    std::vector<bool> found(expected.size());
    for (const ByteRun &each : set.runsIn()) std::fill_n(found.begin() + long(each.start), each.bytes, true);
    ASSERT_EQ(found, expected);
  }
}

} // namespace
} // namespace parapet::sim::secrets
