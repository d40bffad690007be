// AES-128 with T-tables: each thread encrypts one block, and the key decides which entries it reads.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <parapet/secret.h>
#include <vector>

using Table = std::array<uint32_t, 256>;
using Block = std::array<uint32_t, 4>; // Its columns, with the first row in the low byte.

// Libraries keep their tables in either way.
#ifdef TABLES_IN_ONE_ARRAY
static __device__ uint32_t tables[5][256];
#define TABLE(index) tables[index]
#define UPLOAD(index, entries)                                                                               \
  cudaMemcpyToSymbol(tables, (entries).data(), sizeof(Table), (index) * sizeof(Table))
#else
static __device__ uint32_t table0[256], table1[256], table2[256], table3[256], table4[256];
#define TABLE(index) table##index
#define UPLOAD(index, entries) cudaMemcpyToSymbol(TABLE(index), (entries).data(), sizeof(Table))
#endif

static __global__ void encrypt(PARAPET_SECRET const uint32_t *key, const uint4 *plaintext, uint4 *ciphertext,
                               int blocks) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= blocks) return;
  const uint4 in = plaintext[i];
  uint32_t state[4] = {in.x ^ key[0], in.y ^ key[1], in.z ^ key[2], in.w ^ key[3]}, next[4];
  for (int round = 1; round < 10; ++round) {
#pragma unroll
    for (int c = 0; c < 4; ++c)
      next[c] = TABLE(0)[state[c] & 255] ^ TABLE(1)[state[(c + 1) % 4] >> 8 & 255] ^
                TABLE(2)[state[(c + 2) % 4] >> 16 & 255] ^ TABLE(3)[state[(c + 3) % 4] >> 24] ^
                key[4 * round + c];
    memcpy(state, next, sizeof state);
  }
#pragma unroll
  for (int c = 0; c < 4; ++c) {
    uint32_t column = key[40 + c];
#pragma unroll
    for (int row = 0; row < 4; ++row) column ^= TABLE(4)[state[(c + row) % 4] >> 8 * row & 255] << 8 * row;
    next[c] = PARAPET_DECLASSIFY(column);
  }
  ciphertext[i] = make_uint4(next[0], next[1], next[2], next[3]);
}

inline uint8_t twice(uint8_t x) { return x << 1 ^ (x >> 7) * 0x1B; }
inline uint32_t rotated(uint32_t word, int bits) { return word << bits | word >> (-bits & 31); }

/// The inverse in GF(2^8), which 3 generates, and then an affine map.
inline Table substitution() {
  uint8_t powers[255] = {1};
  for (int i = 1; i < 255; ++i) powers[i] = powers[i - 1] ^ twice(powers[i - 1]);
  Table box{0x63};
  for (int i = 0; i < 255; ++i) {
    const uint32_t x = powers[(255 - i) % 255] * 0x01010101U;
    box[powers[i]] = (x ^ rotated(x, 1) ^ rotated(x, 2) ^ rotated(x, 3) ^ rotated(x, 4) ^ 0x63) & 255;
  }
  return box;
}

static void loadTables() {
  const Table box = substitution();
  UPLOAD(4, box);

  std::array<Table, 4> rounds;
  for (int row = 0; row < 4; ++row)
    for (int i = 0; i < 256; ++i)
      rounds[row][i] =
          rotated(twice(box[i]) | box[i] << 8 | box[i] << 16 | (twice(box[i]) ^ box[i]) << 24, 8 * row);
  UPLOAD(0, rounds[0]);
  UPLOAD(1, rounds[1]);
  UPLOAD(2, rounds[2]);
  UPLOAD(3, rounds[3]);
}

/// The 11 round keys of FIPS 197's example key, 000102...0f.
inline std::vector<uint32_t> keySchedule() {
  const Table box = substitution();
  std::vector<uint32_t> words{0x03020100, 0x07060504, 0x0B0A0908, 0x0F0E0D0C};
  for (uint32_t i = 4, constant = 1; i < 44; ++i) {
    uint32_t word = words[i - 1];
    if (i % 4 == 0) {
      word = (box[word >> 8 & 255] | box[word >> 16 & 255] << 8 | box[word >> 24] << 16 |
              box[word & 255] << 24) ^
             constant;
      constant = twice(constant);
    }
    words.push_back(words[i - 4] ^ word);
  }
  return words;
}

static void launchEncrypt(const uint32_t *key, const void *in, void *out, int blocks,
                          cudaStream_t stream = nullptr) {
  const int threads = blocks < 128 ? 32 : 128;
  encrypt<<<(blocks + threads - 1) / threads, threads, 0, stream>>>(key, static_cast<const uint4 *>(in),
                                                                    static_cast<uint4 *>(out), blocks);
}
