"""random_ciphers.py SEED COUNT: prints kernels with secret branches and look-ups, for secrets-soft."""

import random
import sys

seed, count = map(int, sys.argv[1:])
choose = random.Random(seed).choice


def value(depth=2):
    if depth == 0:
        return choose(["x", "y", "z", "t", "n", "5u", "key[t & 7]", "key[1]"])
    a, b = value(depth - 1), value(0)
    return choose(
        [
            f"({a} ^ {b})",
            f"({a} * 2654435761u >> 7)",
            f"({a} + {b})",
            f"words[{a} & 31]",
            f"words[32 * (n & 1) + {a} % 24]",
            f"bytes[{a} & 63]",
            f"unsigned(wide[{a} & 3] >> 20)",
            f"constants[{a} & 7]",
            f"own[{a} & 7]",
            f"tile[{a} & 31]",
            f"({a} & 1 ? words : words + 40)[{b} & 7]",
            f"mix({a}, {b})",
        ]
    )


def condition():
    one, other = f"{value(1)} & 1", f"({value(1)} & 3) == 1"
    return choose([one, one, f"({one}) && {other}", f"({one}) || {other}", f"t < n && ({one})"])


def statement(depth=2):
    simple = [
        f"{choose('xyz')} = {value()};",
        f"{choose('xyz')} ^= {value()};",
        f"own[{value(1)} & 7] = {value(1)};",
        f"out[4 * t + {choose('123')}] = {value(1)};",
        f"flags[t] = {value(1)} & 255;",
        f"atomicAdd(total, {value(1)});",
        "memcpy(own, words + 8, sizeof own);",
    ]
    if depth == 0:
        return choose(simple)

    def block():
        return "{ " + " ".join(statement(depth - 1) for _ in range(choose([1, 2]))) + " }"

    form = choose(["simple", "simple", "if", "else", "loop", "switch"])
    if form == "if":
        return f"if ({condition()}) {block()}"
    if form == "else":
        return f"if ({condition()}) {block()} else {block()}"
    if form == "loop":
        return f"for (unsigned i = 0; i < n; ++i) {block()}"
    if form == "switch":
        return f"switch ({value(1)} & 3) {{ case 0: {block()} case 1: {block()} break; default: {block()} }}"
    return choose(simple)


print("""#include <cstdio>
#include <cstring>
#include <parapet/secret.h>
#include <random>
__constant__ unsigned constants[8] = {3, 1, 4, 1, 5, 9, 2, 6};
__device__ unsigned long long wide[4] = {~0ull / 3, ~0ull / 7, ~0ull / 11, ~0ull / 13};
__device__ __noinline__ unsigned mix(unsigned one, unsigned other) {
  if (one & 2) return constants[other & 7] + one;
  return one * other;
}""")
for index in range(count):
    print(f"""__global__ void k{index}(PARAPET_SECRET const unsigned *key, const unsigned *words,
    const unsigned char *bytes, unsigned n, unsigned *out, unsigned char *flags, unsigned *total) {{
  __shared__ unsigned tile[32];
  unsigned t = threadIdx.x, x = key[0], y = 1, z = t, own[8] = {{}};
  tile[t] = words[t];
  __syncthreads();
  {" ".join(statement() for _ in range(4))}
  out[4 * t] = x ^ y * 3 ^ z * 5 ^ own[t & 7];
}}""")
print(f"""int main() {{
  std::mt19937 random;
  unsigned *buffers[6];
  for (unsigned *&buffer : buffers) cudaMallocManaged(&buffer, 512);
  for (auto kernel : {{{", ".join(f"k{index}" for index in range(count))}}}) {{
    for (unsigned *buffer : buffers)
      for (int i = 0; i < 128; ++i) buffer[i] = random();
    kernel<<<1, 32>>>(buffers[0], buffers[1], (unsigned char *)buffers[2], 3, buffers[3],
                      (unsigned char *)buffers[4], buffers[5]);
    if (cudaDeviceSynchronize() != cudaSuccess) return 1;

    unsigned digest = 0;
    for (unsigned *buffer : buffers)
      for (int i = 0; i < 128; ++i) digest = digest * 31 + buffer[i];
    std::printf("%08x\\n", digest);
  }}
}}""")
