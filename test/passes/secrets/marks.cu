// Where a mark takes effect, where it is warned of, and what it leaves alone.
// RUN: parapet-cc -O2 %s -o %t 2>&1 | FileCheck %s --check-prefixes=DEVICE,HOST --implicit-check-not=warning:
// RUN: parapet-cc -O0 -w %s -o %t.slow && %t.slow
// RUN: parapet inspect %t.slow | grep "kernel scalars: no address or branch"
// RUN: parapet-cc -O2 -Werror -fparapet=none %s -o %t.none && %t.none
// RUN: parapet-cc -O2 -dc %s -o %t.o 2>&1 | FileCheck %s --check-prefix=LINKED
// RUN: %if nvcc %{ nvcc -I%root/runtime/include --extended-lambda -c %s -o %t.nvcc.o %}
// RUN: clang++ -O2 -gline-directives-only -fno-discard-value-names -fpass-plugin=%libs/libparapet-passes.so -I%root/runtime/include \
// RUN:   --cuda-path="$(parapet-cc --print-cuda-path)" -Wno-unknown-cuda-version --cuda-gpu-arch=sm_75 --cuda-device-only \
// RUN:   -S %s -o %t.ptx 2>&1 | FileCheck %s --check-prefix=DEVICE
//
// A mark changes no bounds proof, and a marked member is still confined.
// RUN: parapet-cc -O2 -w -D__PARAPET_NO_SECRETS__ %s -o %t.plain
// RUN: for program in %t %t.plain; do parapet run --protect gpushield -- $program 2>&1 | grep -o "[0-9]* checks.*"; done \
// RUN:   | uniq | count 1
// RUN: %exits 66 parapet run --protect gpushield -- %t overflow 2>&1 | grep "'words'"
#include <parapet/secret.h>

struct Message {
  unsigned id;
  PARAPET_SECRET unsigned words[3];
  unsigned char text[20];
};
struct Job {
  const unsigned *table;
  PARAPET_SECRET const unsigned *key;
  unsigned *out;
};

__global__ void copied(const Message *message, volatile unsigned *out) {
  unsigned words[4];
  memcpy(words, message, sizeof words);
  if (words[0] & 1) *out = 1;
  // DEVICE-DAG: marks.cu:[[#@LINE+1]]:1: warning: a branch depends on a secret, which padding does not hide: 'words'
  if (words[2] & 1) *out = 2;
}

__device__ __noinline__ static void sum(const unsigned char *text, int length, volatile unsigned *out) {
  for (int i = 0; i < length; ++i)
    if (text[i] != 0) *out = text[i];
}

/// Only public members decide anything here.
__global__ void staged(const Message *message, int length, int index, volatile unsigned *out) {
  __shared__ Message own;
  for (unsigned i = threadIdx.x; i < sizeof own / 4; i += blockDim.x)
    reinterpret_cast<unsigned *>(&own)[i] = reinterpret_cast<const unsigned *>(message)[i];
  __syncthreads();
  sum(own.text, length, out);
  sum(message->text, length, out);
  *out = message->words[index];
}

__global__ void proved(Job job) {
  PARAPET_SECRET const unsigned index = job.key[0] & 15;
  job.out[threadIdx.x] = job.table[index] + job.table[PARAPET_DECLASSIFY(job.key[1] & 15)];
}

enum class Colour : char { Red = 3 };

__global__ void scalars(PARAPET_SECRET const int *key, volatile unsigned *out) {
  const int one = *key + 1;
  if (PARAPET_DECLASSIFY(one == 1) && PARAPET_DECLASSIFY(0.5F * float(one)) == 0.5F &&
      PARAPET_DECLASSIFY(0.25 * one) == 0.25 && PARAPET_DECLASSIFY(Colour(3 * one)) == Colour::Red &&
      PARAPET_DECLASSIFY(__int128{one} << 100) >> 99 == 2)
    *PARAPET_DECLASSIFY(out + 1) = 42;
}

struct PARAPET_SECRET Key {
  unsigned words[4];
};

// DEVICE-DAG: marks.cu:[[#@LINE+1]]:{{[0-9]+}}: warning: PARAPET_SECRET on a type's other name is not followed
typedef PARAPET_SECRET unsigned Word; // NOLINT(modernize-use-using)

// LINKED-DAG: PARAPET_SECRET on 'sharedKey' is not followed in the other files
__device__ PARAPET_SECRET unsigned sharedKey;

__global__ void hinted(const Key *key) {
  // DEVICE-DAG: marks.cu:[[#@LINE+1]]:1: warning: a prefetch or a sleep depends on a secret, {{.*}}: 'words'
  __nanosleep(key->words[1]);
}

template <class Work> __global__ void each(Work work) { work(); }

// LINKED-DAG: marks.cu:[[#@LINE+1]]:1: warning: PARAPET_SECRET is not followed when a kernel of another file calls
__device__ unsigned exported(PARAPET_SECRET const unsigned *key) { return *key; }

// HOST-DAG: marks.cu:[[#@LINE+1]]:{{[0-9]+}}: warning: PARAPET_SECRET on 'digit' is not followed, because it is in host code
static int onHost(PARAPET_SECRET int digit) { return digit - 1; }

int main(int argc, char **) {
  unsigned *buffers[3], result = 0;
  for (unsigned *&buffer : buffers) cudaMalloc(&buffer, 128);
  for (unsigned *buffer : buffers) cudaMemset(buffer, 0, 128);

  PARAPET_SECRET const unsigned *key = buffers[0];
  volatile unsigned *out = buffers[2];
  each<<<1, 1>>>([=] __device__() {
    // DEVICE-DAG: marks.cu:[[#@LINE+1]]:1: warning: a store's address depends on a secret, which padding does not hide: 'key'
    out[*key & 7] = 1;
  });

  copied<<<1, 1>>>(reinterpret_cast<Message *>(buffers[0]), out);
  staged<<<1, 32>>>(reinterpret_cast<Message *>(buffers[0]), 16, 3 * onHost(argc), out);
  proved<<<1, 32>>>({buffers[1], buffers[0], buffers[2]});
  scalars<<<1, 1>>>(reinterpret_cast<int *>(buffers[0]), out);
  cudaMemcpy(&result, buffers[2] + 1, sizeof result, cudaMemcpyDeviceToHost);
  return result != 42;
}
