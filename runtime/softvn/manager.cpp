// The software that -fparapet=softvn links into a program: it keeps the VNs of placed buffers, and fills the table.
// It is traced like the program, so all that it does costs simulated time.
#include "abi/softvn.h"
#include "runtime/include/parapet/softvn.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

namespace {

using namespace parapet::abi;

constexpr uint64_t lineBytes = SOFTVN_LINE_BYTES;
constexpr unsigned noSlot = ~0U;

struct Entry;

/// Lines count from its start.
struct Buffer {
  uint64_t start = 0, lines = 0;
  /// The VN of each run of lines, by its first; and an end mark. What a mapping writes is noted when it closes.
  std::map<uint64_t, uint64_t> runs;
  Entry *mapping = nullptr, *lastRead = nullptr;

  char *at(uint64_t line) const { return reinterpret_cast<char *>(start + line * lineBytes); }
  auto runOf(uint64_t line) { return std::prev(runs.upper_bound(line)); }

  void assign(uint64_t first, uint64_t end, uint64_t vn) {
    const auto after = runs.try_emplace(end, runOf(end)->second).first;
    const auto run = runs.insert_or_assign(first, vn).first;
    runs.erase(std::next(run), after);
    if (end != lines && after->second == vn) runs.erase(after);
    if (first != 0 && std::prev(run)->second == vn) runs.erase(run);
  }
};

struct Entry {
  Buffer *buffer = nullptr;
  uint64_t first = 0, end = 0, vn = 0, writtenEnd = 0, usedAt = 0;
  unsigned slot = noSlot;
  bool rewound = false; ///< Its buffer has yet to note `vn`.
};

struct Span {
  Buffer *buffer;
  uint64_t first, end;
};

/// Entries stay until they are needed for something else, and reach as far as their VN does. So a loop usually finds
/// what it needs, and goes on with the mapping where the last one stopped.
class Manager {
public:
  void add(uint64_t start, uint64_t lines, uint64_t vn) {
    buffers_[start] = {start, lines, {{0, vn}, {lines, 0}}};
    recent_ = {};
  }

  void remove(uint64_t start) {
    const auto found = buffers_.find(start);
    if (found == buffers_.end()) return;
    dropAll(found->second, 0, found->second.lines);
    recent_ = {};
    buffers_.erase(found);
  }

  void enter(const SoftVnRange *ranges, unsigned writes, unsigned count) {
    std::array<Span, softVnSlots + softVnReads> spans;
    for (unsigned i = 0; i < count; ++i)
      spans[i] = spanOf(ranges[i], recent_[i + (writes == 0 ? spans.size() : 0)]);
    // Serving one range can take away what another has been given.
    do {
      dropped_ = false;
      for (unsigned i = 0; i < count; ++i) {
        if (!spans[i].buffer) continue;
        if (i < writes)
          allowWrite(spans[i]);
        else
          allowRead(spans[i]);
      }
    } while (dropped_ && count > 1);
    for (unsigned i = 0; i < writes; ++i)
      if (spans[i].buffer) spans[i].buffer->mapping->writtenEnd = spans[i].end;
  }

private:
  /// A buffer and the byte after it, or a gap between buffers.
  struct Stretch {
    uint64_t start = 0, bytes = 0;
    Buffer *buffer = nullptr;
  };

  [[gnu::noinline]] Stretch stretchAt(uint64_t address) {
    const auto next = buffers_.upper_bound(address);
    uint64_t gap = 0;
    if (next != buffers_.begin()) {
      Buffer &before = std::prev(next)->second;
      gap = before.start + before.lines * lineBytes + 1;
      if (address < gap) return {before.start, gap - before.start, &before};
    }
    return {gap, (next == buffers_.end() ? ~uint64_t{0} : next->first) - gap};
  }

  Span spanOf(const SoftVnRange &range, Stretch &recent) {
    if (range.start - recent.start >= recent.bytes) recent = stretchAt(range.start);
    Buffer *buffer = recent.buffer;
    if (!buffer) return {};
    if (range.bytes == wholeBuffer) return {buffer, 0, buffer->lines};
    const uint64_t offset = range.start - buffer->start,
                   end = std::min(buffer->lines, (offset + range.bytes + lineBytes - 1) / lineBytes);
    return {range.bytes == 0 || offset / lineBytes >= end ? nullptr : buffer, offset / lineBytes, end};
  }

  void drop(Entry &entry) {
    if (!entry.buffer) return;
    SoftVN_InvalidateVN(&entry - table_.data());
    if (entry.slot != noSlot) {
      if (entry.rewound) entry.buffer->assign(entry.first, entry.end, entry.vn);
      if (entry.writtenEnd > entry.first) entry.buffer->assign(entry.first, entry.writtenEnd, entry.vn + 1);
      entry.buffer->mapping = slots_[entry.slot] = nullptr;
    }
    entry = {};
    dropped_ = true;
  }

  void dropAll(const Buffer &buffer, uint64_t first, uint64_t end) {
    for (Entry &entry : table_)
      if (entry.buffer == &buffer && entry.first < end && first < entry.end) drop(entry);
  }

  /// Each of these two frees the least recently used, if need be.
  unsigned freeSlot() {
    auto *slot =
        std::ranges::min_element(slots_, {}, [](const Entry *entry) { return entry ? entry->usedAt : 0; });
    if (*slot) drop(**slot);
    return slot - slots_.data();
  }
  Entry &freeEntry() {
    Entry &entry = *std::ranges::min_element(table_, {}, &Entry::usedAt);
    drop(entry);
    return entry;
  }

