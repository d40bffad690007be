// The protection of docs/extending.md.
// RUN: rm -rf %t && mkdir %t && cd %t && parapet-cc -O2 %s -o chase
// RUN: %exits 2 parapet run --protect xts -- ./chase
// DEFINE: %{plugin} = --plugin %build/test/examples/libexample-xts.so
// RUN: parapet list protections %{plugin} | grep "^xts  *gpu-memory"
// RUN: parapet list options %{plugin} | grep "^xts.aes_latency  *40"
// RUN: %exits 2 parapet run %{plugin} --protect xts,sc128 -- ./chase
// RUN: %exits 2 parapet run %{plugin} --protect xts,common-counters -- ./chase 2>&1 | grep "that has counters"

// Each of 64 dependent loads waits 40 cycles longer. DRAM's clock is the cores', so that nothing is rounded.
// DEFINE: %{set} = --set tlb.enabled=false --set l2.sectored=false --set dram.clock_mhz=1417
// RUN: parapet run %{set} --stats plain.json -- ./chase
// RUN: parapet run %{plugin} %{set} --protect xts --stats xts.json -- ./chase
// RUN: %holds "xts['xts.decrypted'] == 64" "xts['cycles'] - plain['cycles'] == 64 * 40"

// RUN: parapet sweep %root/examples/xts/sweep.toml %{plugin} --cache cache | FileCheck %s
// CHECK: XTS {{[0-9.]+$}}
// CHECK: SC_128 {{[0-9.]+$}}
__global__ void chase(const int *zeros) {
  int next = 0;
  for (int i = 0; i < 64; ++i) next = zeros[next + 32 * i];
  if (next != 0) __trap();
}

int main() {
  int *zeros;
  cudaMalloc(&zeros, 64 * 128);
  cudaMemset(zeros, 0, 64 * 128);
  chase<<<1, 1>>>(zeros);
  return cudaDeviceSynchronize();
}
