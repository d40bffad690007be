// After ptxas, the secret still decides no branch and no address, and turns no access on or off.
// REQUIRES: nvcc, nvdisasm
// DEFINE: %{listing} = ptxas -arch=sm_80 %t.ptx -o %t.cubin && %nvdisasm -c %t.cubin | python3 %S/Inputs/machine_taint.py
// RUN: for which in 1 2 3 4 5 6; do \
// RUN:   parapet-cc -O2 -w -DWHICH=$which -ptx %s -o %t.ptx && %{listing} | grep . && \
// RUN:   parapet-cc -O2 -fparapet=secrets-soft -DWHICH=$which -ptx %s -o %t.ptx && %{listing} | count 0 || exit 1; done
//
// A program's own masks stay masks, in any build.
// RUN: parapet-cc -O2 -Werror -DWHICH=0 -ptx %s -o %t.ptx && %{listing} | count 0
// RUN: parapet-cc -O2 -fparapet=none -DWHICH=0 -ptx %s -o %t.ptx && %{listing} | grep LDG
#include <parapet/secret.h>

__global__ void kernel(PARAPET_SECRET const unsigned *key, const unsigned *table, unsigned *out,
                       unsigned count) {
  const unsigned secret = key[threadIdx.x];
#if WHICH == 1
  out[threadIdx.x] = table[secret & 255] ^ table[256 + (secret >> 24)];
#elif WHICH == 2
  out[threadIdx.x] = table[(secret & 1) * 64];
#elif WHICH == 3
  unsigned product = 1;
  if (secret & 1)
    for (unsigned i = 0; i < count; ++i) product *= table[i];
  else
    out[32 + threadIdx.x] = table[threadIdx.x];
  out[threadIdx.x] = product;
#elif WHICH == 4
  out[threadIdx.x] = secret & 1 ? table[threadIdx.x] : table[count];
#elif WHICH == 5
  unsigned value = 0;
  if ((secret & 3) == 1)
    value = table[threadIdx.x];
  else if ((secret & 3) == 2)
    value = table[count] * 3;
  out[threadIdx.x] = value;
#elif WHICH == 6
  reinterpret_cast<uint4 *>(out)[threadIdx.x] =
      reinterpret_cast<const uint4 *>(table)[__byte_perm(secret, 0, 0x4441)];
#else
  unsigned found = 0;
  for (unsigned i = 0; i < 8; ++i) {
    const unsigned mask = -unsigned((secret & 7) == i);
    found = (found & ~mask) | (table[64 * i] & mask);
  }
  out[threadIdx.x] = found;
#endif
}
