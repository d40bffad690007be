"""random_flows.py SEED COUNT: prints kernels that move a key about, and use what they find as indices."""

import random
import sys

seed, count = map(int, sys.argv[1:])
choose = random.Random(seed).choice
ARRAYS = [
    "a",
    "b",
    "tile",
    "own",
    "variable",
    "pair.words",
    "p",
    "(*slot)",
    "copy.key",
    "copy.rest",
    "staged.rest",
]
SECRETS = [
    "key[t & 7]",
    "word",
    "record->key[t & 7]",
    "holder.key[t & 7]",
    "captured(t & 7)",
    "record[1].key[2]",
]

PRELUDE = r"""#include <cstring>
#include <parapet/secret.h>
struct Record { int first; PARAPET_SECRET int key[8]; int rest[8]; };
struct Holder { const int *open; PARAPET_SECRET const int *key; };
__device__ int variable[8], table[256], result;
__device__ __noinline__ int pass(int value) { return value; }
__device__ __noinline__ int get(const int *from, int i) { return from[i & 7]; }
__device__ __noinline__ void put(int *to, int value) { to[1] = value; }
__device__ int carryOf(int one, int other) {
  asm volatile("add.cc.u32 %0, %0, %1;" : "+r"(one) : "r"(other));
  asm volatile("addc.u32 %0, 0, 0;" : "=r"(other));
  return other;
}
__device__ void spill(int *tile, int value) {
  const unsigned address = __cvta_generic_to_shared(tile);
  asm volatile("st.shared.u32 [%0+4], %1;" ::"r"(address), "r"(value) : "memory");
}
__device__ int fetch(const int *from) {
  int value;
  asm volatile("ld.u32 %0, [%1];" : "=r"(value) : "l"(from) : "memory");
  return value;
}
__device__ void copyAsync(int *tile, const int *from) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4; cp.async.wait_all;"
               ::"r"(unsigned(__cvta_generic_to_shared(tile))), "l"(from) : "memory");
}
"""


def value(depth=2):
    if depth == 0:
        return choose(["x", "y", "z", "t", "t", "1", "7", "record->first", choose([choose(SECRETS), "t"])])
    a, b = value(depth - 1), value(0)
    element = f"{choose(ARRAYS)}[{a} & 7]"
    return choose(
        [
            *[element] * 4,
            f"({a} ^ {b})",
            f"({a} + {b})",
            f"pass({a})",
            f"PARAPET_DECLASSIFY({a})",
            f"min({a}, {b})",
            f"__shfl_xor_sync(__activemask(), {a}, 1)",
            f"int(__ballot_sync(__activemask(), {a} & 1))",
            f"atomicAdd(&b[t & 7], {a})",
            f"get({choose(ARRAYS)}, {a})",
            f"carryOf({a}, {b})",
            f"fetch(&{element})",
            f"tex1Dfetch<int>(texture, {a} & 7)",
            f"([&] {{ return {a}; }}())",
        ]
    )


def statement(depth=1):
    simple = [
        f"{choose('xyz')} = {value()};",
        f"{choose('xyz')} = {value()};",
        f"{choose(ARRAYS)}[{value(0)} & 7] = {value(1)};",
        f"p = {choose(ARRAYS)};",
        f"*slot = {choose(['a', 'b', 'variable'])};",
        f"memcpy({choose(['own', 'tile', 'a'])}, {choose(['pair.words', 'b', 'variable'])}, 16 + (t & 4));",
        f"memcpy({choose(['own', 'tile', 'a'])}, {choose(['record', '&copy', '&staged'])}, 32);",
        f"{choose(['copy', 'staged'])} = {choose(['*record', 'record[t & 1]', 'staged'])};",
        "for (int i = t; i < 17; i += 32) ((int *)&staged)[i] = ((const int *)record)[i];",
        f"put({choose(ARRAYS)}, {value(0)});",
        f"spill(tile, {value(1)});",
        f"copyAsync(tile + 2, {choose(['a', 'key', 'record->key', 'record->rest'])});",
        f"{{ PARAPET_SECRET int marked = {value(1)}; {choose('xyz')} = marked; }}",
    ]
    if depth == 0:
        return choose(simple)
    return choose(
        [*simple, f"if ({value(1)} & 1) {statement(0)}", f"for (int j = 0; j < n; ++j) {statement(0)}"]
    )


print(PRELUDE)
for index in range(count):
    marked = "PARAPET_SECRET " if index % 2 == 0 else ""
    print(f"""template <class Capture> __global__ void k{index}({marked}const int *key, {marked}int word,
    int *a, int *b, int **slot, int n, const Record *record, Holder holder, cudaTextureObject_t texture,
    Capture captured) {{
  __shared__ int tile[8];
  __shared__ Record staged;
  struct {{ int first, words[8]; }} pair = {{}};
  Record copy = {{}};
  int t = threadIdx.x, x = 0, y = 1, z = t, own[8] = {{}}, *p = own;
  {choose(ARRAYS)}[t & 7] = {choose(SECRETS)};
  {" ".join(statement() for _ in range(6))}
  result = table[x & 255] + table[y & 255] + table[{value()} & 255];
  {" ".join(f"result += table[{array}[t & 7] & 255];" for array in ARRAYS)}
}}""")
print(f"""int main() {{
  int *buffers[6], **slot, run = 0, onHost[8];
  Record *records;
  cudaMalloc(&slot, 8), cudaMalloc(&records, 2 * sizeof(Record));
  cudaMalloc(&buffers[4], 32), cudaMalloc(&buffers[5], 32);
  PARAPET_SECRET const int *hidden = buffers[5];
  const auto captured = [=] __device__(int i) {{ return hidden[i]; }};
  using Capture = std::remove_const_t<decltype(captured)>;
  for (auto kernel : {{{", ".join(f"k{index}<Capture>" for index in range(count))}}}) {{
    if (run % 2 == 0) // The second kernel of a pair has the secrets that the first has left.
      for (int i = 0; i < 4; ++i)
        cudaMalloc(&buffers[i], 32), cudaMemcpyToSymbol(variable, buffers[i], 32, 0, cudaMemcpyDefault);
    if (run % 4 == 1)
      cudaMemcpy(onHost, buffers[2], 32, cudaMemcpyDefault),
      cudaMemcpy(buffers[1], onHost, 32, cudaMemcpyDefault);
    cudaMemcpy(slot, &buffers[run % 3 + 1], 8, cudaMemcpyDefault);

    cudaResourceDesc texels{{.resType = cudaResourceTypeLinear}};
    texels.res.linear = {{buffers[run % 3], cudaCreateChannelDesc<int>(), 32}};
    cudaTextureDesc reading{{}};
    cudaTextureObject_t texture;
    cudaCreateTextureObject(&texture, &texels, &reading, nullptr);
    kernel<<<1, 32>>>(buffers[run % 2], 5, buffers[2], buffers[run % 5 == 0 ? 2 : 3], slot, 2, records,
                      Holder{{buffers[1], buffers[4]}}, texture, captured);
    ++run;
  }}
  return cudaDeviceSynchronize();
}}""")
