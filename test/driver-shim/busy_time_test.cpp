// Overlapping kernels and copies count once.
#include "driver-shim/report/busy_time.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <set>

namespace parapet::driver {
namespace {

TEST(BusyTime, CountsEachCycleOnceInAnyOrder) {
  EXPECT_TRUE(rc::check([](const std::vector<std::pair<uint8_t, uint8_t>> &spans) {
    BusyTime busy;
    std::set<unsigned> cycles;
    sim::Cycle total = 0;
    for (const auto &[start, length] : spans) {
      total += busy.add(start, start + length % 16);
      for (unsigned i = 0; i < length % 16; ++i) cycles.insert(start + i);
      RC_ASSERT(total == cycles.size());
    }
  }));
}

} // namespace
} // namespace parapet::driver
