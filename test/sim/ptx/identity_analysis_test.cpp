// Which object each access's pointer is found to come from.
#include "sim/ptx/exec/events.h"
#include "test/support/ptx_harness.h"

#include <gtest/gtest.h>

namespace parapet::test {
namespace {

using sim::ptx::LaneMask;

/// Notes the objects of the first two lanes of the latest one-byte load.
class OriginWatch final : public sim::ptx::Observer {
public:
  void accessed(const sim::ptx::WarpAccess &access, LaneMask /*permitted*/) override {
    if (access.bytes != 1) return;
    for (unsigned lane = 0; lane < objects.size(); ++lane)
      objects[lane] = access.identities ? sim::ptx::referentOf(access.identities[lane]).index : 0;
  }

  std::array<sim::ObjectId, 2> objects{};
};

/// Runs two lanes, which load through the pointer that `body` leaves in %d0. The parameters are the buffers A and B,
/// and the distance from A to B as a number. Returns each lane's object as a letter, or as '?'.
std::string originsOf(const std::string &body) {
  PtxHarness harness(/*tracksPointers=*/true);
  const uint64_t a = harness.upload(std::vector<uint64_t>(8));
  const uint64_t b = harness.upload(std::vector<uint64_t>(8));

  const std::string text = kernelText("setp.eq.u32 %p0, %t, 1;" + body + "ld.global.u8 %h0, [%d0];", 3);
  sim::ptx::Launch launch = PtxHarness::prepare(harness.decode(text), {a, b, b - a}, 2);
  OriginWatch watch;
  launch.subscribers.add(watch);
  harness.run(launch);

  std::string origins;
  for (const sim::ObjectId object : watch.objects) {
    if (object == harness.memory.find({a})->id)
      origins += 'A';
    else
      origins += object == harness.memory.find({b})->id ? 'B' : '?';
  }
  return origins;
}

TEST(IdentityAnalysis, AnOffsetKeepsTheObjectHoweverFarItGoes) {
  EXPECT_EQ(originsOf("add.u64 %d0, %a1, 8;"), "BB");
  EXPECT_EQ(originsOf("add.u64 %d0, %a0, %a2;"), "AA");
  EXPECT_EQ(originsOf("add.u64 %d0, %a2, %a0;"), "AA");
}

TEST(IdentityAnalysis, ADifferenceOfPointersMovesToTheOtherObject) {
  EXPECT_EQ(originsOf("sub.u64 %d1, %a1, %a0; add.u64 %d0, %a0, %d1;"), "BB");
}

TEST(IdentityAnalysis, AligningKeepsTheObject) {
  EXPECT_EQ(originsOf("add.u64 %d1, %a0, %a2; and.b64 %d0, %d1, -16;"), "AA");
}

TEST(IdentityAnalysis, EachLaneFollowsItsOwnChoice) {
  EXPECT_EQ(originsOf("selp.b64 %d0, %a1, %a0, %p0;"), "AB");
  EXPECT_EQ(originsOf("mov.b64 %d0, %a1; @%p0 mov.b64 %d0, %a0;"), "BA");
  EXPECT_EQ(originsOf("mov.b64 %d0, %a0; @%p0 bra done; mov.b64 %d0, %a1; done:"), "BA");
}

TEST(IdentityAnalysis, ALoopThatSwapsPointersSwapsTheirObjects) {
  EXPECT_EQ(originsOf("mov.b64 %d0, %a0; mov.b64 %d1, %a1; mov.u32 %r0, 0;"
                      "again: mov.b64 %d2, %d0; mov.b64 %d0, %d1; mov.b64 %d1, %d2;"
                      "add.u32 %r0, %r0, 1; setp.le.u32 %p1, %r0, %t; @%p1 bra again;"),
            "BA");
}

TEST(IdentityAnalysis, AStrayPointerKeepsItsObjectThroughMemory) {
  EXPECT_EQ(originsOf("add.u64 %d1, %a0, %a2; st.global.u64 [%a0], %d1; ld.global.u64 %d0, [%a0];"), "AA");
}

} // namespace
} // namespace parapet::test
