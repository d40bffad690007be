// AES-128 of random blocks. The size is the number of blocks.
#include "aes.h"
#include "workload.h"

/// The host's reference, which works on a byte at a time, as FIPS 197 describes it.
static void encryptPlainly(uint32_t *block, const std::vector<uint32_t> &keys, const Table &sbox) {
  for (int c = 0; c < 4; ++c) block[c] ^= keys[c];

  for (int round = 1; round <= aesRounds; ++round) {
    Block next;
    for (int c = 0; c < 4; ++c) {
      // SubBytes and ShiftRows.
      uint8_t column[4];
      for (int row = 0; row < 4; ++row) column[row] = sbox[byteOf(block[(c + row) % 4], row)];

      // MixColumns, which the last round leaves out, and AddRoundKey.
      const uint8_t sum = column[0] ^ column[1] ^ column[2] ^ column[3];
      next[c] = keys[4 * round + c];
      for (int row = 0; row < 4; ++row) {
        uint32_t byte = column[row];
        if (round < aesRounds) byte ^= sum ^ xtime(column[row] ^ column[(row + 1) % 4]);
        next[c] ^= byte << (8 * row);
      }
    }
    std::copy(next.begin(), next.end(), block);
  }
}

static bool run(int n) {
  const std::vector<uint32_t> keys = keySchedule();
  const std::vector<uint32_t> plaintext = numbers<uint32_t>(4 * size_t(n), uint64_t(1) << 32, 1);

  loadTables();
  const Buffer deviceKeys(keys), deviceIn(plaintext);
  const Buffer<uint32_t> deviceOut(plaintext.size());
  onDevice([&](cudaStream_t stream) { launchEncrypt(deviceKeys, deviceIn, deviceOut, n, stream); });

  const Table sbox = makeSbox();
  std::vector<uint32_t> expected = plaintext;
  for (int i = 0; i < n; ++i) encryptPlainly(&expected[4 * i], keys, sbox);
  return matches(deviceOut.read(), expected);
}

static const Workload workload("aes", run, 16384);
