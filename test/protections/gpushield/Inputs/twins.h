// The frame of a file of bad programs, each with a legal twin: BAD is 1 or 0. The argument names the one to run.
// Buffers have 64 ints, and kernels 64 threads.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstring>
#include <map>
#include <string>

// NOLINTBEGIN(misc-definitions-in-headers): each program has one source.
constexpr int count = 64, bytes = count * sizeof(int);
int *a, *b;
int host[2 * count];
std::map<std::string, void (*)()> cases;

#define T int(threadIdx.x)
#define HOST(name)                                                                                           \
  void name();                                                                                               \
  const bool name##Added = (cases[#name] = name);                                                            \
  void name()
// `one` is 1, and `n` is the count.
#define KERNEL(name)                                                                                         \
  __global__ void name(int *a, int *b, int n, int one);                                                      \
  const bool name##Added = (cases[#name] = [] { name<<<1, count, bytes>>>(a, b, count, 1); });               \
  __global__ void name(int *a, int *b, int n, int one)

int main(int, char **argv) {
  cudaMalloc(&a, bytes);
  cudaMalloc(&b, bytes);
  cases.at(argv[1])();

  cudaError_t error = cudaDeviceSynchronize();
  if (error == cudaSuccess) error = cudaGetLastError();
  std::puts(cudaGetErrorName(error));
  return error != cudaSuccess;
}
// NOLINTEND(misc-definitions-in-headers)
