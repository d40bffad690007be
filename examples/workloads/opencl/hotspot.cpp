// ../hotspot.cu, in OpenCL.
#include "../reference/heat.h"
#include "device.h"

constexpr const char *source = R"(
kernel void heat(int n, float conduction, float cooling, global const float *power, global const float *from,
                 global float *to) {
  local float held[TILE][TILE];
  int i = get_local_id(1), j = get_local_id(0);
  int inner = TILE - 2;
  int y = get_group_id(1) * inner + i - 1;
  int x = get_group_id(0) * inner + j - 1;

  // A work-item beyond the chip's edge loads the nearest cell on it.
  float own = from[clamp(y, 0, n - 1) * n + clamp(x, 0, n - 1)];
  held[i][j] = own;
  barrier(CLK_LOCAL_MEM_FENCE);

  // The work-items of the border only load.
  if (i == 0 || i > inner || j == 0 || j > inner || y >= n || x >= n) return;

  float around = held[i - 1][j] + held[i + 1][j] + held[i][j - 1] + held[i][j + 1];
  to[y * n + x] = own + power[y * n + x] + conduction * (around - 4 * own) - cooling * own;
})";

/// A work-group loads a border around the cells that it computes.
constexpr size_t tile = 16;
constexpr size_t inner = tile - 2;

int main(int argc, char **argv) {
  const size_t n = sizeFrom(argc, argv, 512);
  const Floats cells = fractions(n * n, 1);
  const Floats power = fractions(n * n, 2);

  const Device device(source, define("TILE", tile));
  cl_mem devicePower = device.buffer(power);
  cl_mem from = device.buffer(cells);
  cl_mem to = device.buffer(cells);

  const size_t groups = (n + inner - 1) / inner;
  const size_t items = groups * tile;
  for (int step = 0; step < heatSteps; ++step) {
    device.launch("heat", {items, items}, {tile, tile}, int(n), conduction, cooling, devicePower, from, to);
    std::swap(from, to);
  }

  return verdict(matches(device.read<float>(from, n * n), heated(cells, power, int(n)), 1e-4));
}
