// Kernels that would never end say where each warp stands.
// RUN: rm -rf %t && mkdir %t && cd %t && parapet-cc -O2 %s -o app
// RUN: for mode in --functional --seed=0; do \
// RUN:   %exits 70 parapet run $mode --set run.kernel_limit=1e5 --stats run.json -- ./app endless 2>&1 | FileCheck %s --check-prefix=ENDLESS && \
// RUN:   %holds "run['partial']" && \
// RUN:   %exits 70 parapet run $mode --set run.kernel_limit=1e5 -- ./app vast && \
// RUN:   parapet run $mode --set run.kernel_limit=1e5 -- ./app short && \
// RUN:   %exits 1 parapet run $mode -- ./app recursive 2>&1 | FileCheck %s --check-prefix=RECURSIVE && \
// RUN:   %exits 1 parapet run $mode -- ./app deadlock 2>&1 | FileCheck %s --check-prefix=DEADLOCK || exit 1; done

// A pointer to the host's memory, or to where Parapet keeps the device's, reaches neither.
// RUN: %exits 1 parapet run -- ./app host 2>&1 | grep "illegal store"
// RUN: %exits 1 parapet run -- ./app backing 2>&1 | grep "illegal store"

// The API's own errors.
// RUN: parapet run -- ./app impossible
#include <string>

// ENDLESS: the kernel has not ended within run.kernel_limit, 100000 warp instructions
// ENDLESS-NEXT: warp 0, lanes 0xffffffff: {{.*}} at {{.*}}runaway.cu:[[#@LINE+3]]
// ENDLESS-NEXT: warp 1, lanes 0xffffffff: bar{{.*}} at {{.*}}runaway.cu:[[#@LINE+3]]
__global__ void spin(volatile int *flag) {
  while (threadIdx.x < 32 && *flag == 0) continue;
  __syncthreads();
}

// RECURSIVE: {{stack grew past its limit|calls are nested more than}}
// RECURSIVE-NEXT: warp 0, lanes 0xffffffff: {{.*}} at
// RECURSIVE-NEXT: warp 1, lanes 0xffffffff: {{.*}} at
__device__ __noinline__ int deeper(volatile int *flag) { return *flag != 0 ? 1 : deeper(flag) * 3 + *flag; }
__global__ void recurse(int *flag) { *flag = deeper(flag); }

// DEADLOCK: every warp of the block waits at a barrier
// DEADLOCK-NEXT: warp 0, {{.*}}runaway.cu:[[#@LINE+3]]
// DEADLOCK-NEXT: warp 1, {{.*}}runaway.cu:[[#@LINE+3]]
__global__ void disagree() {
  if (threadIdx.x < 32) asm volatile("bar.sync 1, 64;");
  if (threadIdx.x >= 32) asm volatile("bar.sync 2, 64;");
}

__global__ void store(int *to) { *to = 0; }

static bool refuses(int *flag) {
  void *memory;
  store<<<1, 4096>>>(flag);
  const cudaError_t wide = cudaGetLastError();
  store<<<1, 1, 1 << 30>>>(flag);
  const cudaError_t shared = cudaGetLastError();
  return wide == cudaErrorInvalidConfiguration && shared == cudaErrorInvalidValue &&
         cudaMalloc(&memory, ~size_t{0}) == cudaErrorMemoryAllocation &&
         cudaMallocManaged(&memory, size_t{1} << 60) == cudaErrorMemoryAllocation;
}

int main(int, char **argv) {
  const std::string what = argv[1];
  int *flag, onHost = 0;
  cudaMalloc(&flag, sizeof *flag);
  cudaMemset(flag, 0, sizeof *flag);
  if (what == "impossible") return !refuses(flag);
  if (what == "endless") spin<<<1, 64>>>(flag);
  if (what == "vast") store<<<dim3(1 << 30, 65535), 64>>>(flag);
  if (what == "short") store<<<1000, 64>>>(flag);
  if (what == "recursive") recurse<<<1, 64>>>(flag);
  if (what == "deadlock") disagree<<<1, 64>>>();
  if (what == "host") store<<<1, 1>>>(&onHost);
  if (what == "backing") store<<<1, 1>>>(flag + (size_t{3} << 43) / sizeof *flag);
  return cudaDeviceSynchronize() != cudaSuccess;
}
