// leaks MODE: launches a kernel that leaks in one way, or that only seems to.
#include <parapet/secret.h>
#include <string>
#include <vector>

using Words = const unsigned *;
struct Context {
  unsigned rounds;
  PARAPET_SECRET unsigned keys[14];
};
struct Session {
  PARAPET_SECRET Words key;
};
struct Schedule {
  unsigned words[8];
};

__global__ void lookUp(PARAPET_SECRET Words key, Words table, unsigned *out, unsigned threads,
                       unsigned mask) {
  if (threadIdx.x < threads) out[threadIdx.x] = table[key[threadIdx.x] & mask]; // @lookUp
}

__global__ void onStack(PARAPET_SECRET Words key, Words table, unsigned *out) {
  unsigned box[64];
  for (int i = 0; i < 64; ++i) box[i] = table[i];
  out[threadIdx.x] = box[key[threadIdx.x] & 63]; // @onStack
}

__global__ void textured(PARAPET_SECRET Words key, cudaTextureObject_t table, unsigned *out) {
  out[threadIdx.x] = tex1Dfetch<unsigned>(table, int(key[threadIdx.x] & 255)); // @textured
}

__global__ void banked(PARAPET_SECRET Words key, unsigned *out, unsigned stride) {
  __shared__ unsigned table[1024];
  for (unsigned i = threadIdx.x; i < 1024; i += 32) table[i] = i;
  __syncthreads();
  out[threadIdx.x] = table[(key[threadIdx.x] & 31) * 32 + threadIdx.x * stride]; // @banked
}

__global__ void scattered(PARAPET_SECRET Words key, unsigned *out) {
  out[key[threadIdx.x] & 255] = 1; // @scattered
}

__global__ void carried(PARAPET_SECRET Words key, Words table, unsigned *out) {
  unsigned limb = key[threadIdx.x], top = 0;
  asm volatile("add.cc.u32 %0, %0, %0;" : "+r"(limb));
  asm volatile("addc.u32 %0, 0, 0;" : "=r"(top));
  out[threadIdx.x] = table[top * threadIdx.x * 8]; // @carried
}

__global__ void compare(PARAPET_SECRET Words tag, Words guess, unsigned *out) {
  int i = 0;
  while (i < 4 && (tag[i] ^ 0x5C5C5C5C) == guess[i]) ++i; // @compare
  *out = i;
}

__global__ void divide(PARAPET_SECRET Words key, unsigned long modulus, unsigned *out) {
  *out = key[0] * 4000037UL % modulus; // @divide
}

__global__ void endless(PARAPET_SECRET Words key, volatile unsigned *out) {
#pragma nounroll
  for (unsigned i = 0; i < (key[0] ^ key[1]); ++i) *out = i; // @endless
}

__global__ void unmasked(PARAPET_SECRET Words key, Words table, unsigned *out) {
  *out = table[size_t{key[0]} << 12];
}

__global__ void rare(PARAPET_SECRET Words key, volatile unsigned *out) {
  if (__brev(key[0] * key[1] + key[2] * key[3]) * 2654435761U >> 1 == 12345) *out = 1; // @rare
}

__global__ void rounds(const Context *context, unsigned *data) {
  for (unsigned i = 0; i < context->rounds; ++i) data[32 * i + threadIdx.x] ^= context->keys[i];
}

__global__ void inSession(const Session *session, PARAPET_SECRET unsigned nonce, Words table, unsigned *out) {
  out[threadIdx.x] = table[session->key[threadIdx.x] & 255] ^ nonce; // @inSession
}

__global__ void markedHere(Words key, Words table, unsigned *out) {
  PARAPET_SECRET const unsigned mixed = (key[threadIdx.x] + 3) & 255;
  out[threadIdx.x] = table[mixed]; // @markedHere
}

__global__ void sampled(PARAPET_SECRET Words coins, volatile unsigned *out) {
  for (unsigned seed = PARAPET_DECLASSIFY(coins[0] * 2654435761U); seed % 8 != 0; seed = seed * 5 + 1)
    *out = seed;
}

__global__ void expand(PARAPET_SECRET Words key, unsigned *schedule) {
  schedule[threadIdx.x] = key[threadIdx.x] * 2654435761U;
}

__global__ void use(Words schedule, Words table, unsigned *out) {
  out[threadIdx.x] = table[schedule[threadIdx.x] >> 24]; // @use
}

__global__ void byValue(Schedule schedule, Words table, unsigned *out) {
  out[threadIdx.x] = table[(schedule.words[2] >> 24) ^ threadIdx.x]; // @byValue
}

__global__ void byWord(unsigned long word, Words table, unsigned *out) {
  out[threadIdx.x] = table[(word >> 56) ^ threadIdx.x]; // @byWord
}

__global__ void byShortWord(unsigned word, Words table, unsigned *out) {
  out[threadIdx.x] = table[((word ^ word >> 24) & 255) ^ threadIdx.x]; // @byShortWord
}

__global__ void byReal(float real, Words table, unsigned *out) {
  out[threadIdx.x] = table[(__float_as_uint(real) & 255) ^ threadIdx.x]; // @byReal
}

__global__ void isOdd(PARAPET_SECRET Words key, unsigned *out) { *out = key[1] & 1; }

