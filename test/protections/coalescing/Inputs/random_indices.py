"""random_indices.py SEED COUNT: prints kernels that index a small part of a large buffer with a key."""

import random
import sys

seed, count = map(int, sys.argv[1:])
choose = random.Random(seed).choice


def secret(depth=2):
    if depth == 0:
        return choose(["key[t]", "key[1]", "word"])
    a = secret(depth - 1)
    return choose([a, f"({a} ^ t)", f"({a} * 2654435761u)", f"({a} + {secret(0)})", f"all[{small(0)}]"])


def small(depth=2):
    """Below 1,024, whatever the secret."""
    a = secret(depth)
    return choose(
        [
            f"({a} & 255)",
            f"({a} >> 24)",
            f"({a} >> 9 & 63)",
            f"(unsigned char)({a})",
            f"((signed char)({a}) + 128)",
            f"((int({a}) >> 26) + 32)",
            f"({a} % n)",
            f"({a} & (n - 1))",
            f"min({a}, 300u)",
            f"({a} & 1 ? 700 : 5)",
            f"(255 - ({a} & 127))",
            f"(({a} & 15) ^ 48)",
            f"__byte_perm({a}, 0, 0x4441)",
            f"(({a} & 7) * ({secret(0)} & 7))",
        ]
    )


def element():
    base = choose(["0", "4096", "n * 1000", "t * 64", "round * 2048", "threadIdx.x / 32 * 9000"])
    return choose(
        [
            f"all[{base} + {small()}]",
            f"(all + {base})[{small()} * 3]",
            f"((const unsigned char *)all)[{base} + {small()}]",
            f"((const uint4 *)all)[{base} + {small()}].z",
            f"holder->table[{small()}]",
            f"own[{small()} & 31]",
        ]
    )


print("""#include <parapet/secret.h>
#include <random>
#include <vector>
struct Holder { const unsigned *table; };""")
for index in range(count):
    print(f"""__global__ void k{index}(PARAPET_SECRET const unsigned *key, PARAPET_SECRET unsigned word,
    const unsigned *all, const Holder *holder, unsigned n, unsigned *out) {{
  unsigned t = threadIdx.x % 32, sum = 0, own[32];
  for (unsigned i = 0; i < 32; ++i) own[i] = all[i * n + t];
  for (unsigned round = 0; round < n / 32; ++round)
    if (t != 7) sum += {element()} + {element()};
  out[threadIdx.x] = PARAPET_DECLASSIFY(sum);
}}""")
print(f"""int main() {{
  std::vector<unsigned> noise(1 << 19);
  std::mt19937 random;
  for (unsigned &word : noise) word = random();
  unsigned *key, *all, *out;
  Holder *holder;
  cudaMalloc(&key, 128), cudaMalloc(&all, 4 * noise.size()), cudaMalloc(&out, 256), cudaMalloc(&holder, 8);
  cudaMemcpy(key, noise.data(), 128, cudaMemcpyDefault);
  cudaMemcpy(all, noise.data(), 4 * noise.size(), cudaMemcpyDefault);
  const Holder inside{{all + 100001}};
  cudaMemcpy(holder, &inside, 8, cudaMemcpyDefault);
  for (auto kernel : {{{", ".join(f"k{index}" for index in range(count))}}})
    kernel<<<1, 64>>>(key, 77, all, holder, 64, out);
  return cudaDeviceSynchronize();
}}""")
