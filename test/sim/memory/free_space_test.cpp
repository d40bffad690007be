#include "sim/memory/free_space.h"

#include <gtest/gtest.h>
#include <random>

namespace parapet::sim {
namespace {

TEST(FreeSpace, TakesTheSmallestHoleThatFits) {
  FreeSpace space(0, 100);
  ASSERT_FALSE(space.take(60)->reused);
  space.giveBack(0, 30);
  space.giveBack(40, 10);

  const FreeSpace::Range range = *space.take(8);
  EXPECT_EQ(range.address, 40);
  EXPECT_TRUE(range.reused);
  EXPECT_FALSE(space.take(41));
}

TEST(FreeSpace, NeverOverlapsAndRefusesOnlyWhatCannotFit) {
  constexpr uint64_t size = 256;
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
  FreeSpace space(0, size);
  std::string map(size, '.');
  std::vector<std::pair<uint64_t, uint64_t>> taken;

  for (int step = 0; step < 5000; ++step) {
    const uint64_t bytes = 1 + random() % 40;
    const std::string hole(bytes, '.');
    if (const auto range = space.take(bytes)) {
      ASSERT_EQ(map.substr(range->address, bytes), hole);
      map.replace(range->address, bytes, bytes, 'x');
      taken.emplace_back(range->address, bytes);
      continue;
    }

    ASSERT_EQ(map.find(hole), std::string::npos);
    std::swap(taken[random() % taken.size()], taken.back());
    const auto [address, length] = taken.back();
    taken.pop_back();
    space.giveBack(address, length);
    map.replace(address, length, length, '.');
  }
}

} // namespace
} // namespace parapet::sim
