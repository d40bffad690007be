// The victim of `parapet leak --aes`.
//
//   aes [BLOCKS]              encrypts random blocks, and checks the first against FIPS 197
//   aes --filter              encrypts standard input, whole blocks, under that standard's key 000102...0f
//   aes --record N FILE       for `parapet leak --aes`: N launches of one warp, with their ciphertexts and times
#include "workloads/aes.h"
#include "workloads/inputs.h"

#include <cstdio>
#include <random>
#include <string>

constexpr int blocksPerWarp = 32;

/// The key and the buffers on the GPU.
class Cipher {
public:
  explicit Cipher(size_t mostBlocks) {
    loadTables();

    const size_t keyBytes = schedule.size() * sizeof(uint32_t);
    cudaMalloc(&key_, keyBytes);
    cudaMemcpy(key_, schedule.data(), keyBytes, cudaMemcpyHostToDevice);

    cudaMalloc(&in_, mostBlocks * sizeof(Block));
    cudaMalloc(&out_, mostBlocks * sizeof(Block));
    cudaEventCreate(&start_);
    cudaEventCreate(&end_);
  }

  /// Encrypts the blocks in place, and returns the kernel's time in milliseconds.
  float run(std::vector<Block> &blocks) {
    const size_t bytes = blocks.size() * sizeof(Block);
    cudaMemcpy(in_, blocks.data(), bytes, cudaMemcpyHostToDevice);

    cudaEventRecord(start_);
    launchEncrypt(key_, in_, out_, blocks.size());
    cudaEventRecord(end_);

    cudaMemcpy(blocks.data(), out_, bytes, cudaMemcpyDeviceToHost);
    float milliseconds = 0;
    cudaEventElapsedTime(&milliseconds, start_, end_);
    return milliseconds;
  }

  const std::vector<uint32_t> schedule = keySchedule();

private:
  uint32_t *key_;
  uint4 *in_, *out_;
  cudaEvent_t start_, end_;
};

std::vector<Block> randomBlocks(size_t count) {
  static std::mt19937 random;
  std::vector<Block> blocks(count);
  for (Block &block : blocks)
    for (uint32_t &word : block) word = random();
  return blocks;
}

/// Writes the last round key, which the attack tries to find, and then each launch's ciphertexts and time.
int record(long samples, const char *path) {
  FILE *file = std::fopen(path, "wb");
  if (!file) {
    std::perror(path);
    return 1;
  }

  Cipher cipher(blocksPerWarp);
  std::fwrite(&cipher.schedule[4 * aesRounds], sizeof(Block), 1, file);

  // The first launches find the caches cold, and are left out.
  constexpr long warmUps = 4;
  for (long launch = 0; launch < warmUps + samples; ++launch) {
    std::vector<Block> blocks = randomBlocks(blocksPerWarp);
    const float milliseconds = cipher.run(blocks);
    if (launch < warmUps) continue;

    std::fwrite(blocks.data(), sizeof(Block), blocks.size(), file);
    std::fwrite(&milliseconds, sizeof milliseconds, 1, file);
  }

  const bool closed = std::fclose(file) == 0;
  return closed && cudaGetLastError() == cudaSuccess ? 0 : 1;
}

int filter() {
  std::vector<Block> blocks;
  Block block;
  while (std::fread(&block, sizeof block, 1, stdin) == 1) blocks.push_back(block);

  Cipher(blocks.size()).run(blocks);

  const size_t written = std::fwrite(blocks.data(), sizeof(Block), blocks.size(), stdout);
  return written == blocks.size() ? 0 : 1;
}

/// The first block is the example of FIPS 197's appendix C.1.
int checkExample(int count) {
  const Block plaintext{0x33221100, 0x77665544, 0xBBAA9988, 0xFFEEDDCC};
  const Block ciphertext{0xD8E0C469, 0x30047B6A, 0x80B7CDD8, 0x5AC5B470};

  std::vector<Block> blocks = randomBlocks(count);
  blocks[0] = plaintext;
  Cipher(blocks.size()).run(blocks);
  return verdict(blocks[0] == ciphertext);
}

int main(int argc, char **argv) {
  const std::string mode = argc > 1 ? argv[1] : "32";
  if (mode == "--record" && argc == 4) return record(parseSize(argv[2], 1), argv[3]);
  if (mode == "--filter") return filter();

  const int count = parseSize(mode.c_str(), 1);
  if (count == 0) {
    std::fprintf(stderr, "usage: %s [BLOCKS | --filter | --record N FILE]\n", argv[0]);
    return 2;
  }
  return checkExample(count);
}
