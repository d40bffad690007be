// Freed addresses, IDs and frames come back in the end, and never while something still uses them.
#include "sim/system/system.h"

#include <gtest/gtest.h>
#include <random>

namespace parapet::sim {
namespace {

TEST(AddressSpace, LapsStepOverLiveObjects) {
  AddressSpace memory;
  unsigned laps = 0;
  memory.onLap = [&] { ++laps; };
  std::mt19937_64 random(1);
  std::vector<const MemoryObject *> live;

  for (unsigned round = 0; laps < 5; ++round) {
    const uint64_t size = random() % 2 == 0 ? 8 + random() % MiB : GiB + random() % GiB;
    const MemoryObject *object = memory.allocate({.size = size, .context = ContextId(1 + random() % 2)});
    ASSERT_NE(object, nullptr) << "in round " << round;
    auto *first = reinterpret_cast<uint64_t *>(memory.host(object->base, sizeof(uint64_t)));
    ASSERT_EQ(*first, 0);
    *first = object->base.value;
    live.push_back(object);

    if (live.size() < 12) continue;
    // The first few stay for good.
    const auto victim = live.begin() + 3 + std::ptrdiff_t(random() % (live.size() - 3));
    const VirtualAddress base = (*victim)->base;
    memory.release((*victim)->id);
    ASSERT_EQ(memory.owner(base), *victim);
    live.erase(victim);
    for (const MemoryObject *each : live) {
      ASSERT_EQ(memory.find(each->base + (each->size - 1)), each);
      ASSERT_EQ(*reinterpret_cast<uint64_t *>(memory.host(each->base, sizeof(uint64_t))), each->base.value);
    }
  }
}

TEST(AddressSpace, SmallObjectsDoNotUseUpTheIds) {
  AddressSpace memory;
  const MemoryObject *kept = memory.allocate({.size = 1});
  const MemoryObject *previous = memory.allocate({.size = 1});
  for (unsigned round = 0; round < 2'300'000; ++round) {
    const MemoryObject *next = memory.allocate({.size = 1});
    memory.release(std::exchange(previous, next)->id);
  }
  EXPECT_LT(memory.highestId(), 2'110'000);
  EXPECT_EQ(memory.find(kept->base), kept);
}

TEST(AddressSpace, SmallObjectsThatStayLeaveRoomForLargeOnes) {
  AddressSpace memory;
  for (unsigned round = 0; round < 6000; ++round) {
    const MemoryObject *large = memory.allocate({.size = GiB + round * MiB / 8});
    ASSERT_NE(large, nullptr) << "in round " << round;
    memory.release(large->id);
    ASSERT_NE(memory.allocate({.size = 100}), nullptr);
  }
}

TEST(AddressSpace, PiecesGoWithTheirAddresses) {
  AddressSpace memory;
  // The first zone is used only once.
  for (unsigned round = 0; round < 400; ++round) memory.release(memory.allocate({.size = GiB})->id);
  const MemoryObject pool = *memory.allocate({.size = GiB});
  memory.pieces.declare({pool.base, 16, pool.id, true});
  memory.release(pool.id);
  EXPECT_TRUE(memory.pieces.at(pool.base));

  for (const MemoryObject *object = nullptr; !object || object->base != pool.base; memory.release(object->id))
    object = memory.allocate({.size = GiB});
  EXPECT_FALSE(memory.pieces.at(pool.base));
}

TEST(PageTable, FramesOfSmallFreedBuffersAreTakenBack) {
  Configuration configuration;
  configuration.set("mmu.page_size", "1GiB");
  System system(configuration);
  const MemoryObject *kept = system.memory.allocate({.size = 1, .context = 1});
  const PhysicalAddress keptFrame = system.pages.map(system.pages.pageOf(kept->base), 0).frame;

  // With its margins each takes three quarters of a page, and there are 448 frames.
  for (unsigned round = 0; round < 2000; ++round) {
    const MemoryObject *object = system.memory.allocate({.size = 256 * MiB, .context = 1});
    const uint64_t page = system.pages.pageOf(object->base);
    ASSERT_EQ(system.pages.map(page, 0).frame == keptFrame, page == system.pages.pageOf(kept->base));
    system.pages.release(*object);
    system.memory.release(object->id);
  }
}

} // namespace
} // namespace parapet::sim
