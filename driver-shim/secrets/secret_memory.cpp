#include "driver-shim/secrets/secret_memory.h"

#include "sim/core/digest.h"

#include <bitset>
#include <utility>

namespace parapet::driver {
namespace {

using sim::secrets::ByteRun;

constexpr uint64_t wordBytes = sizeof(uint64_t);
/// Of a buffer that the host shares, which is looked through at every launch.
constexpr uint64_t mostSearchedBytes = 256 * sim::KiB;

uint64_t wordAt(std::span<const std::byte> contents, uint64_t offset) {
  uint64_t word = 0;
  std::memcpy(&word, &contents[offset], wordBytes);
  return word;
}

/// Small numbers, and runs of one byte, are in every program's data.
bool isDistinctive(uint64_t word) {
  constexpr size_t fewestDifferentBytes = 5;
  std::bitset<256> seen;
  for (unsigned i = 0; i < wordBytes; ++i) seen.set(word >> 8 * i & 0xFF);
  return seen.count() >= fewestDifferentBytes;
}

} // namespace

void SecretMemory::written(sim::VirtualAddress start, uint64_t count, sim::VirtualAddress source) {
  // The copy's own bytes must not be taken for the host's doing.
  std::erase_if(sharedWithHost_, [&](const auto &kept) {
    return kept.first < start.value + count && start.value < kept.first + kept.second.size();
  });

  if (source.value != 0)
    bytes.copy(start.value, {source.value, count});
  else
    bytes.erase({start.value, count});
}

void SecretMemory::downloaded(sim::VirtualAddress start, uint64_t count) {
  std::vector<ByteRun> runs = bytes.runsIn({start.value, count});
  if (runs.empty()) return;

  const std::span<const std::byte> contents(memory_.host(start, count), count);
  for (ByteRun &run : runs) {
    run.start -= start.value;
    for (uint64_t offset = run.start; run.bytes >= wordBytes && offset < run.end(); offset += wordBytes / 2)
      if (const uint64_t word = wordAt(contents, std::min(offset, run.end() - wordBytes));
          isDistinctive(word))
        words_.insert(word);
  }
  downloads_[sim::digest(count, contents)] = std::move(runs);
}

void SecretMemory::uploaded(sim::VirtualAddress start, uint64_t count) {
  for (const ByteRun &run : recognise({memory_.host(start, count), count}))
    bytes.insert({start.value + run.start, run.bytes});
}

void SecretMemory::kernelStarting() {
  ++runningKernels_;
  for (const auto &[start, before] : std::exchange(sharedWithHost_, {})) {
    const std::byte *now = memory_.host({start}, before.size());
    for (uint64_t offset = 0; now && offset < before.size(); offset += sizeof(uint32_t)) {
      const uint64_t count = std::min(sizeof(uint32_t), before.size() - offset);
      if (std::memcmp(now + offset, &before[offset], count) != 0) bytes.erase({start + offset, count});
    }
  }
}

void SecretMemory::kernelEnded() {
  if (--runningKernels_ != 0 || bytes.empty()) return;

  for (const auto &[base, object] : memory_.liveObjects()) {
    if (object->placement == sim::Placement::Device) continue;
    if (isWorthSearching(*object)) downloaded(base, object->size);

    for (const ByteRun &run : bytes.runsIn({base.value, object->size})) {
      const std::byte *contents = memory_.host({run.start}, run.bytes);
      sharedWithHost_[run.start].assign(contents, contents + run.bytes);
    }
  }
}

void SecretMemory::recogniseIfShared(const sim::MemoryObject &object) {
  if (!downloads_.empty() && isWorthSearching(object)) uploaded(object.base, object.size);
}

/// One that has only been cleared is like any other that has.
bool SecretMemory::isWorthSearching(const sim::MemoryObject &object) const {
  if (object.placement == sim::Placement::Device || object.size == 0 || object.size > mostSearchedBytes)
    return false;

  const std::byte *contents = memory_.host(object.base, object.size);
  return std::memcmp(contents, contents + 1, object.size - 1) != 0;
}

std::vector<ByteRun> SecretMemory::recognise(std::span<const std::byte> contents) const {
  if (downloads_.empty()) return {};
  if (const auto whole = downloads_.find(sim::digest(contents.size(), contents)); whole != downloads_.end())
    return whole->second;

  std::vector<ByteRun> runs;
  for (uint64_t offset = 0; offset + wordBytes <= contents.size(); ++offset) {
    if (!words_.contains(wordAt(contents, offset))) continue;

    if (!runs.empty() && runs.back().end() >= offset)
      runs.back().bytes = offset + wordBytes - runs.back().start;
    else
      runs.push_back({offset, wordBytes});
  }
  return runs;
}

} // namespace parapet::driver
