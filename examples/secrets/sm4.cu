// SM4 (GB/T 32907-2016), a block cipher with a table. The key decides which entries of that each round reads.
//
//   sm4 [BLOCKS]    encrypts that many blocks, and checks the first against the standard's example
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <parapet/secret.h>
#include <random>
#include <vector>

using Block = std::array<uint32_t, 4>;

template <class Word> __host__ __device__ Word rotated(Word word, unsigned bits) {
  return Word((word << bits) | (word >> (8 * sizeof word - bits)));
}

class Sm4 {
public:
  static constexpr int rounds = 32;

  __device__ void setKey(const uint8_t *box, PARAPET_SECRET const uint32_t *key) {
    box_ = box;
    uint32_t words[4] = {key[0] ^ 0xA3B1BAC6, key[1] ^ 0x56AA3350, key[2] ^ 0x677D9197, key[3] ^ 0xB27022DC};
    for (int round = 0; round < rounds; ++round) {
      uint32_t constant = 0;
      for (int i = 0; i < 4; ++i) constant = (constant << 8) | uint8_t(7 * (4 * round + i));

      const uint32_t mixed = substitute(words[1] ^ words[2] ^ words[3] ^ constant);
      roundKeys_[round] = words[0] ^ mixed ^ rotated(mixed, 13) ^ rotated(mixed, 23);
      shift(words, roundKeys_[round]);
    }
  }

  __device__ void encrypt(uint32_t *block) const {
    uint32_t words[4] = {block[0], block[1], block[2], block[3]};
    for (const uint32_t roundKey : roundKeys_) {
      const uint32_t mixed = substitute(words[1] ^ words[2] ^ words[3] ^ roundKey);
      shift(words, words[0] ^ mixed ^ rotated(mixed, 2) ^ rotated(mixed, 10) ^ rotated(mixed, 18) ^
                       rotated(mixed, 24));
    }
    for (int i = 0; i < 4; ++i) block[i] = PARAPET_DECLASSIFY(words[3 - i]);
  }

private:
  __device__ uint32_t substitute(uint32_t word) const {
    uint32_t result = 0;
    for (int bit = 0; bit < 32; bit += 8) result |= uint32_t{box_[(word >> bit) & 255]} << bit; // Leaks.
    return result;
  }

  __device__ static void shift(uint32_t (&words)[4], uint32_t next) {
    for (int i = 0; i < 3; ++i) words[i] = words[i + 1];
    words[3] = next;
  }

  const uint8_t *box_;
  PARAPET_SECRET uint32_t roundKeys_[rounds];
};

__global__ void expandKey(Sm4 *cipher, const uint8_t *box, const uint32_t *key) { cipher->setKey(box, key); }

__global__ void encrypt(const Sm4 *cipher, uint32_t *blocks, int count) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) cipher->encrypt(blocks + 4 * index);
}

/// The S-box: an affine map, the inverse in GF(2^8), and the same map again.
static std::array<uint8_t, 256> substitution() {
  const auto affine = [](uint8_t x) -> uint8_t {
    return x ^ rotated(x, 1) ^ rotated(x, 3) ^ rotated(x, 6) ^ rotated(x, 7) ^ 0xD3;
  };

  // The powers of 2 are all of the field but 0, and the inverse of 2^i is 2^(255 - i).
  std::array<uint8_t, 255> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = (powers[i - 1] << 1) ^ ((powers[i - 1] >> 7) * 0xF5);
  std::array<uint8_t, 256> inverses{};
  for (size_t i = 0; i < powers.size(); ++i) inverses[powers[i]] = powers[(255 - i) % 255];

  std::array<uint8_t, 256> box{};
  for (size_t x = 0; x < box.size(); ++x) box[x] = affine(inverses[affine(x)]);
  return box;
}

template <class Element> static Element *upload(const Element *data, size_t count) {
  Element *copy = nullptr;
  cudaMalloc(&copy, count * sizeof(Element));
  cudaMemcpy(copy, data, count * sizeof(Element), cudaMemcpyHostToDevice);
  return copy;
}

int main(int argc, char **argv) {
  const int count = argc > 1 ? int(std::strtol(argv[1], nullptr, 10)) : 32;
  if (count < 1) {
    std::fprintf(stderr, "usage: %s [BLOCKS]\n", argv[0]);
    return 2;
  }

  // The standard's example has the same words for its key and its plaintext.
  const Block example{0x01234567, 0x89ABCDEF, 0xFEDCBA98, 0x76543210};
  std::vector<uint32_t> words(example.begin(), example.end());
  std::mt19937 random;
  while (words.size() < 4 * size_t(count)) words.push_back(random());

  Sm4 *cipher = nullptr;
  cudaMalloc(&cipher, sizeof(Sm4));
  uint32_t *blocks = upload(words.data(), words.size());
  const uint8_t *box = upload(substitution().data(), 256);
  const uint32_t *key = upload(example.data(), example.size());

  expandKey<<<1, 1>>>(cipher, box, key);
  encrypt<<<(count + 127) / 128, 128>>>(cipher, blocks, count);

  Block first{};
  cudaMemcpy(first.data(), blocks, sizeof first, cudaMemcpyDeviceToHost);
  const bool right = first == Block{0x681EDF34, 0xD206965E, 0x86B3E94F, 0x536E4246};
  std::puts(right ? "PASS" : "FAIL");
  return right ? 0 : 1;
}
