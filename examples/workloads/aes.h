// AES-128 with T-tables: each thread encrypts one block, and the key decides which entries it reads.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <parapet/secret.h>
#include <vector>

using Table = std::array<uint32_t, 256>;
using Block = std::array<uint32_t, 4>; // Its columns, with the first row in the low byte.

constexpr int aesRounds = 10;

// Tables 0 to 3 are the T-tables, one for each row, and table 4 is the S-box. Some libraries keep them in one
// array, and others keep them apart.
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
  uint32_t state[4] = {in.x ^ key[0], in.y ^ key[1], in.z ^ key[2], in.w ^ key[3]};
  uint32_t next[4];

  // One look-up does SubBytes and MixColumns for a byte. ShiftRows is in the choice of its column.
  for (int round = 1; round < aesRounds; ++round) {
#pragma unroll
    for (int c = 0; c < 4; ++c)
      next[c] = TABLE(0)[state[c] & 255] ^ TABLE(1)[(state[(c + 1) % 4] >> 8) & 255] ^
                TABLE(2)[(state[(c + 2) % 4] >> 16) & 255] ^ TABLE(3)[state[(c + 3) % 4] >> 24] ^
                key[4 * round + c];
    memcpy(state, next, sizeof state);
  }

  // The last round has no MixColumns, so it reads the S-box.
#pragma unroll
  for (int c = 0; c < 4; ++c) {
    uint32_t column = key[4 * aesRounds + c];
#pragma unroll
    for (int row = 0; row < 4; ++row) {
      const uint32_t byte = (state[(c + row) % 4] >> (8 * row)) & 255;
      column ^= TABLE(4)[byte] << (8 * row);
    }
    next[c] = PARAPET_DECLASSIFY(column);
  }

  ciphertext[i] = make_uint4(next[0], next[1], next[2], next[3]);
}

/// Multiplies by 2 in GF(2^8).
inline uint8_t xtime(uint8_t x) { return (x << 1) ^ ((x >> 7) * 0x1B); }

inline uint32_t rotateLeft(uint32_t word, int bits) { return (word << bits) | (word >> (-bits & 31)); }

inline uint8_t byteOf(uint32_t column, int row) { return column >> (8 * row); }

/// Each entry is its index's inverse in GF(2^8), put through an affine map.
inline Table makeSbox() {
  // The powers of 3 are all of the field but 0, and the inverse of 3^i is 3^(255 - i).
  uint8_t powers[255] = {1};
  for (int i = 1; i < 255; ++i) powers[i] = powers[i - 1] ^ xtime(powers[i - 1]);

  Table sbox{0x63};
  for (int i = 0; i < 255; ++i) {
    const uint8_t inverse = powers[(255 - i) % 255];
    const uint32_t x = inverse * 0x01010101U; // In every byte, so that rotating the word rotates the byte.
    const uint32_t mixed = x ^ rotateLeft(x, 1) ^ rotateLeft(x, 2) ^ rotateLeft(x, 3) ^ rotateLeft(x, 4);
    sbox[powers[i]] = (mixed ^ 0x63) & 255;
  }
  return sbox;
}

static void loadTables() {
  const Table sbox = makeSbox();
  UPLOAD(4, sbox);

  // An entry is the S-box's, times a column of MixColumns' matrix: (2, 1, 1, 3), rotated by the row.
  std::array<Table, 4> tTables;
  for (int i = 0; i < 256; ++i) {
    const uint32_t once = sbox[i];
    const uint32_t twice = xtime(once);
    const uint32_t column = twice | (once << 8) | (once << 16) | ((twice ^ once) << 24);
    for (int row = 0; row < 4; ++row) tTables[row][i] = rotateLeft(column, 8 * row);
  }

  UPLOAD(0, tTables[0]);
  UPLOAD(1, tTables[1]);
  UPLOAD(2, tTables[2]);
  UPLOAD(3, tTables[3]);
}

/// Puts each of a word's bytes through the S-box.
inline uint32_t subWord(uint32_t word, const Table &sbox) {
  uint32_t result = 0;
  for (int row = 0; row < 4; ++row) result |= sbox[byteOf(word, row)] << (8 * row);
  return result;
}

/// The 11 round keys of FIPS 197's example key, 000102...0f.
inline std::vector<uint32_t> keySchedule() {
  const Table sbox = makeSbox();
  std::vector<uint32_t> words{0x03020100, 0x07060504, 0x0B0A0908, 0x0F0E0D0C};
  uint8_t roundConstant = 1;

  for (int i = 4; i < 4 * (aesRounds + 1); ++i) {
    uint32_t word = words[i - 1];
    if (i % 4 == 0) {
      word = subWord(rotateLeft(word, 24), sbox) ^ roundConstant;
      roundConstant = xtime(roundConstant);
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
