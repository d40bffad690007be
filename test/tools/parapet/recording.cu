// Kernels that are executed ahead of their cycles still end when they spin, and still work in a forked child and at exit.
// RUN: rm -rf %t && mkdir %t && cd %t && parapet-cc -O2 %s -o app
// DEFINE: %{run} = parapet run --set gpu.sms=2 --set run.threads=2
// RUN: %exits 70 %{run} --stats spun.json -- ./app spin 2>&1 | FileCheck %s --implicit-check-not="the host"
// CHECK: in kernel walk
// RUN: %holds "spun['deadlocked_launches'] == 1"
//
// A kernel that merely runs for long is left alone.
// RUN: %{run} --stats ahead.json -- ./app long
// RUN: %{run} --set run.execute_ahead=false --stats in_step.json -- ./app long
// RUN: %holds "ahead['cycles'] == in_step['cycles']" "ahead['counters'] == in_step['counters']" \
// RUN:   "ahead['warp_instructions'] > 5000000"
//
// RUN: %{run} --stats forked.json -- ./app fork
// RUN: %holds "forked['launches'] == 3"
//
// The program's output meets the closed pipe only as it exits.
// RUN: (sleep 1; %exits 141 %{run} --stats piped.json -- ./app print) | true
// RUN: %holds "piped['launches'] == 1"
#include <cstdio>
#include <string>
#include <sys/wait.h>
#include <unistd.h>

/// Follows the links until it has taken `steps` of them, or for ever if `stride` is 0.
__global__ void walk(const int *links, int *ends, int steps, int stride) {
  int place = 0;
  for (int step = 0; step < steps; step += stride) place = links[place];
  ends[blockIdx.x * blockDim.x + threadIdx.x] = place + 1;
}

bool walks(int blocks, int steps, int stride) {
  int *links, *ends, end = 0;
  cudaMalloc(&links, sizeof(int));
  cudaMemset(links, 0, sizeof(int));
  cudaMalloc(&ends, sizeof(int) * blocks * 128);

  walk<<<blocks, 128>>>(links, ends, steps, stride);
  cudaMemcpy(&end, ends, sizeof end, cudaMemcpyDeviceToHost);
  return end == 1;
}

int main(int, char **argv) {
  const std::string mode = argv[1];
  if (mode == "spin") {
    walks(8, 1, 0);
    return 0;
  }
  if (mode == "print") return walks(200, 10, 1) && std::puts("done") >= 0 ? 0 : 1;
  if (mode == "long") return walks(16, 20000, 1) ? 0 : 1;

  if (!walks(200, 10, 1)) return 1;
  const pid_t child = fork();
  int status = 0;
  if (child != 0) waitpid(child, &status, 0);
  return walks(200, 10, 1) && status == 0 ? 0 : 1;
}
