// ChaCha20 (RFC 8439). It only adds, rotates and xors, so its time is constant as it stands.
#include <cstdint>
#include <cstdio>
#include <parapet/secret.h>
#include <vector>

struct Stream {
  PARAPET_SECRET uint32_t key[8];
  uint32_t firstBlock;
  uint32_t nonce[3];
  uint32_t words; ///< Of the message.
};

__device__ static void quarterRound(uint32_t *state, int a, int b, int c, int d) {
  const auto step = [state](int sum, int added, int mixed, int bits) {
    state[sum] += state[added];
    state[mixed] = __funnelshift_l(state[mixed] ^ state[sum], state[mixed] ^ state[sum], bits);
  };
  step(a, b, d, 16);
  step(c, d, b, 12);
  step(a, b, d, 8);
  step(c, d, b, 7);
}

/// Each thread encrypts one block of 16 words.
__global__ void encrypt(Stream stream, uint32_t *message) {
  const uint32_t block = blockIdx.x * blockDim.x + threadIdx.x;

  // The constant "expand 32-byte k", and then the key, the block's number and the nonce, as Stream has them.
  uint32_t start[16] = {0x61707865, 0x3320646E, 0x79622D32, 0x6B206574};
  uint32_t state[16];
  memcpy(start + 4, &stream, 12 * sizeof(uint32_t));
  start[12] += block;
  memcpy(state, start, sizeof state);

  // Each of the ten double rounds mixes the columns, and then the diagonals.
  for (int round = 0; round < 10; ++round) {
    for (int i = 0; i < 4; ++i) quarterRound(state, i, 4 + i, 8 + i, 12 + i);
    for (int i = 0; i < 4; ++i) quarterRound(state, i, 4 + (i + 1) % 4, 8 + (i + 2) % 4, 12 + (i + 3) % 4);
  }

  for (uint32_t i = 0, word = 16 * block; i < 16 && word < stream.words; ++i, ++word)
    message[word] ^= PARAPET_DECLASSIFY(state[i] + start[i]);
}

int main() {
  // The example of section 2.3.2.
  Stream stream{.firstBlock = 1, .nonce = {0x09000000, 0x4A000000, 0}, .words = 1000};
  for (uint32_t i = 0; i < 8; ++i) stream.key[i] = 0x03020100 + i * 0x04040404;

  std::vector<uint32_t> words(stream.words);
  uint32_t *message = nullptr;
  cudaMalloc(&message, stream.words * sizeof(uint32_t));
  cudaMemset(message, 0, stream.words * sizeof(uint32_t));

  encrypt<<<1, 64>>>(stream, message);
  cudaMemcpy(words.data(), message, stream.words * sizeof(uint32_t), cudaMemcpyDeviceToHost);

  const bool right = words[0] == 0xE4E7F110 && words[1] == 0x15593BD1 && words[15] == 0x4E3C50A2;
  std::puts(right ? "PASS" : "FAIL");
  return right ? 0 : 1;
}
