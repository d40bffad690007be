#include "driver-shim/secrets/variations.h"

#include "sim/core/digest.h"
#include "sim/ptx/exec/access.h"

#include <random>

namespace parapet::driver {
namespace {

using sim::secrets::Comparison;

uint64_t numberAt(std::span<const std::byte> bytes, size_t offset, unsigned width) {
  uint64_t number = 0;
  std::memcpy(&number, &bytes[offset], width);
  return number;
}

/// Changes each number of this width; or only the one at `offset`.
Variation mapping(unsigned width, const std::function<uint64_t(uint64_t)> &map,
                  std::optional<size_t> offset = std::nullopt) {
  const auto ofBytes = [=](std::span<std::byte> secret) {
    for (size_t at = offset.value_or(0); at < secret.size() && at <= offset.value_or(at); at += width) {
      const unsigned bytes = std::min<size_t>(width, secret.size() - at);
      const uint64_t number = map(numberAt(secret, at, bytes));
      std::memcpy(&secret[at], &number, bytes);
    }
  };
  return {ofBytes, [=](uint64_t value, uint32_t /*instruction*/, uint64_t /*thread*/) { return map(value); }};
}

void addGeneralOnes(std::vector<Variation> &chosen) {
  for (const uint64_t word : {uint64_t{0}, uint64_t{1}, ~uint64_t{0}})
    chosen.push_back(mapping(sizeof word, [=](uint64_t) { return word; }));

  // A secret that must be small, as an index must, stays valid under these.
  for (unsigned bit = 0; bit < 8; ++bit)
    chosen.push_back(
        mapping(sizeof(uint32_t), [=](uint64_t number) { return number ^ (uint64_t{1} << bit); }));
}

/// The compared value is often some of the secret's own bytes. If not, it may be those xor-ed or added to something.
void addOnesToTurn(const Comparison &comparison, std::span<const std::byte> secret,
                   std::vector<Variation> &chosen) {
  constexpr unsigned mostPlaces = 4;
  constexpr unsigned mostBlindPlaces = 16;
  const uint64_t was = comparison.secret;
  const uint64_t wanted = comparison.other;

  unsigned width = comparison.bytes;
  if (std::max(was, wanted) <= UINT8_MAX)
    width = 1;
  else if (std::max(was, wanted) <= UINT16_MAX)
    width = 2;

  for (const uint64_t value : {wanted, wanted + 1, wanted - 1})
    chosen.push_back(
        mapping(comparison.bytes, [=](uint64_t number) { return number == was ? value : number; }));

  unsigned places = 0;
  for (size_t at = 0; at + width <= secret.size() && places < mostPlaces; at += width)
    if (numberAt(secret, at, width) == was) {
      chosen.push_back(mapping(width, [=](uint64_t) { return wanted; }, at));
      ++places;
    }

  if (places != 0) return;

  const size_t blindEnd = std::clamp<size_t>(secret.size(), 1, size_t{mostBlindPlaces} * width);
  for (size_t at = 0; at < blindEnd; at += width) {
    chosen.push_back(mapping(width, [=](uint64_t number) { return number ^ was ^ wanted; }, at));
    chosen.push_back(mapping(width, [=](uint64_t number) { return number - was + wanted; }, at));
  }
}

} // namespace

SecretString::SecretString(sim::AddressSpace &memory, sim::ptx::Launch &launch, const Baseline &baseline) {
  for (const auto &[instruction, run] : baseline.inputs) {
    const uint64_t offset = run.start - sim::ptx::paramWindow;
    std::byte *bytes =
        offset < launch.parameters.size() ? &launch.parameters[offset] : memory.host({run.start}, run.bytes);
    if (bytes) pieces_.emplace_back(bytes, run.bytes);
  }
}

std::vector<std::byte> SecretString::read() const {
  std::vector<std::byte> bytes;
  for (const std::span<std::byte> piece : pieces_) bytes.insert(bytes.end(), piece.begin(), piece.end());
  return bytes;
}

void SecretString::write(std::span<const std::byte> bytes) const {
  for (const std::span<std::byte> piece : pieces_) {
    std::ranges::copy(bytes.first(piece.size()), piece.begin());
    bytes = bytes.subspan(piece.size());
  }
}

Variation randomVariation(uint64_t seed, uint64_t sample) {
  const uint64_t own = sim::digest(sim::digest(0, seed), sample);
  const auto ofBytes = [=](std::span<std::byte> secret) {
    std::mt19937_64 random(own);
    std::ranges::generate(secret, [&] { return std::byte(random()); });
  };

  // Threads that have equal values may have them by chance, or may share one secret. The samples take each in turn.
  const auto ofValue = [=](uint64_t value, uint32_t instruction, uint64_t thread) {
    return sim::digest(sim::digest(sim::digest(own, value), instruction), sample % 2 == 0 ? 0 : thread);
  };
  return {ofBytes, ofValue};
}

std::vector<Variation> chooseVariations(std::span<const std::byte> secret,
                                        std::span<const Comparison> comparisons,
                                        const std::vector<std::span<const std::byte>> &likelyGuesses) {
  constexpr size_t enough = 128;
  std::vector<Variation> chosen;
  addGeneralOnes(chosen);
  if (comparisons.empty()) return chosen;

  for (const std::span<const std::byte> guess : likelyGuesses)
    chosen.push_back({[=](std::span<std::byte> bytes) {
      std::memcpy(bytes.data(), guess.data(), std::min(bytes.size(), guess.size()));
    }});
  for (const Comparison &comparison : comparisons)
    if (chosen.size() < enough) addOnesToTurn(comparison, secret, chosen);
  return chosen;
}

} // namespace parapet::driver
