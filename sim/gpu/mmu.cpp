#include "sim/gpu/mmu.h"

#include "sim/gpu/gpu_set.h"

#include <cassert>

namespace parapet::sim {
namespace {

const FlagOption
    enabled("tlb.enabled", true,
            "Whether translation takes time. If not, there are no TLBs. It always does with an IOMMU.");
const IntegerOption privateEntries("tlb.l1.entries", 64, 1, 4096,
                                   "Entries in an SM's fully associative TLB.");
const IntegerOption sharedEntries("tlb.l2.entries", 1024, 1, 1 << 20,
                                  "Entries in the TLB that all SMs share.");
const IntegerOption sharedWays("tlb.l2.ways", 32, 1, 4096, "Associativity of the shared TLB.");
const IntegerOption sharedTlbLatency("tlb.l2.latency", 20, 1, 10000,
                                     "Cycles from an SM to the shared TLB and back.");
const IntegerOption privateMissRegisters("tlb.l1.mshrs", 0, 0, 4096,
                                         "Pages that an SM's TLB can wait for at once; 0 for any number.");
const IntegerOption
    sharedMissRegisters("tlb.l2.mshrs", 0, 0, 65536,
                        "Pages that the shared TLB can ask the IOMMU for at once; 0 for any number.");

const Counter privateHits("tlb.l1.hits", "Requests that their SM's TLB translated.");
const Counter privateMisses("tlb.l1.misses", "Requests that went to the shared TLB.");
const Counter sharedHits("tlb.l2.hits", "Look-ups that the shared TLB answered.");
const Counter sharedMisses("tlb.l2.misses", "Look-ups that needed a page walk.");

} // namespace

Mmu::Mmu(GpuSet &gpus, Iommu &iommu, MemorySystem &memory, unsigned device, unsigned multiprocessors)
    : gpus_(gpus), iommu_(iommu), pages_(gpus.pages), memory_(memory), device_(device),
      timed_(gpus.configuration[enabled] || pages_.spansProcessors()),
      sharedLatency_(gpus.configuration[sharedTlbLatency]),
      private_(multiprocessors,
               Tlb("the L1 TLB", gpus.configuration[privateEntries], gpus.configuration[privateEntries])),
      latest_(multiprocessors), misses_(multiprocessors),
      missesPerSm_(limitOrNone(gpus.configuration[privateMissRegisters])),
      freeQuestions_(limitOrNone(gpus.configuration[sharedMissRegisters])),
      shared_("the L2 TLB (tlb.l2.entries, tlb.l2.ways)", gpus.configuration[sharedEntries],
              gpus.configuration[sharedWays]),
      privateHits_(gpus.counters[privateHits]), privateMisses_(gpus.counters[privateMisses]),
      sharedHits_(gpus.counters[sharedHits]), sharedMisses_(gpus.counters[sharedMisses]) {}

Gate *Mmu::translate(Request &request, unsigned sm, Cycle now) {
  if (halted_) [[unlikely]]
    return &restarted_;

  const uint64_t page = pages_.pageOf(request.virtualAddress);
  Tlb &tlb = private_[sm];
  const Entry *entry = latest_[sm].page == page ? latest_[sm].entry : tlb.find(page);
  if (!entry && misses_[sm].underWay == missesPerSm_) return &misses_[sm].oneEnded;

  uint64_t &outcome = entry ? privateHits_ : privateMisses_;
  outcome += timed_;
  if (!entry) {
    const bool takesTime = timed_ || iommu_.faultsOnGpu(device_, page);
    const Entry found =
        takesTime ? lookUpShared(page, sm, now + sharedLatency_) : Entry{pages_.map(page, device_).frame};
    Entry &replaced = tlb.replace(*tlb.victim(page), page);
    replaced = found;
    entry = &replaced;
  }
  latest_[sm] = {page, entry};

  request.notBefore = std::max(request.notBefore, entry->readyAt);
  request.translated = true;
  if (entry->walk) return &entry->walk->gate;

  if (entry->readMostly && request.kind != Request::Kind::Read) [[unlikely]] {
    iommu_.collapse(page);
    forget(page);
    request.translated = false;
    return translate(request, sm, now);
  }
  apply(*entry, request);
  return nullptr;
}

std::optional<PhysicalAddress> Mmu::warm(VirtualAddress address) {
  const uint64_t page = pages_.pageOf(address);
  if (const Entry *entry = shared_.find(page)) return entry->frame + pages_.offsetInPage(address);

  const PageTable::Mapping mapping = pages_.map(page, device_);
  if (mapping.device != device_) return std::nullopt;

  // A walk that is under way will enter it.
  if (!walks_.contains(page)) shared_.replace(*shared_.victim(page), page) = {mapping.frame};
  return mapping.frame + pages_.offsetInPage(address);
}

void Mmu::restart() {
  halted_ = false;
  restarted_.open(earliestAnswer());
}

Cycle Mmu::earliestAnswer() const { return gpus_.timeline.now() + memory_.answerNotice(); }

void Mmu::apply(const Entry &entry, Request &request) const {
  request.address = entry.frame + pages_.offsetInPage(request.virtualAddress);
  request.home = entry.home;
}

void Mmu::forget(uint64_t page) {
  if (const Entry *entry = shared_.find(page)) shared_.erase(*entry);
  for (Tlb &tlb : private_)
    if (const Entry *entry = tlb.find(page); entry && !entry->walk) tlb.erase(*entry);
  std::ranges::fill(latest_, Latest{});
}

void Mmu::forgetUnmapped() {
  const auto purge = [&](Tlb &tlb) {
    tlb.forEach([&](uint64_t page, const Entry &entry) {
      if (!entry.walk && !pages_.find(page)) tlb.erase(entry);
    });
  };
  purge(shared_);
  std::ranges::for_each(private_, purge);
  std::ranges::fill(latest_, Latest{});
}

Mmu::Entry Mmu::lookUpShared(uint64_t page, unsigned sm, Cycle now) {
  if (const Entry *entry = shared_.find(page)) {
    ++sharedHits_;
    return {entry->frame, std::max(entry->readyAt, now), nullptr, entry->home, entry->readMostly};
  }

  ++sharedMisses_;
  Walk *&walk = walks_[page];
  if (!walk) {
    walk = walkPool_.take();
    walk->page = page;
    walk->level = 0;
    walk->account = gpus_.counters.current();
    walk->askers.clear();
    if (pages_.spansProcessors() || !timed_)
      gpus_.timeline.at<&Mmu::askIommu>(now, this, walk);
    else
      readLevel(walk, now);
  }

  walk->askers.push_back(sm);
  ++misses_[sm].underWay;
  pages_.map(page, device_);
  return {{}, now, walk};
}

void Mmu::askIommu(Walk *walk) {
  if (freeQuestions_ == 0) {
    unasked_.push_back(walk);
    return;
  }

  --freeQuestions_;
  gpus_.counters.charge(walk->account);
  iommu_.translate(device_, walk->page, [this, walk](const Iommu::Translation &result) {
    const auto [device, frame] = result.mapping;
    const uint8_t home = device == device_ ? 0 : device + 1;
    finish(walk, {frame, earliestAnswer(), nullptr, home, result.readMostly});

    ++freeQuestions_;
    if (unasked_.empty()) return;
    Walk *next = unasked_.front();
    unasked_.pop_front();
    askIommu(next);
  });
}

void Mmu::readLevel(Walk *walk, Cycle at) {
  memory_.read(pages_.entryAddress(walk->page, walk->level, device_), private_.size(), *this, walk, at);
}

void Mmu::completed(Request *request, Cycle at) {
  auto *walk = static_cast<Walk *>(request->cookie);
  memory_.requests().giveBack(request);

  ++walk->level;
  if (walk->level < pages_.levels())
    readLevel(walk, at);
  else if (iommu_.faultsOnGpu(device_, walk->page))
    gpus_.timeline.at<&Mmu::askIommu>(at, this, walk);
  else
    finish(walk, {pages_.map(walk->page, device_).frame, at});
}

void Mmu::finish(Walk *walk, const Entry &done) {
  assert(walks_.contains(walk->page));
  shared_.replace(*shared_.victim(walk->page), walk->page) = done;
  walks_.erase(walk->page);
  for (const unsigned sm : walk->askers) {
    if (Entry *entry = private_[sm].find(walk->page)) *entry = done;
    latest_[sm] = {};
    --misses_[sm].underWay;
  }

  walk->gate.forEach([&](Request &request) {
    apply(done, request);
    request.translated = !done.readMostly || request.kind == Request::Kind::Read;
  });
  walk->gate.open(done.readyAt);
  for (const unsigned sm : walk->askers) misses_[sm].oneEnded.open(done.readyAt);
  walkPool_.giveBack(walk);
}

} // namespace parapet::sim
