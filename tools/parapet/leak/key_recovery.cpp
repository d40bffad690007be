#include "tools/parapet/leak/key_recovery.h"

#include <algorithm>
#include <bit>
#include <cassert>
#include <cmath>
#include <utility>

namespace parapet::tools {
namespace {

/// In AES's field, GF(2^8) modulo x^8 + x^4 + x^3 + x + 1.
uint8_t timesThree(uint8_t value) {
  const uint8_t reduction = (value & 0x80) != 0 ? 0x1B : 0;
  const uint8_t doubled = (value << 1) ^ reduction;
  return doubled ^ value;
}

/// From the S-box's definition in FIPS 197: the inverse in the field, and then an affine map.
std::array<uint8_t, 256> inverseSubstitution() {
  // 3 generates the field, so the inverse of its i-th power is its (255 - i)-th.
  std::array<uint8_t, 255> powers{1};
  for (unsigned i = 1; i < powers.size(); ++i) powers[i] = timesThree(powers[i - 1]);

  std::array<uint8_t, 256> inverse{};
  for (unsigned i = 0; i < powers.size(); ++i) {
    const uint8_t x = powers[(255 - i) % 255];
    const uint8_t substituted =
        x ^ std::rotl(x, 1) ^ std::rotl(x, 2) ^ std::rotl(x, 3) ^ std::rotl(x, 4) ^ 0x63;
    inverse[substituted] = powers[i];
  }
  return inverse;
}

} // namespace

KeyRecovery::KeyRecovery(unsigned blockBytes, uint64_t clockMegahertz)
    : cyclesPerMillisecond_(1000.0 * double(clockMegahertz)) {
  constexpr unsigned entryBytes = 4;
  const std::array<uint8_t, 256> inverse = inverseSubstitution();
  for (unsigned byte = 0; byte < 256; ++byte) {
    for (unsigned guess = 0; guess < 256; ++guess) {
      const unsigned block = inverse[byte ^ guess] * entryBytes / blockBytes;
      blocks_[byte][guess] = 1U << block;
    }
  }
}

long KeyRecovery::cyclesOf(const AesSample &sample) const {
  return std::lround(sample.time * cyclesPerMillisecond_);
}

void KeyRecovery::add(const AesSample &sample) {
  if (!histogram_.empty()) {
    accumulate(sample);
    return;
  }

  constexpr size_t enoughForClusters = 20000;
  early_.push_back(sample);
  if (early_.size() == enoughForClusters) findClusters();
}

void KeyRecovery::findClusters() {
  for (const AesSample &sample : early_) ++histogram_[cyclesOf(sample)];
  for (const AesSample &sample : std::exchange(early_, {})) accumulate(sample);
}

/// From the mean of the early times that are near it. The width is that of a few requests.
double KeyRecovery::distanceInCluster(long cycles) const {
  constexpr long width = 4;
  constexpr long reach = 4 * width;

  double weights = 1; // The sample itself, at no distance.
  double distances = 0;
  const auto end = histogram_.upper_bound(cycles + reach);
  for (auto near = histogram_.lower_bound(cycles - reach); near != end; ++near) {
    const auto distance = double(cycles - near->first);
    const double weight = near->second * std::exp(-distance * distance / (2 * width * width));
    weights += weight;
    distances += weight * distance;
  }
  return distances / weights;
}

void KeyRecovery::accumulate(const AesSample &sample) {
  assert(!histogram_.empty() && "the clusters are found first");
  const long cycles = cyclesOf(sample);
  const Measures measures{double(cycles - histogram_.begin()->first), distanceInCluster(cycles)};

  ++samples_;
  for (size_t i = 0; i < measures.size(); ++i) {
    totals_[i] += measures[i];
    squaredTotals_[i] += measures[i] * measures[i];
  }

  for (unsigned position = 0; position < sums_.size(); ++position) {
    ByGuess<uint32_t> touched{};
    for (const auto &ciphertext : sample.ciphertexts)
      std::ranges::transform(touched, blocks_[ciphertext[position]], touched.begin(), std::bit_or());

    Sums &sums = sums_[position];
    for (unsigned guess = 0; guess < 256; ++guess) {
      const double requests = std::popcount(touched[guess]);
      sums.requests[guess] += requests;
      sums.squares[guess] += requests * requests;
      sums.products[0][guess] += requests * measures[0];
      sums.products[1][guess] += requests * measures[1];
    }
  }
}

Correlations KeyRecovery::correlations() {
  if (histogram_.empty()) findClusters();

  // Pearson's coefficient, from the sums.
  Correlations result{};
  const auto n = double(samples_);
  for (unsigned position = 0; position < sums_.size(); ++position)
    for (unsigned guess = 0; guess < 256; ++guess)
      for (size_t i = 0; i < totals_.size(); ++i) {
        const Sums &sums = sums_[position];
        const double requests = sums.requests[guess];
        const double spread = (n * sums.squares[guess] - requests * requests) *
                              (n * squaredTotals_[i] - totals_[i] * totals_[i]);
        if (spread <= 0) continue;

        const double correlation = (n * sums.products[i][guess] - requests * totals_[i]) / std::sqrt(spread);
        if (std::abs(correlation) > std::abs(result[position][guess])) result[position][guess] = correlation;
      }
  return result;
}

} // namespace parapet::tools
