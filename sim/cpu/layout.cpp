#include "sim/cpu/layout.h"

#include "sim/core/error.h"

#include <algorithm>
#include <sys/uio.h>
#include <unistd.h>

namespace parapet::sim::cpu {

std::optional<Layout::Placed> Layout::place(uint64_t host, uint64_t bytes, bool special,
                                            std::optional<uint64_t> preferred) {
  if (bytes > regionBytes) return std::nullopt;
  bytes = std::max<uint64_t>(bytes, 1);

  // Code that is not traced may have freed them.
  for (auto next = byHost_.lower_bound(host + bytes); next != byHost_.begin();) {
    const Object &last = std::prev(next)->second;
    if (last.host + last.bytes <= host) break;
    remove(last.host);
  }

  FreeSpace &region = regions_[special];
  std::optional<Placed> placed;
  if (preferred) placed = region.takeAt(*preferred, alignUp(bytes, lineBytes));
  if (!placed) placed = region.take(alignUp(bytes, lineBytes));
  if (!placed) return std::nullopt;

  const Object object{host, bytes, placed->address};
  byAddress_[object.address] = object;
  byHost_[host] = object;
  forget(object);
  return placed;
}

std::optional<Layout::Object> Layout::remove(uint64_t host) {
  const auto entry = byHost_.extract(host);
  if (!entry) return std::nullopt;

  const Object &object = entry.mapped();
  byAddress_.erase(object.address);
  regions_[object.address >= regionBytes].giveBack(object.address, alignUp(object.bytes, lineBytes));
  forget(object);
  return object;
}

void Layout::forget(const Object &object) {
  const uint64_t first = object.host / pageBytes;
  const uint64_t count = (object.host + object.bytes) / pageBytes - first + 1;
  for (uint64_t i = 0; i < std::min(count, recent_.size()); ++i) recent_[(first + i) % recent_.size()] = {};
}

Layout::Object Layout::find(uint64_t host) {
  if (const auto next = byHost_.upper_bound(host); next != byHost_.begin()) {
    const Object &object = std::prev(next)->second;
    if (host - object.host < object.bytes) return object;
  }

  const auto [page, added] = pages_.try_emplace(host / pageBytes);
  if (added) {
    const std::optional<Placed> placed = regions_[0].take(pageBytes);
    if (!placed) throw Unsupported("the program uses more than the CPU's 16 GiB of ordinary memory");
    page->second = placed->address;
  }
  return {host, 1, page->second + host % pageBytes}; // Objects may share the page.
}

void Layout::read(uint64_t line, std::span<std::byte> bytes) const {
  const auto next = byAddress_.upper_bound(line);
  if (next == byAddress_.begin()) return;
  const Object &object = std::prev(next)->second;
  const uint64_t offset = line - object.address;
  if (offset >= object.bytes) return;

  const size_t size = std::min(bytes.size(), object.bytes - offset);
  // Unlike memcpy, this fails quietly on memory that has been unmapped.
  const iovec to{bytes.data(), size};
  const iovec from{reinterpret_cast<void *>(object.host + offset), size};
  process_vm_readv(getpid(), &to, 1, &from, 1, 0);
}

} // namespace parapet::sim::cpu
