// What secrets-soft cannot mend is an error, with its reason and the path from the secret.
// RUN: not parapet-cc -O2 -fparapet=secrets-soft -c %s -o %t 2>&1 | FileCheck %s --implicit-check-not=error:
#include <cstdio>
#include <parapet/secret.h>

__global__ void counted(PARAPET_SECRET const unsigned *key, volatile unsigned *out) {
  // CHECK-DAG: [[#@LINE+2]]:1: error: a loop's count {{.*}} because it decides when a loop ends: 'key' -> line
#pragma nounroll
  do *out = 1;
  while (*key++ != 0);
}

__global__ void large(PARAPET_SECRET unsigned key, unsigned *table) {
  // CHECK-DAG: [[#@LINE+1]]:1: error: a load's address {{.*}} more than 4096 addresses{{.*}}: 'key' -> line
  table[0] = table[key & 8191];
}

__global__ void divided(PARAPET_SECRET unsigned long key, unsigned long *number) {
  // CHECK-DAG: [[#@LINE+1]]:1: error: the branch in a division {{.*}}: 'key' -> line
  *number %= key;
}

__global__ void printed(PARAPET_SECRET unsigned key) {
  // CHECK-DAG: [[#@LINE+1]]:1: error: a branch {{.*}} because one of its arms has a call{{.*}}: 'key' -> line
  if (key & 1) printf("odd\n");
}

__global__ void chosen(PARAPET_SECRET unsigned key, unsigned *const *tables, unsigned *out) {
  // CHECK-DAG: [[#@LINE+1]]:1: error: a load's address {{.*}}: 'key' -> line
  *out = *tables[key & 1];
}
