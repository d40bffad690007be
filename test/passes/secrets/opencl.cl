// RUN: cc %root/test/runtime/opencl/Inputs/client.c -lOpenCL -o %t
// RUN: parapet run --protect ghostleg-key -- %t %s 2>&1 | grep " 1 secure loads"
// RUN: %exits 66 parapet leak --samples 20 -- %t %s 2>&1 | FileCheck %s
// RUN: parapet leak --samples 8 -- %t %s -fparapet=secrets-soft 2>&1 | grep "the time of k does not depend"
#include <parapet/secret.h>

constant int table[16] = {1};

// CHECK: the {{time|trace}} of k DEPENDS on its secret of 32 bytes
kernel void k(global int *out, local int *scratch, PARAPET_SECRET global const int *in) {
  const size_t i = get_global_id(0);
  scratch[i] = in[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[i] = PARAPET_DECLASSIFY(in[table[scratch[7 - i] & 15] & 7]);
}
