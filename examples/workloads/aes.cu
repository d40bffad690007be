// AES-128 of random blocks. The size is the number of blocks.
#include "aes.h"
#include "workload.h"

/// A byte at a time, as FIPS 197 describes it.
static void encryptPlainly(uint32_t *block, const std::vector<uint32_t> &keys, const Table &box) {
  for (int c = 0; c < 4; ++c) block[c] ^= keys[c];
  for (int round = 1; round <= 10; ++round) {
    Block next;
    for (int c = 0; c < 4; ++c) {
      uint8_t in[4];
      for (int row = 0; row < 4; ++row) in[row] = box[block[(c + row) % 4] >> 8 * row & 255];
      const uint8_t all = in[0] ^ in[1] ^ in[2] ^ in[3];
      next[c] = keys[4 * round + c];
      for (int row = 0; row < 4; ++row)
        next[c] ^= uint32_t(round == 10 ? in[row] : in[row] ^ all ^ twice(in[row] ^ in[(row + 1) % 4]))
                   << 8 * row;
    }
    std::copy(next.begin(), next.end(), block);
  }
}

static bool run(int n) {
  const std::vector<uint32_t> keys = keySchedule();
  std::vector<uint32_t> words = numbers<uint32_t>(4 * size_t(n), uint64_t(1) << 32, 1);
  loadTables();
  const Buffer<uint32_t> deviceKeys(keys), in(words), out(words.size());
  onDevice([&](cudaStream_t stream) { launchEncrypt(deviceKeys, in, out, n, stream); });
  const Table box = substitution();
  for (int i = 0; i < n; ++i) encryptPlainly(&words[4 * i], keys, box);
  return matches(out.read(), words);
}

static const Workload workload("aes", run, 16384);
