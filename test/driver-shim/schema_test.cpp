#include "driver-shim/report/schema.h"

#include <gtest/gtest.h>

namespace parapet::driver {
namespace {

using nlohmann::json;

CodePlace placeAt(uint32_t line) {
  return {.kernel = "sum",
          .source = {.file = "app.cu", .line = line},
          .location = "app.cu:" + std::to_string(line),
          .block = {0, 0, 0},
          .thread = {line, 0, 0}};
}

Finding raceWith(uint32_t otherLine) {
  return {.protection = "races",
          .kind = "race",
          .access = "load",
          .bytes = 4,
          .place = placeAt(3),
          .related = {{"the other access", placeAt(otherLine)}}};
}

TEST(Schema, AFindingWithOnePlaceHasNoOther) {
  const json written = FindingRecord::of({.kind = "misaligned", .place = placeAt(3)});
  EXPECT_EQ(written.at("line"), 3);
  EXPECT_TRUE(written.at("object").is_null());
  EXPECT_FALSE(written.contains("other"));
  EXPECT_FALSE(written.contains("further_places"));
}

TEST(Schema, EveryPlaceIsWrittenAndReadBack) {
  Finding finding = raceWith(7);
  finding.related.push_back({"the barrier", placeAt(5)});

  const json written = FindingRecord::of(finding);
  EXPECT_EQ(written.at("other").at("file"), "app.cu");
  EXPECT_EQ(written.at("other").at("line"), 7);
  EXPECT_EQ(written.at("further_places").at(0).at("role"), "the barrier");
  EXPECT_EQ(json(written.get<FindingRecord>()), written);
}

TEST(Schema, EveryPlaceIsDescribed) {
  EXPECT_EQ(raceWith(7).describe(), "races: race load of 4 bytes in kernel sum\n"
                                    "  at app.cu:3\n"
                                    "  by thread (3, 0, 0) of block (0, 0, 0)\n"
                                    "  the other access in kernel sum\n"
                                    "  at app.cu:7\n"
                                    "  by thread (7, 0, 0) of block (0, 0, 0)");
}

TEST(Schema, FindingsWithDifferentSecondPlacesAreNotMerged) {
  Finding later = raceWith(7);
  later.place.thread.x = 20;
  EXPECT_EQ(FindingRecord::of(raceWith(7)).identity(), FindingRecord::of(later).identity());
  EXPECT_NE(FindingRecord::of(raceWith(7)).identity(), FindingRecord::of(raceWith(8)).identity());
}

} // namespace
} // namespace parapet::driver
