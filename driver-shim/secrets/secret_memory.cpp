#include "driver-shim/secrets/secret_memory.h"

#include "sim/core/digest.h"

#include <bitset>
#include <utility>

namespace parapet::driver {
namespace {

using sim::secrets::ByteRun;

constexpr uint64_t wordBytes = sizeof(uint64_t);
constexpr uint64_t shortWordBytes = sizeof(uint32_t);
/// Two sets of this size have a short word in common by chance once in 4,096 times, and a key's schedule is far smaller.
constexpr uint64_t mostBytesOfShortWords = 4 * sim::KiB;
/// Of a buffer that the host shares, which is looked through at every launch.
constexpr uint64_t mostSearchedBytes = 256 * sim::KiB;

template <class Word> Word wordAt(std::span<const std::byte> contents, uint64_t offset) {
  Word word = 0;
  std::memcpy(&word, &contents[offset], sizeof word);
  return word;
}

std::bitset<256> bytesOf(uint64_t word, uint64_t count) {
  std::bitset<256> seen;
  for (unsigned i = 0; i < count; ++i) seen.set(uint8_t(word >> (8 * i)));
  return seen;
}

/// Small numbers, and runs of one byte, are in every program's data.
bool isDistinctive(uint64_t word) {
  constexpr size_t fewestDifferentBytes = 5;
  return bytesOf(word, wordBytes).count() >= fewestDifferentBytes;
}

/// Bytes of all zeros or all ones do not count, since they fill small integers and round floating-point numbers.
bool isDistinctive(uint32_t word) {
  constexpr size_t fewestDifferentBytes = 3;
  return bytesOf(word, shortWordBytes).reset(0x00).reset(0xFF).count() >= fewestDifferentBytes;
}

template <class Word>
void keepDistinctiveWords(std::span<const std::byte> secret, std::unordered_set<Word> &words) {
  if (secret.size() < sizeof(Word)) return;

  for (uint64_t offset = 0; offset < secret.size(); offset += shortWordBytes) {
    const auto word = wordAt<Word>(secret, std::min(offset, secret.size() - sizeof(Word)));
    if (isDistinctive(word)) words.insert(word);
  }
}

template <class Word>
void findWords(std::span<const std::byte> contents, const std::unordered_set<Word> &words, uint64_t alignment,
               std::vector<ByteRun> &runs) {
  for (uint64_t offset = 0; offset + sizeof(Word) <= contents.size(); offset += alignment) {
    if (!words.contains(wordAt<Word>(contents, offset))) continue;

    if (!runs.empty() && runs.back().start <= offset && offset <= runs.back().end())
      runs.back().bytes = std::max(runs.back().bytes, offset + sizeof(Word) - runs.back().start);
    else
      runs.push_back({offset, sizeof(Word)});
  }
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
  uint64_t secretBytes = 0;
  for (ByteRun &run : runs) {
    run.start -= start.value;
    secretBytes += run.bytes;
  }

  for (const ByteRun &run : runs) {
    const std::span<const std::byte> secret = contents.subspan(run.start, run.bytes);
    keepDistinctiveWords(secret, words_);
    if (secretBytes <= mostBytesOfShortWords) keepDistinctiveWords(secret, shortWords_);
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
  --runningKernels_;
  if (runningKernels_ != 0 || bytes.empty()) return;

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
  return recogniseWords(contents);
}

std::vector<ByteRun> SecretMemory::recogniseWords(std::span<const std::byte> contents) const {
  std::vector<ByteRun> runs;
  findWords(contents, words_, 1, runs);
  if (contents.size() <= mostBytesOfShortWords) findWords(contents, shortWords_, shortWordBytes, runs);
  return runs;
}

} // namespace parapet::driver
