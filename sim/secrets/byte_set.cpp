#include "sim/secrets/byte_set.h"

#include <algorithm>

namespace parapet::sim::secrets {

ByteSet::Page ByteSet::bitsOf(ByteRun run, uint64_t page) {
  const uint64_t first = std::max(run.start, page) - page;
  const uint64_t end = std::min(run.end() - page, pageBytes);
  return (~Page() >> (pageBytes - (end - first))) << first;
}

bool ByteSet::contains(uint64_t address) const {
  const auto page = pages_.find(pageOf(address));
  return page != pages_.end() && page->second[address % pageBytes];
}

bool ByteSet::containsAny(ByteRun run) const {
  for (auto page = pages_.lower_bound(pageOf(run.start)); page != pages_.end() && page->first < run.end();
       ++page)
    if ((page->second & bitsOf(run, page->first)).any()) return true;
  return false;
}

std::vector<ByteRun> ByteSet::runsIn(ByteRun run) const {
  std::vector<ByteRun> runs;
  const auto add = [&](ByteRun found) {
    if (!runs.empty() && runs.back().end() == found.start)
      runs.back().bytes += found.bytes;
    else
      runs.push_back(found);
  };

  for (auto page = pages_.lower_bound(pageOf(run.start)); page != pages_.end() && page->first < run.end();
       ++page) {
    const Page bits = page->second & bitsOf(run, page->first);
    if (bits.all()) {
      add({page->first, pageBytes});
      continue;
    }
    for (uint64_t offset = 0; offset < pageBytes; ++offset)
      if (bits[offset]) add({page->first + offset, 1});
  }
  return runs;
}

void ByteSet::insert(ByteRun run) {
  if (run.bytes == 0) return;

  auto next = pages_.lower_bound(pageOf(run.start));
  for (uint64_t page = pageOf(run.start); page < run.end(); page += pageBytes) {
    next = pages_.try_emplace(next, page);
    next->second |= bitsOf(run, page);
    ++next;
  }
}

void ByteSet::erase(ByteRun run) {
  auto page = pages_.lower_bound(pageOf(run.start));
  while (page != pages_.end() && page->first < run.end()) {
    page->second &= ~bitsOf(run, page->first);
    page = page->second.none() ? pages_.erase(page) : std::next(page);
  }
}

void ByteSet::copy(uint64_t to, ByteRun from) {
  const std::vector<ByteRun> moved = runsIn(from);
  erase({to, from.bytes});
  for (const ByteRun &run : moved) insert({to + (run.start - from.start), run.bytes});
}

} // namespace parapet::sim::secrets
