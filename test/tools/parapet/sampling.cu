// --sample times a small part of a long program, and gives its results, nearly its cycles, and nearly a protection's cost.
// RUN: rm -rf %t && mkdir %t && cd %t && parapet-cc -O2 %s -o app
// DEFINE: %{run} = parapet run --set gpu.sms=2 --set l2.size=96KiB
// DEFINE: %{close} = %holds "abs(sampled['cycles'] / full['cycles'] - 1) < 0.03" "'sampled' not in full" \
// DEFINE:   "sampled['sampled']['timed_share'] < 0.3" "0 < sampled['sampled']['error_cycles'] < 0.05 * full['cycles']" \
// DEFINE:   "sampled['thread_instructions'] == full['thread_instructions'] == sampled['timed_thread_instructions']"
//
// RUN: %{run} --stats full.json -- ./app launches
// RUN: %{run} --sample --stats sampled.json -- ./app launches 2>&1 | FileCheck %s
// RUN: %{close} "sampled['sample.skipped_launches'] > 200" "sampled['sample.skipped_blocks'] == 0"
// CHECK: kernels on titanx, unprotected, sampled
// CHECK: warning the cycles are an estimate from timing {{[0-9.]+}}% of the instructions, {{.*}} may be {{[0-9.]+}}% off{{$}}
//
// RUN: %{run} --stats full.json -- ./app waves
// RUN: %{run} --sample --set run.threads=2 --stats sampled.json -- ./app waves
// RUN: %{close} "sampled['sample.skipped_launches'] == 0" "sampled['sample.skipped_blocks'] > 10000"
// RUN: %{run} --sample --set run.threads=1 --set run.compile=none --stats again.json -- ./app waves
// RUN: %holds "again['cycles'] == sampled['cycles']" "again['counters'] == sampled['counters']"
//
// The scans find the segments uniform only if the counters have followed the stores that were not timed.
// RUN: %{run} --protect common-counters --set common-counters.flush_l2=true --stats full.json -- ./app launches
// RUN: %{run} --protect common-counters --set common-counters.flush_l2=true --sample --stats sampled.json -- ./app launches
// RUN: %{close} "sampled['kernels'][-1]['counters']['common-counters.scans'] == 1" \
// RUN:   "sampled['common-counters.served.written'] > 10 * sampled['common-counters.not_served']"
//
// Other arguments may mean other cycles for the same instructions, so they are timed afresh.
// RUN: %{run} --stats full.json -- ./app phases
// RUN: %{run} --sample --stats sampled.json -- ./app phases
// RUN: %{close} "full['kernels'][200]['cycles'] > 2 * full['kernels'][100]['cycles']"
//
// Each run times another share, so a comparison shows no counts.
// RUN: parapet compare --set gpu.sms=2 --sample --protect sc128 -- ./app launches | FileCheck %s --check-prefix=TABLE --implicit-check-not=COUNTER
// TABLE: PROTECTION CYCLES SLOWDOWN IPC LOST TIMED ERROR
//
// Checks go on in the blocks that are not timed.
// RUN: %exits 66 %{run} --sample --protect gpushield -- ./app overflow
//
// Managed pages would move, so nothing is skipped.
// RUN: %{run} --sample --stats managed.json -- ./app managed
// RUN: %holds "managed['sampled'] == {'timed_share': 1, 'estimated_cycles': 0, 'error_cycles': 0}" "managed['warnings'] == []"
//
// RUN: %exits 2 parapet run --sample --functional -- ./app waves 2>&1 | FileCheck %s --check-prefix=REFUSED
// RUN: %exits 2 parapet run --sample --gpus 2 -- ./app waves 2>&1 | FileCheck %s --check-prefix=REFUSED
// RUN: %exits 2 parapet run --sample --set run.timed_instructions=5 -- ./app waves 2>&1 | FileCheck %s --check-prefix=REFUSED
// REFUSED: parapet: --sample {{estimates|needs|cannot}}
#include <algorithm>
#include <string>
#include <vector>

constexpr int threads = 256;

__global__ void increment(const int *from, int *to, int strayBlock, int stride) {
  const int index = int(blockIdx.x * threads + threadIdx.x);
  to[int(blockIdx.x) == strayBlock ? -1 : index] = from[index * stride % int(gridDim.x * threads)] + 1;
}

int main(int, char **argv) {
  const std::string mode = argv[1];
  const bool hasManyLaunches = mode != "waves" && mode != "overflow";
  const int launches = hasManyLaunches ? 401 : 1, blocks = hasManyLaunches ? 128 : 32768;

  std::vector<int> values(size_t{threads} * blocks);
  const size_t bytes = values.size() * sizeof(int);
  int *buffers[2];
  for (int *&buffer : buffers) {
    if (mode == "managed")
      cudaMallocManaged(&buffer, bytes);
    else
      cudaMalloc(&buffer, bytes);
    cudaMemset(buffer, 0, bytes);
  }

  for (int launch = 0; launch < launches; ++launch) {
    const int stride = mode == "phases" && launch >= 190 && launch < 220 ? 9 : 1;
    increment<<<blocks, threads>>>(buffers[launch % 2], buffers[1 - launch % 2],
                                   mode == "overflow" ? 9000 : -1, stride);
  }

  cudaMemcpy(values.data(), buffers[1], bytes, cudaMemcpyDeviceToHost);
  return size_t(std::count(values.begin(), values.end(), launches)) == values.size() ? 0 : 1;
}
