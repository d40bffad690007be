// The set-associative table inside caches and TLBs.
#pragma once

#include "sim/core/error.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <string>
#include <vector>

namespace parapet::sim {

/// Spreads the regular strides that programs have over banks, slices and sets (Fibonacci hashing).
/// The result has 24 bits.
constexpr uint32_t scramble(uint64_t value) { return value * 0x9E3779B97F4A7C15 >> 40; }
/// The same, scaled to lie below `limit` without a division.
constexpr uint32_t scrambleBelow(uint64_t value, uint32_t limit) {
  return uint64_t{scramble(value)} * limit >> 24;
}

/// Divides by a number that is fixed at run time, with a multiplication.
class Divisor {
public:
  explicit Divisor(uint32_t divisor) : reciprocal_(~uint64_t{0} / divisor) {}
  uint32_t divide(uint32_t value) const { return __uint128_t{reciprocal_} * (uint64_t{value} + 1) >> 64; }

private:
  uint64_t reciprocal_;
};

/// How an address chooses among sets, slices or banks. A linear index sends a stride of a power of two to few of them.
enum class Index : uint8_t { Hashed, Linear };

/// Least-recently-used replacement. An Entry says with `pinned()` that it must stay. `Lanes` ways are compared at once.
template <class Key, class Entry, unsigned Lanes = 16> class TagArray {
public:
  /// `name` is for the error if the entries do not divide into sets.
  TagArray(const std::string &name, uint64_t entries, uint64_t ways, Index index = Index::Hashed)
      : ways_(ways), sets_(entries / ways), groupsPerSet_((ways + Lanes - 1) / Lanes),
        rotations_(index == Index::Hashed ? sets_ : 0), bySets_(std::max(sets_, 1U)),
        tick_(std::bit_ceil(groupsPerSet_ * Lanes)),
        setShift_(std::has_single_bit(sets_) ? std::countr_zero(sets_) : -1) {
    if (sets_ == 0 || entries % ways != 0)
      throw ConfigurationError(name + " has " + std::to_string(entries) +
                               " entries, which do not divide into sets of " + std::to_string(ways) +
                               " ways");
  }

  /// Marks it as used.
  [[gnu::always_inline]] Entry *find(Key key) {
    const size_t place = placeOf(key);
    if (place == nowhere) return nullptr;

    use(place);
    return &entries_[place];
  }

  /// The same, but it looks first where `hint` says, and leaves that pointing at what it finds. 0 is a valid hint.
  [[gnu::always_inline]] Entry *find(Key key, uint32_t &hint) {
    if (groups_.empty() || tagAt(hint) != key) {
      const size_t place = placeOf(key);
      if (place == nowhere) return nullptr;
      hint = place;
    }

    use(hint);
    return &entries_[hint];
  }

  /// These leave the order of use alone.
  bool contains(Key key) const { return placeOf(key) != nowhere; }
  Entry *peek(Key key) {
    const size_t place = placeOf(key);
    return place == nowhere ? nullptr : &entries_[place];
  }

  /// Only for the host's sake: a large cache's tags do not fit in the host's own.
  void prefetch(Key key) const {
    if (groups_.empty()) return;

    const Group &group = groups_[firstGroupOf(key)];
    __builtin_prefetch(group.tags);
    __builtin_prefetch(group.lastUse);
  }

  /// The entry that a new key would replace. Null if all in its set are pinned.
  Entry *victim(Key key) {
    if (groups_.empty()) [[unlikely]]
      allocate();

    const size_t first = firstGroupOf(key);
    for (uint32_t since = 0;;) {
      const uint32_t oldest = oldestUse(first, since) + since;
      if (oldest < since) return nullptr;

      Entry &entry = entries_[first * Lanes + (oldest & (tick_ - 1))];
      if (!entry.pinned()) return &entry;
      since = oldest + 1;
    }
  }

  /// The least recently used of the entries in the key's set that pass the test, if there are `count` of them or more.
  template <class Test> Entry *oldestOfMany(Key key, unsigned count, Test test) {
    const size_t first = firstGroupOf(key) * Lanes;
    size_t oldest = 0;
    unsigned found = 0;
    for (size_t place = first; place < first + ways_; ++place) {
      if (!test(entries_[place])) continue;
      if (found == 0 || lastUseAt(place) < lastUseAt(oldest)) oldest = place;
      ++found;
    }
    return found >= count ? &entries_[oldest] : nullptr;
  }

  /// New keys go to only the first so many ways of each set, which it must have.
  void useWays(uint32_t ways) { ways_ = ways; }

  Key keyOf(const Entry &entry) const {
    const size_t place = &entry - entries_.data();
    return groups_[place / Lanes].tags[place % Lanes];
  }

  /// Gives a victim its new key, and resets it.
  Entry &replace(Entry &entry, Key key) {
    tagAt(&entry - entries_.data()) = key;
    use(&entry - entries_.data());
    entry = Entry{};
    return entry;
  }

  void erase(const Entry &entry) { invalidate(&entry - entries_.data()); }

  /// Calls `visit(key, entry)` for each entry that has a key.
  template <class Visit> void forEach(Visit visit) {
    for (size_t place = 0; place < entries_.size(); ++place)
      if (tagAt(place) != absent) visit(tagAt(place), entries_[place]);
  }

  /// Forgets all entries that are not pinned.
  void clear() {
    if (clock_ == clearedAt_) return;

    for (size_t place = 0; place < entries_.size(); ++place)
      if (tagAt(place) != absent && !entries_[place].pinned()) invalidate(place);
    clearedAt_ = clock_;
  }

private:
  static constexpr Key absent = ~Key{0};
  static constexpr size_t nowhere = ~size_t{0};

  /// Some ways of a set, in as few of the host's lines as can be.
  struct alignas(64) Group {
    Key tags[Lanes];
    /// The clock at the time, with the way in the bits below a tick. So the oldest is a plain minimum.
    uint32_t lastUse[Lanes];
  };
  template <class T> using Vector = T __attribute__((ext_vector_type(Lanes)));

  Key &tagAt(size_t place) { return groups_[place / Lanes].tags[place % Lanes]; }
  uint32_t &lastUseAt(size_t place) { return groups_[place / Lanes].lastUse[place % Lanes]; }

  size_t firstGroupOf(Key key) const {
    const uint32_t low = key;
    const uint32_t run = setShift_ >= 0 ? low >> setShift_ : bySets_.divide(low);
    const uint32_t inRun = setShift_ >= 0 ? low & (sets_ - 1) : low - run * sets_;

    // Consecutive keys fill consecutive sets, and a hashed index starts each run of them somewhere else.
    const uint32_t set = inRun + scrambleBelow(run, rotations_);
    return size_t{set < sets_ ? set : set - sets_} * (tick_ / Lanes);
  }

  [[gnu::always_inline]] size_t placeOf(Key key) const {
    if (groups_.empty()) return nowhere;

    using Mask = std::conditional_t<Lanes == 16, uint16_t, uint8_t>;
    size_t group = firstGroupOf(key);
    const size_t end = group + groupsPerSet_;
    do {
      Vector<Key> tags;
      std::memcpy(&tags, groups_[group].tags, sizeof tags);
      const auto matches = std::bit_cast<Mask>(__builtin_convertvector(tags == key, Vector<bool>));
      if (matches != 0) return group * Lanes + std::countr_zero(matches);
      ++group;
    } while (group != end);
    return nowhere;
  }

  /// How long after `since` the first use at or after it is. Earlier ones wrap round to the top.
  uint32_t oldestUse(size_t firstGroup, uint32_t since) const {
    uint32_t oldest = ~uint32_t{0};
    for (uint32_t way = 0; way < ways_; way += Lanes) {
      Vector<uint32_t> uses;
      std::memcpy(&uses, groups_[firstGroup + way / Lanes].lastUse, sizeof uses);
      const auto isUnused = Vector<uint32_t>(Vector<int32_t>(uses & (tick_ - 1)) >= int32_t(ways_));
      oldest = std::min(oldest, __builtin_reduce_min((uses - since) | isUnused));
    }
    return oldest;
  }

  [[gnu::always_inline]] void use(size_t place) {
    if (clock_ >= lastTick()) [[unlikely]]
      rewindClock();
    clock_ += tick_;
    lastUseAt(place) = clock_ | (place & (tick_ - 1));
  }
  uint32_t lastTick() const { return -2 * tick_; }

  /// Gives the entries of each set the least times that keep their order.
  [[gnu::noinline]] void rewindClock() {
    std::vector<size_t> places(tick_);
    for (size_t first = 0; first < entries_.size(); first += places.size()) {
      std::iota(places.begin(), places.end(), first);
      std::ranges::sort(places, {}, [&](size_t place) { return lastUseAt(place); });

      uint32_t time = 0;
      for (const size_t place : places) {
        if (lastUseAt(place) >= tick_) time += tick_;
        lastUseAt(place) = time | (place - first);
      }
    }
    clock_ = places.size() * tick_;
    clearedAt_ = 0;
  }

  void invalidate(size_t place) {
    tagAt(place) = absent;
    lastUseAt(place) &= tick_ - 1;
  }

  /// On first use, so that a large machine costs nothing until it is busy.
  [[gnu::noinline]] void allocate() {
    groups_.resize(size_t{sets_} * tick_ / Lanes);
    entries_.resize(groups_.size() * Lanes);
    for (size_t group = 0; group < groups_.size(); ++group) {
      std::ranges::fill(groups_[group].tags, absent);
      std::iota(groups_[group].lastUse, groups_[group].lastUse + Lanes, group * Lanes % tick_);
    }
  }

  uint32_t ways_, sets_, groupsPerSet_;
  uint32_t rotations_; ///< The sets at which a run may start; 0 if all start at the first.
  Divisor bySets_;
  uint32_t tick_; ///< What each use adds to the clock, and the places for each set. It is a power of two.
  int setShift_;  ///< -1 unless the number of sets is one too.
  uint32_t clock_ = 0, clearedAt_ = 0;
  std::vector<Group> groups_;
  std::vector<Entry> entries_;
};

} // namespace parapet::sim
