// A DRAM that answers every request after 100 cycles, and notes what it was asked.
#pragma once

#include "sim/core/timeline.h"
#include "sim/memory/memory_engine.h"

namespace parapet::test {

class FixedDram final : public sim::DramPort {
public:
  static constexpr sim::Cycle latency = 100;
  explicit FixedDram(sim::Timeline &timeline) : timeline_(timeline) {}

  void toDram(sim::Request *request, sim::Cycle at) override {
    const bool write = request->kind == sim::Request::Kind::Write;
    ++(write ? writes : reads);
    bytes += sim::sectorCount(request->sectors) * sim::sectorBytes;
    timeline_.at(at + latency, [=] { request->requester->completed(request, at + latency); });
  }
  void forget() { reads = writes = bytes = 0; }

  uint64_t reads = 0, writes = 0, bytes = 0;

private:
  sim::Timeline &timeline_;
};

/// Gives an engine one request, and returns the cycles until its answer.
inline sim::Cycle timeAccess(sim::Timeline &timeline, sim::MemoryEngine &engine, sim::Request::Kind kind,
                             uint64_t address, sim::SectorMask sectors = sim::allSectors) {
  struct Waiter final : sim::Requester {
    void completed(sim::Request * /*request*/, sim::Cycle at) override { answered = at; }
    sim::Cycle answered = sim::never;
  } waiter;
  sim::Request request{.requester = &waiter,
                       .address = {address},
                       .words = sim::wordsOf(sectors),
                       .kind = kind,
                       .sectors = sectors};
  const sim::Cycle start = timeline.now();
  engine.access(&request, start);
  while (timeline.step()) {
  }
  return waiter.answered - start;
}

} // namespace parapet::test