__global__ void prefetched(PARAPET_SECRET Words key, Words table) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(table + (*key & 255)));
}

template <class T> static T *upload(const std::vector<T> &values) {
  T *copy = nullptr;
  cudaMalloc(&copy, values.size() * sizeof(T));
  cudaMemcpy(copy, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
  return copy;
}

static cudaTextureObject_t textureOf(unsigned *texels) {
  cudaResourceDesc resource{.resType = cudaResourceTypeLinear};
  resource.res.linear = {texels, cudaCreateChannelDesc<unsigned>(), 1024};
  const cudaTextureDesc reading{};
  cudaTextureObject_t texture = 0;
  cudaCreateTextureObject(&texture, &resource, &reading, nullptr);
  return texture;
}

static void passThroughHost(const std::string &mode, Words key, Words table, unsigned *out) {
  unsigned *schedule = nullptr;
  cudaMallocManaged(&schedule, 128);
  expand<<<1, 32>>>(key, schedule);
  std::vector<unsigned> words(32);
  cudaDeviceSynchronize();
  if (mode == "host-read") use<<<1, 32>>>(upload(std::vector(schedule, schedule + 32)), table, out);
  cudaMemcpy(words.data(), schedule, 128, cudaMemcpyDeviceToHost);

  if (mode == "host") use<<<1, 32>>>(upload(words), table, out);
  if (mode == "host-part")
    use<<<1, 8>>>(upload(std::vector(words.begin() + 3, words.begin() + 11)), table, out);
  if (mode == "host-value") byValue<<<1, 32>>>(*reinterpret_cast<Schedule *>(words.data()), table, out);
  if (mode == "host-word") byWord<<<1, 32>>>(words[4] | uint64_t{words[5]} << 32, table, out);
  if (mode == "host-short-word") byShortWord<<<1, 32>>>(words[4], table, out);
  if (mode == "host-real") byReal<<<1, 32>>>(__builtin_bit_cast(float, words[4]), table, out);
  if (mode == "host-other-word") byShortWord<<<1, 32>>>(words[4] + 1, table, out);
  if (mode == "host-reversed") use<<<1, 32>>>(upload(std::vector(words.rbegin(), words.rend())), table, out);
  if (mode == "host-small-number") {
    isOdd<<<1, 1>>>(key, out);
    cudaMemcpy(words.data(), out, sizeof(unsigned), cudaMemcpyDeviceToHost);
    byShortWord<<<1, 32>>>(1, table, out);
  }
  if (mode == "host-managed") use<<<1, 32>>>(schedule, table, out);
  if (mode == "host-pinned") {
    unsigned *pinned = nullptr;
    cudaMallocHost(&pinned, 128);
    cudaMemcpy(pinned, schedule, 128, cudaMemcpyDefault);
    use<<<1, 32>>>(pinned, table, out);
  }
  if (mode == "host-overwritten") {
    for (unsigned i = 0; i < 32; ++i) schedule[i] = i << 27;
    use<<<1, 32>>>(schedule, table, out);
  }
}

int main(int, char **argv) {
  const std::string mode = argv[1];
  std::vector<unsigned> words(32);
  for (unsigned i = 0; i < 32; ++i) words[i] = 76 + i;
  unsigned *key = upload(words), *table = upload(std::vector<unsigned>(1 << 18)),
           *out = upload(std::vector<unsigned>(512));

  if (mode == "empty" || mode == "warm-up") lookUp<<<1, 32>>>(key, table, out, 0, 255);
  if (mode == "lookUp" || mode == "warm-up") lookUp<<<1, 32>>>(key, table, out, 32, 255);
  if (mode == "largest") lookUp<<<1, 32>>>(key, table, out, 32, (1 << 14) - 1);
  if (mode == "too-large") lookUp<<<1, 32>>>(key, table, out, 32, (1 << 15) - 1);
  if (mode == "onStack") onStack<<<1, 32>>>(key, table, out);
  if (mode == "textured") textured<<<1, 32>>>(key, textureOf(upload(std::vector<unsigned>(256))), out);
  if (mode == "banked" || mode == "conflict-free") banked<<<1, 32>>>(key, out, mode != "banked");
  if (mode == "scattered") scattered<<<1, 32>>>(key, out);
  if (mode == "carried") carried<<<1, 32>>>(key, upload(std::vector<unsigned>(256)), out);
  if (mode == "compare") compare<<<1, 1>>>(key, table, out);
  if (mode == "divide") divide<<<1, 1>>>(key, 8380417, out);
  if (mode == "endless") endless<<<1, 1>>>(key, out);
  if (mode == "unmasked") unmasked<<<1, 1>>>(out, upload(words), out + 8);
  if (mode == "rare") rare<<<1, 1>>>(key, out);
  if (mode == "prefetched") prefetched<<<1, 1>>>(key, table);
  if (mode == "rounds") rounds<<<1, 32>>>(upload<Context>({{10, {}}}), out);
  if (mode == "inSession") inSession<<<1, 32>>>(upload<Session>({{key}}), 5, table, out);
  if (mode == "markedHere") markedHere<<<1, 32>>>(key, table, out);
  if (mode == "sampled") sampled<<<1, 1>>>(key, out);
  if (mode.substr(0, 4) == "host") passThroughHost(mode, key, table, out);
  cudaDeviceSynchronize();
}
