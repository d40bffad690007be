// Address translation: an L1 TLB in each SM, a shared L2 TLB, and a walker that reads through the L2 cache.
// Where pages may be on other processors, the IOMMU takes the walker's place. With one GPU, only the managed
// pages that the walker does not find go to the CPU.
#pragma once

#include "sim/gpu/iommu.h"
#include "sim/gpu/memory_system.h"

#include <optional>
#include <unordered_map>

namespace parapet::sim {

class GpuSet;

class Mmu final : public Requester {
public:
  /// The walker has the crossbar port after those of the SMs.
  Mmu(GpuSet &gpus, Iommu &iommu, MemorySystem &memory, unsigned device, unsigned multiprocessors);

  /// Sets the physical address, and `notBefore` if that takes time. Returns a gate if the request must wait. It
  /// comes again after that, unless it has been marked as translated.
  Gate *translate(Request &request, unsigned sm, Cycle now);
  /// For an access that is not timed. It leaves the page in the shared TLB. Nothing if the page is not on this GPU.
  std::optional<PhysicalAddress> warm(VirtualAddress address);
  /// All translations wait until restart().
  void halt() { halted_ = true; }
  void restart();
  void forget(uint64_t page);
  /// Drops the translations of all pages that are no longer mapped.
  void forgetUnmapped();
  bool pagesMove() const { return pages_.spansProcessors(); }
  void completed(Request *request, Cycle at) override;

private:
  struct Walk {
    Gate gate;
    uint64_t page;
    unsigned level;
    Account account;              ///< Of the request that missed first.
    std::vector<unsigned> askers; ///< SMs.
  };
  struct Entry {
    PhysicalAddress frame;
    Cycle readyAt = 0;
    Walk *walk = nullptr;
    uint8_t home = 0; ///< As in a Request.
    bool readMostly = false;
    bool pinned() const { return false; }
  };
  using Tlb = TagArray<uint64_t, Entry>;

  /// Saves looking in an SM's TLB for the entry that it used last.
  struct Latest {
    uint64_t page = ~uint64_t{0};
    const Entry *entry = nullptr;
  };

  /// The misses of an SM's TLB that wait for walks.
  struct Misses {
    uint64_t underWay = 0;
    Gate oneEnded;
  };

  /// An SM may have run ahead of the timeline, by as much as an answer from the L2 gives notice.
  Cycle earliestAnswer() const;
  Entry lookUpShared(uint64_t page, unsigned sm, Cycle now);
  void readLevel(Walk *walk, Cycle at);
  void askIommu(Walk *walk);
  void finish(Walk *walk, const Entry &done);
  void apply(const Entry &entry, Request &request) const;

  GpuSet &gpus_;
  Iommu &iommu_;
  PageTable &pages_;
  MemorySystem &memory_;
  unsigned device_;
  bool timed_;
  Cycle sharedLatency_;
  std::vector<Tlb> private_;
  std::vector<Latest> latest_;
  std::vector<Misses> misses_;
  uint64_t missesPerSm_;
  uint64_t freeQuestions_; ///< How many more the IOMMU can be asked at once.
  std::deque<Walk *> unasked_;
  bool halted_ = false;
  Gate restarted_;
  Tlb shared_;
  Pool<Walk> walkPool_;
  std::unordered_map<uint64_t, Walk *> walks_;
  uint64_t &privateHits_, &privateMisses_, &sharedHits_, &sharedMisses_;
};

} // namespace parapet::sim