  Entry &set(Entry &entry, Buffer &buffer, uint64_t first, uint64_t end, uint64_t vn) {
    SoftVN_SetVN(&entry - table_.data(), buffer.at(first), (end - first) * lineBytes, vn);
    return entry = {&buffer, first, end, vn, first, ++clock_};
  }

  /// Gives all of these lines, of which none is mapped, the highest VN among them, by writing the others again.
  [[gnu::noinline]] void level(Buffer &buffer, uint64_t first, uint64_t end) {
    dropAll(buffer, first, end);
    const unsigned slot = freeSlot(), id = &freeEntry() - table_.data();
    uint64_t highest = 0;
    for (auto run = buffer.runOf(first); run->first < end; ++run) highest = std::max(highest, run->second);
    std::array<char, 64 * lineBytes> held;
    for (uint64_t line = first, count = 0; line < end; line += count) {
      const auto run = buffer.runOf(line);
      count = std::min(end, std::next(run)->first) - line;
      if (run->second == highest) continue;
      count = std::min(count, held.size() / lineBytes);
      SoftVN_SetVN(id, buffer.at(line), count * lineBytes, run->second);
      __builtin_memcpy(held.data(), buffer.at(line), count * lineBytes);
      SoftVN_SetVN(id, buffer.at(line), count * lineBytes, highest - 1);
      SoftVN_Map(slot, id);
      __builtin_memcpy(buffer.at(line), held.data(), count * lineBytes);
    }
    SoftVN_InvalidateVN(id);
    buffer.assign(first, end, highest);
  }

  /// For a row or tile that has been written to its end, and is written again.
  void rewind(Entry &entry) {
    const unsigned slot = entry.slot;
    set(entry, *entry.buffer, entry.first, entry.end, entry.vn + 1).rewound = true;
    SoftVN_Map(entry.slot = slot, &entry - table_.data());
  }

  void allowWrite(const Span &span) {
    const auto &[buffer, first, end] = span;
    if (Entry *open = buffer->mapping) {
      if (open->writtenEnd - first <= 1 && first >= open->first && end <= open->end) {
        open->usedAt = ++clock_;
        return;
      }
      if (first == open->first && end <= open->end && open->writtenEnd == open->end) {
        rewind(*open);
        return;
      }
      drop(*open);
    }
    // A few lines more, for the loop that does what a vectorised one has left.
    if (std::next(buffer->runOf(first))->first < end) level(*buffer, first, std::min(end + 4, buffer->lines));
    const unsigned slot = freeSlot();
    Entry &entry = freeEntry();
    const auto run = buffer->runOf(first);
    dropAll(*buffer, first, std::next(run)->first);
    buffer->mapping = slots_[slot] = &set(entry, *buffer, first, std::next(run)->first, run->second);
    SoftVN_Map(entry.slot = slot, &entry - table_.data());
  }

  void allowRead(const Span &span) {
    Entry *open = span.buffer->mapping;
    if (!open || span.end <= open->first || open->end <= span.first) {
      allowUnmappedRead(*span.buffer, span.first, span.end);
      return;
    }
    open->usedAt = ++clock_;
    const uint64_t first = open->first, end = open->end;
    if (span.first < first) allowUnmappedRead(*span.buffer, span.first, first);
    if (end < span.end) allowUnmappedRead(*span.buffer, end, span.end);
    if (!span.buffer->mapping)
      allowUnmappedRead(*span.buffer, span.first, span.end); // Levelling took its slot.
  }

  void allowUnmappedRead(Buffer &buffer, uint64_t first, uint64_t end) {
    const auto covers = [&](const Entry &entry) {
      return entry.buffer == &buffer && entry.first <= first && end <= entry.end;
    };
    Entry *found =
        buffer.lastRead && covers(*buffer.lastRead) ? buffer.lastRead : std::ranges::find_if(table_, covers);
    if (found == table_.end()) {
      if (std::next(buffer.runOf(first))->first < end) level(buffer, first, end);
      found = &freeEntry();
      const auto run = buffer.runOf(first);
      uint64_t from = run->first, to = std::next(run)->first;
      if (const Entry *open = buffer.mapping) {
        if (first < open->first)
          to = std::min(to, open->first);
        else
          from = std::max(from, open->end);
      }
      set(*found, buffer, from, to, run->second);
    }
    (buffer.lastRead = found)->usedAt = ++clock_;
  }

  std::map<uint64_t, Buffer> buffers_;
  std::array<Entry, softVnTableEntries> table_;
  std::array<Entry *, softVnSlots> slots_{};
  /// By a range's place in its call, and never by its address, which would make the time depend on the host.
  std::array<Stretch, 2 * (softVnSlots + softVnReads)> recent_{};
  uint64_t clock_ = 0;
  bool dropped_ = false;
};

/// Null until a buffer is placed, which happens only under the protection. It is never destroyed.
Manager *manager = nullptr;

} // namespace

void __parapet_softvn_allocated(const void *block, uint64_t bytes) noexcept {
  uint64_t vn = 0;
  if (!block || bytes < smallestPlacedBuffer ||
      !__parapet_softvn_adopt(block, bytes / lineBytes * lineBytes, &vn))
    return;
  if (!manager) manager = new Manager; // NOLINT(bugprone-unhandled-exception-at-new)
  manager->add(reinterpret_cast<uint64_t>(block), bytes / lineBytes, vn);
}

void __parapet_softvn_freeing(const void *block) noexcept {
  if (manager) manager->remove(reinterpret_cast<uint64_t>(block));
}

void __parapet_softvn_enter(const SoftVnRange *ranges, uint32_t writes, uint32_t count) noexcept {
  if (manager) manager->enter(ranges, writes, count);
}
