// A mark in a source for the host gets a warning. A structure cannot be declassified whole.
// RUN: parapet-cc -c %s -o %t 2>&1 | FileCheck %s
// RUN: cc -Werror -I%root/runtime/include -c %s -o %t
// RUN: echo '__device__ uint2 f(uint2 x) { return PARAPET_DECLASSIFY(x); }' > %t.cu
// RUN: not parapet-cc -include parapet/secret.h -c %t.cu -o %t 2>&1 | grep "PARAPET_DECLASSIFY takes a scalar"
#include <parapet/secret.h>

// CHECK: host.c:[[#@LINE+1]]:{{[0-9]+}}: warning: PARAPET_SECRET on 'digit' is not followed
unsigned pick(PARAPET_SECRET unsigned digit) { return PARAPET_DECLASSIFY(digit & 1); }
