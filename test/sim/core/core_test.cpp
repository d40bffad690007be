// Options, the timeline, and the tables that caches are made of.
#include "sim/core/error.h"
#include "sim/core/options.h"
#include "sim/core/timeline.h"
#include "sim/memory/cache_line.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

namespace parapet::sim {
namespace {

TEST(Options, SizesAreReadAsPeopleWriteThem) {
  const Option &size = *Option::all().at("l1.size");
  for (const char *text : {"16384", "16KB", "16 KiB", " 16k ", "16_384", "0.015625 MiB"})
    EXPECT_EQ(std::get<uint64_t>(size.parse(text)), 16384) << text;
  for (const char *text : {"", "KB", "-16KB", "16 kilos", "1.0001KB", "1GiB", "nan"})
    EXPECT_THROW(size.parse(text), ConfigurationError) << text;
}

TEST(Options, EveryDefaultIsLegalAndReadsBack) {
  for (const auto &[name, option] : Option::all())
    EXPECT_EQ(option->parse(option->print(option->defaultValue)), option->defaultValue) << name;
}

TEST(Timeline, EventsHappenAtTheirCyclesHoweverDistant) {
  EXPECT_TRUE(rc::check([](const std::vector<uint16_t> &delays) {
    Timeline timeline;
    std::vector<Cycle> seen, expected;
    for (const Cycle delay : delays) {
      timeline.at(delay, [&, delay] {
        timeline.at(timeline.now() + delay % 1500, [&] { seen.push_back(timeline.now()); });
      });
      expected.push_back(delay + delay % 1500);
    }
    while (timeline.step()) {
    }
    std::ranges::sort(expected);
    RC_ASSERT(seen == expected);
  }));
}

TEST(Divisor, AgreesWithDivision) {
  EXPECT_TRUE(rc::check([](uint32_t value) {
    const uint32_t divisor = *rc::gen::oneOf(rc::gen::inRange(1U, 100U), rc::gen::positive<uint32_t>());
    for (const uint32_t each : {value, value / divisor * divisor, ~0U})
      RC_ASSERT(Divisor(divisor).divide(each) == each / divisor);
  }));
}

TEST(TagArray, ReplacesTheLeastRecentlyUsedThatIsNotPinned) {
  CacheTags tags("one set", 3, 3);
  for (const uint32_t key : {10, 11, 12}) tags.replace(*tags.victim(key), key);
  tags.find(10);
  EXPECT_EQ(tags.keyOf(*tags.victim(13)), 11);
  tags.victim(13)->pending = 1;
  EXPECT_EQ(tags.keyOf(*tags.victim(13)), 12);
  tags.find(10)->pending = tags.find(12)->pending = 1;
  EXPECT_EQ(tags.victim(13), nullptr);
}

TEST(TagArray, KeepsItsOrderWhenItsClockRunsOut) {
  // With this many ways, that is after a million uses.
  constexpr uint32_t ways = 4096;
  CacheTags tags("one set", ways, ways);
  for (uint32_t key = 0; key < ways - 1; ++key) tags.replace(*tags.victim(key), key);
  tags.find(1);
  for (unsigned use = 0; use < 3'000'000; ++use) tags.find(0);

  std::vector<uint32_t> evicted;
  for (uint32_t key = ways; key < 2 * ways; ++key) {
    evicted.push_back(tags.keyOf(*tags.victim(key)));
    tags.replace(*tags.victim(key), key);
  }

  std::vector<uint32_t> expected{~0U};
  for (uint32_t key = 2; key < ways - 1; ++key) expected.push_back(key);
  expected.insert(expected.end(), {1, 0});
  EXPECT_EQ(evicted, expected);
}

} // namespace
} // namespace parapet::sim
