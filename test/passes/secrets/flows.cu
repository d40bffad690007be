// Each kernel but the last few looks up a table once with a secret, by another route.
// RUN: for level in 0 2; do \
// RUN:   parapet-cc -O$level %s -o %t 2>&1 | FileCheck %s --check-prefix=WARN && \
// RUN:   for name in $(grep -o '^ *SECURE([a-zA-Z]*' %s | cut -d'(' -f2); do echo $level $name; \
// RUN:     parapet run --protect ghostleg-key --set ghostleg.audit=true -- %t $name 2>&1 | grep " 1 secure loads" || exit 1; done && \
// RUN:   for name in $(grep -o '^ *PUBLIC([a-zA-Z]*' %s | cut -d'(' -f2); do echo $level $name; \
// RUN:     parapet run --protect ghostleg-key -- %t $name 2>&1 | not grep "secure loads" || exit 1; done || exit 1; \
// RUN: done
// RUN: parapet inspect %t | FileCheck %s
#include <cstring>
#include <parapet/secret.h>

__device__ int table[256], result;
__device__ PARAPET_SECRET int deviceKey = 5;
__constant__ PARAPET_SECRET int constantKey[2] = {1, 2};
#define LOOK_UP(index) result = table[(index) & 255]

struct Keyed {
  int length;
  PARAPET_SECRET int words[4];
};
struct Pair {
  int first, second;
};

// CHECK-LABEL: secrets
// CHECK: kernel byPointer
// CHECK-NEXT: flows.cu:[[#@LINE+1]] a load's address padded 'key' -> line [[#@LINE+1]]
__global__ void byPointer(PARAPET_SECRET const int *key) { LOOK_UP(*key); }
__global__ void byValue(PARAPET_SECRET int key) { LOOK_UP(key); }
__global__ void byStruct(PARAPET_SECRET Pair key) { LOOK_UP(key.second); }
__global__ void byMember(Keyed keyed) { LOOK_UP(keyed.words[1]); }
__global__ void inVariable() { LOOK_UP(deviceKey); }
__global__ void inConstant() { LOOK_UP(constantKey[1]); }

__global__ void inShared(const int *data) {
  __shared__ PARAPET_SECRET int key[32];
  key[threadIdx.x] = *data;
  __syncthreads();
  LOOK_UP(key[31 - threadIdx.x]);
}

__global__ void throughStack(PARAPET_SECRET int key, int zero) {
  Pair pairs[8] = {}, copies[8];
  pairs[zero].second = key;
  memcpy(copies, pairs, sizeof pairs - zero);
  LOOK_UP(copies[zero].second);
}

__device__ __noinline__ void produce(int *to, int value) { *to = value; }
__device__ __noinline__ int twice(int value) { return 2 * value; }
__global__ void throughCalls(PARAPET_SECRET int key, int *scratch) {
  produce(scratch, twice(key));
  LOOK_UP(*scratch);
}

__device__ int lookUp(PARAPET_SECRET const int *key) { return LOOK_UP(*key); }
__global__ void inCallee(const int *data) { lookUp(data); }

__global__ void throughBranch(PARAPET_SECRET int key, volatile int *scratch) {
  int index = 3;
  // WARN-DAG: flows.cu:[[#@LINE+1]]:1: warning: a branch depends on a secret, which padding does not hide: 'key' -> line
  if (key > 2) index = scratch[1];
  LOOK_UP(index);
}

__global__ void aliased(PARAPET_SECRET int key, volatile int *in, volatile int *out) {
  *out = key;
  LOOK_UP(*in);
}

__global__ void expand(PARAPET_SECRET int key, int *schedule) { *schedule = key * 3; }
__global__ void publish(PARAPET_SECRET int key, int *out) { *out = PARAPET_DECLASSIFY(key * 3); }
__global__ void use(const int *data) { LOOK_UP(*data); }
__global__ void follow(int *const *data) { LOOK_UP(**data); }
__global__ void declassified(PARAPET_SECRET const int *key) { LOOK_UP(PARAPET_DECLASSIFY(*key)); }
__global__ void beside(PARAPET_SECRET const int *key, const int *data) { LOOK_UP(*data) + *key; }

// CHECK: kernel unhidden
// CHECK: a loop's count NOT HIDDEN
__global__ void unhidden(PARAPET_SECRET int key, volatile int *out) {
  __shared__ volatile int banks[32];
  // WARN-DAG: flows.cu:[[#@LINE+1]]:1: warning: a store's address depends
  out[key] = 1;
  // WARN-DAG: flows.cu:[[#@LINE+1]]:1: warning: an atomic's address depends
  atomicAdd((int *)out + key, 1);
  // WARN-DAG: flows.cu:[[#@LINE+1]]:1: warning: a shared-memory index depends
  *out = banks[key];
  // WARN-DAG: flows.cu:[[#@LINE+1]]:1: warning: a loop's count depends
  for (int i = 0; i < key; ++i) *out = i;
}

int main(int, char **argv) {
  int *a, *b;
  cudaMalloc(&a, 64), cudaMalloc(&b, 64);
#define SECURE(name, ...)                                                                                    \
  if (std::strcmp(argv[1], #name) == 0) __VA_ARGS__
#define PUBLIC SECURE
  SECURE(byPointer, byPointer<<<1, 32>>>(a));
  SECURE(byValue, byValue<<<1, 32>>>(3));
  SECURE(byStruct, byStruct<<<1, 32>>>({1, 2}));
  SECURE(byMember, byMember<<<1, 32>>>({}));
  SECURE(inVariable, inVariable<<<1, 32>>>());
  SECURE(inConstant, inConstant<<<1, 32>>>());
  SECURE(inShared, inShared<<<1, 32>>>(a));
  SECURE(throughStack, throughStack<<<1, 32>>>(3, 0));
  SECURE(throughCalls, throughCalls<<<1, 32>>>(3, a));
  SECURE(inCallee, inCallee<<<1, 32>>>(a));
  SECURE(throughBranch, throughBranch<<<1, 32>>>(1, a));
  SECURE(aliased, aliased<<<1, 32>>>(3, a, a));
  SECURE(nextKernel, expand<<<1, 1>>>(3, a), use<<<1, 32>>>(a));
  SECURE(copied, expand<<<1, 1>>>(3, a), cudaMemcpy(b, a, 4, cudaMemcpyDefault), use<<<1, 32>>>(b));
  PUBLIC(notAliased, aliased<<<1, 32>>>(3, a, b));
  PUBLIC(otherBuffer, expand<<<1, 1>>>(3, a), use<<<1, 32>>>(b));
  PUBLIC(overwritten, expand<<<1, 1>>>(3, a), cudaMemset(a, 0, 64), use<<<1, 32>>>(a));
  PUBLIC(published, publish<<<1, 1>>>(3, a), use<<<1, 32>>>(a));
  PUBLIC(noSecretAnywhere, cudaMemcpy(b, &a, sizeof a, cudaMemcpyDefault), follow<<<1, 32>>>((int **)b));
  PUBLIC(declassified, declassified<<<1, 32>>>(a));
  PUBLIC(beside, beside<<<1, 32>>>(a, b));
  return cudaDeviceSynchronize();
}
