// The correlation attack on the last round of AES (Jiang, Fei and Kaeli, HPCA 2016).
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

namespace parapet::tools {

/// One warp's encryption, as examples/aes.cu records it.
struct AesSample {
  uint8_t ciphertexts[32][16];
  float time; ///< In milliseconds.
};

/// For each byte of the last round's key, each guess's correlation with the time.
using Correlations = std::array<std::array<double, 256>, 16>;

/// A request adds a cycle and a miss adds a hundred, so where misses are many they drown the requests. But the times then
/// fall in clusters, one for each number of misses. So each guess is also correlated with the time's distance from the
/// middle of its cluster, and has the larger of its two correlations.
class KeyRecovery {
public:
  /// `blockBytes` is what one request covers of the table, which has 256 entries of 4 bytes.
  KeyRecovery(unsigned blockBytes, uint64_t clockMegahertz);

  void add(const AesSample &sample);
  uint64_t samples() const { return samples_ + early_.size(); }
  /// No sample may be added after it.
  Correlations correlations();

private:
  template <class T> using ByGuess = std::array<T, 256>;
  /// The time, and its distance from the middle of its cluster.
  using Measures = std::array<double, 2>;
  struct Sums {
    ByGuess<double> requests{}, squares{};
    std::array<ByGuess<double>, 2> products{};
  };

  long cyclesOf(const AesSample &sample) const;
  void findClusters();
  double distanceInCluster(long cycles) const;
  void accumulate(const AesSample &sample);

  double cyclesPerMillisecond_;
  /// By ciphertext byte and guess, a bit for the block of the table that the last round must have read.
  std::vector<ByGuess<uint32_t>> blocks_{256};

  std::vector<AesSample> early_; ///< They wait until there are enough to show the clusters.
  std::map<long, double> histogram_;

  std::vector<Sums> sums_{16};
  Measures totals_{}, squaredTotals_{};
  uint64_t samples_ = 0;
};

} // namespace parapet::tools
