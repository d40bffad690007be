// What a launch checks, what programs can ask about kernels, and the services that kernels have.
// RUN: parapet-cc -O1 -fparapet=bounds %s -o %t
// It makes one call that is not supported, after all its checks have passed.
// RUN: %exits 70 parapet run --machine v100 -- %t 2> %t.err | FileCheck %s
// RUN: FileCheck %s --check-prefix=NOTE < %t.err
// RUN: %exits 70 parapet run --machine v100 --functional --protect gpushield -- %t | FileCheck %s
#include "Inputs/expect.h"

#include <cooperative_groups.h>

struct Mixed {
  char letter;
  double real;
};

__global__ void __launch_bounds__(64) bounded() {}

__global__ void touchShared(int *out, int last) {
  extern __shared__ int dynamic[];
  dynamic[last] = last;
  __syncthreads();
  *out = dynamic[last];
}

__global__ void print(char letter, Mixed mixed, short number) {
  printf("%c %c %.1f %d %s\n", letter, mixed.letter, mixed.real, number, "text");
}

__global__ void useHeap(int *fits) {
  // Volatile, or the optimiser removes the calls.
  void *volatile large = malloc(12 << 20), *volatile tooMuch = malloc(12 << 20);
  free(large);
  void *volatile again = malloc(12 << 20);
  int *volatile one = new int(1);
  *fits = large && !tooMuch && again ? *one : 0;
  delete one;
  free(again);
}

__global__ void meet(int *counts) {
  atomicAdd(&counts[0], 1);
  cooperative_groups::this_grid().sync();
  if (atomicAdd(&counts[0], 0) == gridDim.x * blockDim.x) atomicAdd(&counts[1], 1);
}

#define LAUNCH_FAILS(error, ...) (__VA_ARGS__, EQUAL(cudaGetLastError(), error), OK(cudaDeviceSynchronize()))

void validation(int *out) {
  LAUNCH_FAILS(cudaErrorInvalidConfiguration, bounded<<<0, 1>>>());
  LAUNCH_FAILS(cudaErrorInvalidConfiguration, bounded<<<dim3(1, 65536), 1>>>());
  LAUNCH_FAILS(cudaErrorInvalidConfiguration, touchShared<<<1, dim3(33, 32), 4>>>(out, 0));
  LAUNCH_FAILS(cudaErrorInvalidConfiguration, touchShared<<<1, dim3(1, 1, 65), 4>>>(out, 0));
  LAUNCH_FAILS(cudaErrorInvalidValue, bounded<<<1, 65>>>());
  FAILS(cudaLaunchKernel((void *)validation, 1, 1, nullptr, 0, 0), cudaErrorInvalidDeviceFunction);

  LAUNCH_FAILS(cudaErrorInvalidValue, touchShared<<<1, 1, 65536>>>(out, 16383));
  FAILS(cudaFuncSetAttribute(touchShared, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 20),
        cudaErrorInvalidValue);
  OK(cudaFuncSetAttribute(touchShared, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536));
  touchShared<<<1, 1, 65536>>>(out, 16383);
  EQUAL(fetch(out), 16383);
}

void occupancy(const cudaDeviceProp &device) {
  cudaFuncAttributes attributes;
  OK(cudaFuncGetAttributes(&attributes, bounded));
  EQUAL(attributes.maxThreadsPerBlock, 64);
  int blocks, threads;
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, touchShared, 512, 0));
  EQUAL(blocks, device.maxThreadsPerMultiProcessor / 512);
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, touchShared, 32,
                                                   device.sharedMemPerMultiprocessor / 3));
  EQUAL(blocks, 3);
  size_t bytes;
  OK(cudaOccupancyAvailableDynamicSMemPerBlock(&bytes, touchShared, 3, 32));
  EQUAL(bytes, device.sharedMemPerMultiprocessor / 3);
  OK(cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, touchShared));
  EQUAL(blocks * threads, device.multiProcessorCount * device.maxThreadsPerMultiProcessor);
}

void cooperative() {
  int *counts = onDevice<int>(2);
  void *arguments[] = {&counts};
  OK(cudaLaunchCooperativeKernel(meet, 100, 64, arguments));
  EQUAL(fetch(counts + 1), 6400);
  FAILS(cudaLaunchCooperativeKernel(meet, 100000, 64, arguments), cudaErrorCooperativeLaunchTooLarge);
}

void heap(int *fits) {
  OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 16 << 20));
  useHeap<<<1, 1>>>(fits);
  EQUAL(fetch(fits), 1);
  FAILS(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 32 << 20), cudaErrorInvalidValue);
}

int main() {
  cudaDeviceProp device;
  OK(cudaGetDeviceProperties(&device, 0));
  int *out = onDevice<int>(1);
  validation(out);
  occupancy(device);
  cooperative();
  heap(out);

  // NOTE: cudaIpcGetMemHandle
  // NOTE-NOT: cudaIpcGetMemHandle
  cudaIpcMemHandle_t handle;
  for (int i = 0; i < 2; ++i) FAILS(cudaIpcGetMemHandle(&handle, out), cudaErrorNotSupported);

  // Nothing waits for this kernel: it runs at exit.
  // CHECK: a b 2.5 -3 text
  print<<<1, 1>>>('a', {'b', 2.5}, -3);
}
