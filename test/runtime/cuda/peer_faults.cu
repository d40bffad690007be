// A kernel faults on another device's memory, unless its device has been given access. That needs no protection.
// RUN: parapet-cc -O2 %s -o %t
// DEFINE: %{run} = parapet run --gpus 2 --set gpus.mode=separate
// RUN: for mode in "" --functional; do \
// RUN:   for case in peer pool managed; do %{run} $mode -- %t $case | grep cudaSuccess || exit 1; done; \
// RUN:   for case in none disabled reversed pool-by-peer pool-withdrawn; do \
// RUN:     not %{run} $mode -- %t $case 2>&1 | FileCheck %s || exit 1; done; \
// RUN: done
// CHECK-DAG: which is in the memory of device 1, and this device or context has not been given access to it
// CHECK-DAG: cudaErrorIllegalAddress
#include <cstdio>
#include <string>

__global__ void store(int *to) { to[threadIdx.x] = 1; }

int main(int, char **argv) {
  const std::string what = argv[1];
  int *data = nullptr;
  cudaSetDevice(1);
  if (what == "reversed") cudaDeviceEnablePeerAccess(0, 0);
  if (what == "managed")
    cudaMallocManaged(&data, 128);
  else if (what.rfind("pool", 0) == 0)
    cudaMallocAsync(&data, 128, nullptr);
  else
    cudaMalloc(&data, 128);

  cudaSetDevice(0);
  if (what == "peer" || what == "disabled" || what == "pool-by-peer") cudaDeviceEnablePeerAccess(1, 0);
  if (what == "disabled") {
    store<<<1, 32>>>(data);
    cudaDeviceDisablePeerAccess(1);
    if (cudaDeviceSynchronize() != cudaSuccess) return 0; // That launch had access.
  }

  cudaMemPool_t pool;
  cudaDeviceGetDefaultMemPool(&pool, 1);
  cudaMemAccessDesc access{{cudaMemLocationTypeDevice, 0}, cudaMemAccessFlagsProtReadWrite};
  if (what == "pool" || what == "pool-withdrawn") cudaMemPoolSetAccess(pool, &access, 1);
  access.flags = cudaMemAccessFlagsProtNone;
  if (what == "pool-withdrawn") cudaMemPoolSetAccess(pool, &access, 1);

  store<<<1, 32>>>(data);
  const cudaError_t error = cudaDeviceSynchronize();
  std::puts(cudaGetErrorName(error));
  return error != cudaSuccess;
}
