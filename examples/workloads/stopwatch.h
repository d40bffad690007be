// Times work on the GPU by CUDA events, on a real card or a simulated one.
#pragma once

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <thread>

inline void require(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::printf("FAIL: %s\n", cudaGetErrorString(error));
  std::exit(1);
}

/// What the GPU takes for the work that `enqueue()` puts in the stream. The stream is held back while the host
/// queues that work, so the host's own speed does not count.
template <class Enqueue> double microsecondsOf(cudaStream_t stream, Enqueue enqueue) {
  cudaEvent_t start = nullptr, stop = nullptr;
  require(cudaEventCreate(&start));
  require(cudaEventCreate(&stop));

  const auto hold = [](void *) { std::this_thread::sleep_for(std::chrono::milliseconds(10)); };
  require(cudaLaunchHostFunc(stream, hold, nullptr));
  require(cudaEventRecord(start, stream));
  enqueue();
  require(cudaGetLastError());
  require(cudaEventRecord(stop, stream));
  require(cudaEventSynchronize(stop));

  float milliseconds = 0;
  require(cudaEventElapsedTime(&milliseconds, start, stop));
  require(cudaEventDestroy(start));
  require(cudaEventDestroy(stop));
  return 1000.0 * milliseconds;
}
