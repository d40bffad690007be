#include "sim/memory/twin_mapping.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

namespace parapet::sim {
namespace {

using Range = TwinMapping::Range;

/// In an entry of /proc/ID/pagemap: the page is present, or the kernel is moving it.
constexpr uint64_t mappedBits = uint64_t{0b11} << 62;

std::byte *pointerTo(VirtualAddress address) { return reinterpret_cast<std::byte *>(address.value); }

/// Anywhere, if `at` is null. Null if it fails.
std::byte *mapZeros(std::byte *at, uint64_t bytes, int sharing) {
  const int flags = sharing | MAP_ANONYMOUS | MAP_NORESERVE | (at ? MAP_FIXED_NOREPLACE : 0);
  void *mapped = mmap(at, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  // One touch would map all of a huge page.
  madvise(mapped, bytes, MADV_NOHUGEPAGE);
  return static_cast<std::byte *>(mapped);
}

/// Replaces what is mapped at `to`.
bool mapAgain(std::byte *shared, uint64_t bytes, std::byte *to) {
  return mremap(shared, 0, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, to) == to;
}

void dropEntries(std::byte *start, uint64_t bytes) {
  if (madvise(start, bytes, MADV_DONTNEED) == 0 || errno != EINVAL) return;
  munlock(start, bytes); // The program has called mlockall.
  madvise(start, bytes, MADV_DONTNEED);
}

void readByte(const std::byte *address) { (void)*static_cast<const volatile std::byte *>(address); }

bool showsTouches(std::byte *program, std::byte *twin) {
  const auto isTouched = [&] {
    return TwinMapping::Touches().anyIn({{reinterpret_cast<uint64_t>(program)}, hostPageBytes});
  };
  if (!mapAgain(twin, hostPageBytes, program)) return false;
  readByte(program);
  if (!isTouched()) return false;

  dropEntries(program, hostPageBytes);
  readByte(twin);
  return !isTouched();
}

bool swapIsInUse() {
  struct sysinfo memory = {};
  return sysinfo(&memory) != 0 || memory.freeswap != memory.totalswap;
}

/// To read a page that has never been used would make the host allocate it, so those are left out. They can be told
/// only while nothing is swapped out.
void copyUsedPages(std::byte *to, std::byte *from, uint64_t bytes) {
  std::vector<unsigned char> resident(bytes / hostPageBytes);
  if (mincore(from, bytes, resident.data()) != 0 || swapIsInUse()) std::ranges::fill(resident, 1);
  for (uint64_t page = 0; page < resident.size(); ++page)
    if (resident[page] % 2 != 0)
      std::memcpy(to + page * hostPageBytes, from + page * hostPageBytes, hostPageBytes);
}

} // namespace

bool TwinMapping::isAvailable() {
  static const bool available = [] {
    std::byte *program = mapZeros(nullptr, hostPageBytes, MAP_PRIVATE);
    std::byte *twin = mapZeros(nullptr, hostPageBytes, MAP_SHARED);
    const bool works = program && twin && showsTouches(program, twin);
    for (std::byte *page : {program, twin})
      if (page) munmap(page, hostPageBytes);
    return works;
  }();
  return available;
}

bool TwinMapping::map(Range range) {
  const uint64_t first = range.start.value / chunkBytes_;
  const uint64_t end = divideUp(range.start.value + range.bytes, chunkBytes_);
  const VirtualAddress fresh{(users_.contains(first) ? first + 1 : first) * chunkBytes_};

  if (const uint64_t bytes = end * chunkBytes_ - fresh.value; bytes != 0) {
    // The first mapping only makes sure that the program has nothing at those addresses.
    std::byte *program = mapZeros(pointerTo(fresh), bytes, MAP_PRIVATE);
    std::byte *shared = mapZeros(twin(fresh), bytes, MAP_SHARED);
    if (program != pointerTo(fresh) || shared != twin(fresh) || !mapAgain(shared, bytes, program)) {
      for (std::byte *mapping : {program, shared})
        if (mapping) munmap(mapping, bytes);
      return false;
    }
  }

  for (uint64_t chunk = first; chunk < end; ++chunk) ++users_[chunk];
  return true;
}

void TwinMapping::unmap(Range range) {
  // Shared memory is not freed by unmapping a part of it.
  const VirtualAddress firstPage{alignUp(range.start.value, hostPageBytes)};
  const VirtualAddress endPage{(range.start.value + range.bytes) / hostPageBytes * hostPageBytes};
  if (firstPage < endPage) madvise(twin(firstPage), endPage - firstPage, MADV_REMOVE);

  uint64_t first = range.start.value / chunkBytes_;
  uint64_t end = divideUp(range.start.value + range.bytes, chunkBytes_);
  for (uint64_t chunk = first; chunk < end; ++chunk) {
    unsigned &users = users_.at(chunk);
    --users;
    if (users == 0) users_.erase(chunk);
  }

  if (users_.contains(end - 1)) --end;
  if (users_.contains(first)) ++first;
  if (first >= end) return;

  const Range unused{{first * chunkBytes_}, (end - first) * chunkBytes_};
  madvise(twin(unused.start), unused.bytes, MADV_REMOVE);
  munmap(twin(unused.start), unused.bytes);
  munmap(pointerTo(unused.start), unused.bytes);
  onUnmapped(unused);
}

std::byte *TwinMapping::twinOf(VirtualAddress address, uint64_t bytes) const {
  const uint64_t last = (address.value + std::max<uint64_t>(bytes, 1) - 1) / chunkBytes_;
  for (uint64_t chunk = address.value / chunkBytes_; chunk <= last; ++chunk)
    if (!users_.contains(chunk)) return nullptr;
  return twin(address);
}

/// Calls `visit(pointer, bytes)` on the program's side.
template <class Visit> void TwinMapping::forEachMappedPart(Range range, Visit visit) const {
  for (uint64_t done = 0, piece = 0; done < range.bytes; done += piece) {
    const VirtualAddress start = range.start + done;
    piece = std::min(range.bytes - done, chunkBytes_ - start.value % chunkBytes_);
    if (users_.contains(start.value / chunkBytes_)) visit(pointerTo(start), piece);
  }
}

void TwinMapping::touch(Range range) const {
  forEachMappedPart(range, [](const std::byte *start, uint64_t bytes) {
    for (uint64_t offset = 0; offset < bytes; offset += hostPageBytes) readByte(start + offset);
  });
}

void TwinMapping::forgetTouches(Range range) const { forEachMappedPart(range, dropEntries); }

// The C library's open() would count the file among those that the program uses.
TwinMapping::Touches::Touches()
    : file_(int(syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC))) {}

TwinMapping::Touches::~Touches() {
  if (isReadable()) close(file_);
}

bool TwinMapping::Touches::anyIn(Range range) {
  const uint64_t end = divideUp(range.start.value + range.bytes, hostPageBytes);
  for (uint64_t page = range.start.value / hostPageBytes; page < end; ++page) {
    const uint64_t index = page % entries_.size();
    if (firstPage_ != page - index) {
      firstPage_ = page - index;
      const auto offset = off_t(*firstPage_ * sizeof entries_[0]);
      if (pread(file_, entries_.data(), sizeof entries_, offset) != sizeof entries_) entries_.fill(0);
    }
    if ((entries_[index] & mappedBits) != 0) return true;
  }
  return false;
}

std::vector<Range> TwinMapping::mappedRuns() const {
  std::vector<uint64_t> chunks;
  chunks.reserve(users_.size());
  for (const auto &[chunk, users] : users_) chunks.push_back(chunk);
  std::ranges::sort(chunks);

  std::vector<Range> runs;
  for (const uint64_t chunk : chunks) {
    const VirtualAddress start{chunk * chunkBytes_};
    if (runs.empty() || runs.back().start + runs.back().bytes != start) runs.push_back({start, 0});
    runs.back().bytes += chunkBytes_;
  }
  return runs;
}

void TwinMapping::beforeFork(std::span<const Range> inUse) {
  for (const Range &run : mappedRuns()) snapshots_.push_back({run, mapZeros(nullptr, run.bytes, MAP_SHARED)});

  Touches touches;
  for (const Range &part : inUse) {
    const Snapshot &snapshot = *std::prev(std::ranges::upper_bound(
        snapshots_, part.start, {}, [](const Snapshot &each) { return each.range.start; }));
    const VirtualAddress start{part.start.value / hostPageBytes * hostPageBytes};
    const VirtualAddress end{alignUp(part.start.value + part.bytes, hostPageBytes)};
    if (snapshot.copy)
      copyUsedPages(snapshot.copy + (start - snapshot.range.start), twin(start), end - start);

    for (VirtualAddress block{start.value / blockBytes * blockBytes}; block < end; block = block + blockBytes)
      if (touches.anyIn({block, blockBytes})) touchedAtFork_.push_back(block);
  }
}

void TwinMapping::afterForkInParent() {
  for (const auto &[range, copy] : snapshots_)
    if (copy) munmap(copy, range.bytes);
  snapshots_.clear();
  touchedAtFork_.clear();
}

bool TwinMapping::afterForkInChild() {
  for (const auto &[range, copy] : snapshots_)
    if (!copy || !mapAgain(copy, range.bytes, twin(range.start)) ||
        !mapAgain(copy, range.bytes, pointerTo(range.start)))
      return false;

  for (const VirtualAddress block : touchedAtFork_) readByte(pointerTo(block));
  afterForkInParent();
  return true;
}

} // namespace parapet::sim
