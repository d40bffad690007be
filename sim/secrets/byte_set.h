// A set of addresses, with a bit for each byte of the pages that have any.
#pragma once

#include <bitset>
#include <cstdint>
#include <map>
#include <vector>

namespace parapet::sim::secrets {

struct ByteRun {
  uint64_t start, bytes;
  uint64_t end() const { return start + bytes; }
  bool operator==(const ByteRun &) const = default;
};

class ByteSet {
public:
  bool empty() const { return pages_.empty(); }
  bool contains(uint64_t address) const;
  bool containsAny(ByteRun run) const;
  /// Those of its bytes that lie within the run, in order.
  std::vector<ByteRun> runsIn(ByteRun run = {0, ~uint64_t{0}}) const;

  void insert(ByteRun run);
  void erase(ByteRun run);
  void assign(ByteRun run, bool member) {
    if (member)
      insert(run);
    else
      erase(run);
  }
  /// Each byte from `to` on is then a member if its counterpart in `from` was.
  void copy(uint64_t to, ByteRun from);

private:
  static constexpr uint64_t pageBytes = 1024;
  using Page = std::bitset<pageBytes>;

  static uint64_t pageOf(uint64_t address) { return address / pageBytes * pageBytes; }
  static Page bitsOf(ByteRun run, uint64_t page);

  std::map<uint64_t, Page> pages_; ///< By their first addresses. None is empty.
};

} // namespace parapet::sim::secrets
