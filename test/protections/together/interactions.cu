// How the GPU's protections meet. One thread in each block reads one word of a table, at an index from memory.
// RUN: rm -rf %t && mkdir %t && cd %t && parapet-cc -O2 -fparapet=bounds %s -o app
// DEFINE: %{run} = parapet run --set tlb.enabled=false --set crypto.verify=true

// Dummy requests are made after the bounds check. They may leave a small table, and are neither checked nor reported.
// RUN: %{run} --protect gpushield --stats shield.json -- ./app 16 5 1
// RUN: %{run} --protect gpushield,ghostleg-nd --stats padded.json -- ./app 16 5 1
// RUN: %holds "padded['coalescing.secure.dummies'] == 15" "padded['gpushield.checks'] == shield['gpushield.checks'] == 1"
// RUN: %exits 66 %{run} --protect gpushield,ghostleg-nd -- ./app 16 16 1 2>&1 | grep "0 bytes past the end"

// They are fetched, decrypted and verified like real ones, and their counters are looked up.
// RUN: %{run} --protect sc128 --stats plain.json -- ./app 16384 2048 1
// RUN: %{run} --protect sc128,ghostleg-nd --stats dummies.json -- ./app 16384 2048 1
// RUN: %holds "plain['encryption.reads'] == 2" "dummies['encryption.reads'] == 2 + 15" \
// RUN:   "dummies['encryption.counter_cache.hits'] + dummies['encryption.counter_cache.misses'] == 17"

// They cross the links too. The second of two GPUs reads the index and a block of the table from the first.
// RUN: %{run} --machine r9nano --gpus 2 --protect otp-private --stats near.json -- ./app 16384 2560 2
// RUN: %{run} --machine r9nano --gpus 2 --protect otp-private,ghostleg-nd --stats far.json -- ./app 16384 2560 2
// RUN: %holds "near['link.remote_requests'] == 2" "far['link.remote_requests'] == 2 + 15" \
// RUN:   "far['otp.macs'] - near['otp.macs'] == 2 * 15"

// The Region Bounds Table is in encrypted memory, in each GPU's own, and no common counter serves it.
// RUN: %{run} --protect common-counters --stats common.json -- ./app 16384 2048 1
// RUN: %{run} --protect common-counters,gpushield --stats table.json -- ./app 16384 2048 1
// RUN: %holds "table['gpushield.table_fetches'] == 1" "table['encryption.reads'] == common['encryption.reads'] + 1" \
// RUN:   "table['common-counters.not_served'] == common['common-counters.not_served'] + 1"
// RUN: %{run} --machine r9nano --gpus 2 --protect sc128,otp-private,gpushield --stats both.json -- ./app 16384 2560 2
// RUN: %holds "both['gpushield.table_fetches'] == 2" "both['link.remote_requests'] == 2" "both['encryption.reads'] == 4"

// A page that migrates is encrypted anew at each arrival, under that GPU's counters. A repeated pad, or a common
// counter that has gone stale, would be a violation.
// RUN: parapet-cc -O2 %root/examples/workloads/fdtd-2d.cu -o fdtd
// RUN: %{run} --machine r9nano --gpus 4 --set migration.threshold=1 --set l2.size=64KiB \
// RUN:   --protect common-counters,otp-dynamic,batching --stats moved.json -- ./fdtd --managed 256 | grep PASS
// RUN: %holds "moved['migration.pages'] > 3 * 64" "moved['encryption.verified'] > 3 * 2048" "moved['encryption.writes'] > 0"
#include <cstdlib>

__global__ void lookUp(const int *table, const int *index) {
  if (table[*index] == 12345) __trap();
}

int main(int, char **argv) {
  const int size = atoi(argv[1]), at = atoi(argv[2]), blocks = atoi(argv[3]);
  int *table, *index;
  cudaMalloc(&index, sizeof at), cudaMalloc(&table, size * sizeof(int));
  cudaMemcpy(index, &at, sizeof at, cudaMemcpyHostToDevice);
  cudaMemset(table, 0, size * sizeof(int));
  lookUp<<<blocks, 1>>>(table, index);
  return cudaDeviceSynchronize();
}
