// The checker of docs/extending.md. What it counts goes to the right kernel, though the kernels overlap.
// RUN: rm -rf %t && mkdir %t && cd %t && parapet-cc -O2 %s -o app
// DEFINE: %{run} = %exits 66 parapet run --plugin %build/test/examples/libexample-double-write.so \
// DEFINE:   --protect double-write,gpushield
// RUN: %{run} --stats timed.json -- ./app 2>&1 | FileCheck %s
// RUN: %{run} --functional --stats functional.json -- ./app 2>&1 | FileCheck %s
// RUN: %holds "max(each['start'] for each in timed['kernels']) < min(each['start'] + each['cycles'] for each in timed['kernels'])"
// RUN: for run in timed functional; do %holds \
// RUN:   "sorted((each['name'], *(each['counters']['double-write.' + name] for name in ('blocks', 'stores', 'addresses'))) \
// RUN:     for each in $run['kernels']) == [('once', 32, 1024, 1024), ('twice', 16, 513, 512)]" \
// RUN:   "[each['other']['line'] - each['line'] for each in $run['violations']] == [-2]" || exit 1; \
// RUN: done
__global__ void once(int *out) { out[32 * blockIdx.x + threadIdx.x] = 1; }

// CHECK: double-write: repeated store of 4 bytes in kernel twice
// CHECK-NEXT: double_write.cu:[[#@LINE+8]]:
// CHECK-NEXT: by thread (7, 0, 0) of block (0, 0, 0)
// CHECK-NEXT: the first store in kernel twice
// CHECK-NEXT: double_write.cu:[[#@LINE+3]]:
// CHECK-NEXT: by thread (0, 0, 0) of block (0, 0, 0)
__global__ void twice(int *out) {
  out[32 * blockIdx.x + threadIdx.x] = 1;
  __syncthreads();
  if (blockIdx.x == 0 && threadIdx.x == 7) out[0] = 2;
}

int main() {
  int *data;
  cudaStream_t streams[2];
  cudaMalloc(&data, 2048 * sizeof(int));
  for (cudaStream_t &stream : streams) cudaStreamCreate(&stream);

  once<<<32, 32, 0, streams[0]>>>(data);
  twice<<<16, 32, 0, streams[1]>>>(data + 1024);
  return cudaDeviceSynchronize();
}
