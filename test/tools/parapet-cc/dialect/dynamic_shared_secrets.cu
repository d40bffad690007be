// In relocatable code the launch gives dynamic shared memory its size, whatever length the program has declared.
// RUN: parapet-cc -O2 -rdc=true -Wno-array-bounds %s -o %t 2>&1 | FileCheck %s --implicit-check-not=warning:
// RUN: parapet-cc -O2 -rdc=true -Wno-array-bounds -fparapet=secrets-soft %s -o %t && %t
#include <parapet/secret.h>

struct Record {
  unsigned open[32];
  PARAPET_SECRET unsigned key[32];
};

__global__ void lookUp(PARAPET_SECRET unsigned key, unsigned *out) {
  extern __shared__ unsigned table[1];
  table[threadIdx.x] = 100 + threadIdx.x;
  __syncthreads();
  // CHECK-DAG: secrets.cu:[[#@LINE+1]]:1: warning: a shared-memory index depends on a secret
  *out = table[key & 31];
}

__global__ void staged(const Record *record, volatile unsigned *out) {
  extern __shared__ unsigned words[1];
  words[threadIdx.x] = reinterpret_cast<const unsigned *>(record)[threadIdx.x];
  __syncthreads();
  // CHECK-DAG: secrets.cu:[[#@LINE+1]]:1: warning: a branch depends on a secret
  if (words[40] & 1) *out = 1;
}

__global__ void marked(volatile unsigned *out) {
  // CHECK-DAG: secrets.cu:[[#@LINE+1]]:{{[0-9]+}}: warning: PARAPET_SECRET on an extern variable is not followed
  extern __shared__ PARAPET_SECRET unsigned room[];
  PARAPET_SECRET const unsigned *keys = room;
  // CHECK-DAG: secrets.cu:[[#@LINE+1]]:1: warning: a branch depends on a secret
  if (keys[5] & 1) *out = 1;
}

int main() {
  unsigned *out = nullptr;
  cudaMallocManaged(&out, sizeof *out);
  lookUp<<<1, 32, 128>>>(7, out);
  return cudaDeviceSynchronize() != cudaSuccess || *out != 107;
}
