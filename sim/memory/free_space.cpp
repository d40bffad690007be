#include "sim/memory/free_space.h"

#include <algorithm>
#include <array>
#include <boost/icl/interval_set.hpp>
#include <boost/icl/right_open_interval.hpp>
#include <set>

namespace parapet::sim {

struct FreeSpace::Holes {
  using Interval = boost::icl::right_open_interval<uint64_t>;

  /// Drops from the index the hole at this address, if there is one.
  void unindex(uint64_t address) {
    if (const auto hole = all.find(address); hole != all.end()) bySize.erase({length(*hole), hole->lower()});
  }
  void index(uint64_t address) {
    if (const auto hole = all.find(address); hole != all.end()) bySize.emplace(length(*hole), hole->lower());
  }

  /// Applies a change to a range. That can affect only the holes at its start, and just before and after it.
  void update(const Interval &range, auto change) {
    const std::array nearby{range.lower() - (range.lower() != 0), range.lower(), range.upper()};
    for (const uint64_t address : nearby) unindex(address);
    change(range);
    for (const uint64_t address : nearby) index(address);
  }

  boost::icl::interval_set<uint64_t, std::less, Interval> all;
  std::set<std::pair<uint64_t, uint64_t>> bySize; ///< Each one's size and address.
};

FreeSpace::FreeSpace(uint64_t start, uint64_t bytes)
    : holes_(std::make_unique<Holes>()), untouchedFrom_(start) {
  giveBack(start, bytes);
}

FreeSpace::~FreeSpace() = default;

std::optional<uint64_t> FreeSpace::bestFit(uint64_t bytes) const {
  const auto best = holes_->bySize.lower_bound({bytes, 0});
  if (best == holes_->bySize.end()) return std::nullopt;
  return best->second;
}

std::optional<FreeSpace::Range> FreeSpace::take(uint64_t bytes) {
  const std::optional<uint64_t> address = bestFit(bytes);
  return address ? takeAt(*address, bytes) : std::nullopt;
}

std::optional<FreeSpace::Range> FreeSpace::takeAt(uint64_t address, uint64_t bytes) {
  const Holes::Interval wanted(address, address + bytes);
  if (!contains(holes_->all, wanted)) return std::nullopt;
  holes_->update(wanted, [&](const Holes::Interval &range) { holes_->all -= range; });

  const bool reused = address < untouchedFrom_;
  untouchedFrom_ = std::max(untouchedFrom_, address + bytes);
  return Range{address, reused};
}

void FreeSpace::giveBack(uint64_t address, uint64_t bytes) {
  holes_->update({address, address + bytes}, [&](const Holes::Interval &range) { holes_->all += range; });
}

} // namespace parapet::sim
