#include "sim/memory/pieces.h"

#include <mutex>

namespace parapet::sim {

std::optional<Pieces::Index> Pieces::declare(const Piece &piece) {
  const std::lock_guard lock(mutex_);

  auto other = byBase_.lower_bound(piece.base);
  if (other != byBase_.begin() && piece.base - std::prev(other)->first < slot(std::prev(other)->second).size)
    --other;
  const VirtualAddress end = piece.base + std::max<uint64_t>(piece.size, 1);
  while (other != byBase_.end() && other->first < end) {
    covered_.push_back(other->second);
    other = byBase_.erase(other);
  }

  Index index = used_;
  if (covered_.size() > quarantine) {
    index = covered_.front();
    covered_.pop_front();
  } else if (used_ == most) {
    return std::nullopt;
  } else {
    ++used_;
    if (index % perChunk == 0) chunks_[index / perChunk] = std::make_unique<std::array<Piece, perChunk>>();
  }

  slot(index) = piece;
  byBase_[piece.base] = index;
  empty_ = false;
  return index;
}

std::optional<Pieces::Index> Pieces::release(VirtualAddress base, const void *where) {
  const std::lock_guard lock(mutex_);
  const auto found = byBase_.find(base);
  if (found == byBase_.end() || !slot(found->second).live) return std::nullopt;

  slot(found->second).live = false;
  slot(found->second).releasedAt = where;
  return found->second;
}

void Pieces::forget(VirtualAddress start, uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  auto entry = byBase_.lower_bound(start);
  while (entry != byBase_.end() && entry->first <= start + bytes) {
    slot(entry->second).live = false;
    covered_.push_back(entry->second);
    entry = byBase_.erase(entry);
  }
}

std::optional<Pieces::Found> Pieces::at(VirtualAddress address) const {
  const std::shared_lock lock(mutex_);
  auto entry = byBase_.upper_bound(address);
  if (entry == byBase_.begin()) return std::nullopt;

  --entry;
  const Index index = entry->second;
  if (address - entry->first > (*this)[index].size) return std::nullopt;

  if (address != entry->first || entry == byBase_.begin()) return Found{index, false};
  const Piece &before = (*this)[std::prev(entry)->second];
  return Found{index, before.live && before.base + before.size == address};
}

} // namespace parapet::sim
