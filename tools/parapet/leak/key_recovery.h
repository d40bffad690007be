// The correlation attack on the last round of AES (Jiang, Fei and Kaeli, HPCA 2016).
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace parapet::tools {

/// One warp's encryption, as examples/aes.cu records it.
struct AesSample {
  uint8_t ciphertexts[32][16];
  float time;
};

/// For each byte of the last round's key, each guess's correlation with the time.
using Correlations = std::array<std::array<double, 256>, 16>;

class KeyRecovery {
public:
  /// `blockBytes` is what one fetch covers of the table, which has 256 entries of 4 bytes.
  explicit KeyRecovery(unsigned blockBytes);

  void add(const AesSample &sample);
  uint64_t samples() const { return samples_; }
  Correlations correlations() const;

private:
  template <class T> using ByGuess = std::array<T, 256>;
  struct Sums {
    ByGuess<double> requests{}, squares{}, products{};
  };

  /// By ciphertext byte and guess, a bit for the block of the table that the last round must have read.
  std::vector<ByGuess<uint32_t>> blocks_{256};
  std::vector<Sums> sums_{16};
  double firstTime_ = 0, times_ = 0, squaredTimes_ = 0; ///< The sums are of differences from the first.
  uint64_t samples_ = 0;
};

} // namespace parapet::tools
