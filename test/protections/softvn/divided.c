// A row whose start takes a division by a variable still gets one call, and not one for each element.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: parapet-cc -O2 -fparapet=softvn -Rpass=softvn %s -o placed 2>&1 | grep -c "is placed" | grep -x 2
// RUN: parapet-cc -O2 -fparapet=cpu-trace %s -o plain
// RUN: for each in placed plain; do parapet run --machine softvn-cpu --protect softvn --stats $each.json -- ./$each || exit 1; done
// RUN: %holds "placed['cpu.instructions'] < 1.25 * plain['cpu.instructions']"
#include <stdlib.h>

volatile size_t width = 2048, repeats = 3;

int main(void) {
  const size_t n = width, each = repeats, rows = 48;
  float *in = malloc(rows * n * sizeof *in), *out = malloc(rows * n * sizeof *out);
  for (size_t i = 0; i < rows * n; ++i) in[i] = (float)(i % 7);
  for (size_t row = 0; row < rows; ++row)
    for (size_t x = 0; x < n; ++x) out[row * n + x] = 2 * in[row / each * n + x];
  return out[4 * n + 1] != 2 * in[n + 1];
}
