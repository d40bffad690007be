// ../hotspot.cu, in OpenCL.
#include "../reference/heat.h"
#include "device.h"

constexpr const char *source = R"(
kernel void heat(int n, float conduction, float cooling, global const float *power, global const float *from,
                 global float *to) {
  local float held[TILE][TILE];
  int i = get_local_id(1), j = get_local_id(0), inner = TILE - 2;
  int y = get_group_id(1) * inner + i - 1, x = get_group_id(0) * inner + j - 1;
  float own = held[i][j] = from[clamp(y, 0, n - 1) * n + clamp(x, 0, n - 1)];
  barrier(CLK_LOCAL_MEM_FENCE);
  if (i == 0 || i > inner || j == 0 || j > inner || y >= n || x >= n) return;
  float around = held[i - 1][j] + held[i + 1][j] + held[i][j - 1] + held[i][j + 1];
  to[y * n + x] = own + power[y * n + x] + conduction * (around - 4 * own) - cooling * own;
})";

int main(int argc, char **argv) {
  constexpr size_t tile = 16;
  const size_t n = sizeFrom(argc, argv, 512), items = (n + tile - 3) / (tile - 2) * tile;
  const Floats cells = fractions(n * n, 1), power = fractions(n * n, 2);
  const Device device(source, define("TILE", tile));
  cl_mem devicePower = device.buffer(power), from = device.buffer(cells), to = device.buffer(cells);
  for (int step = 0; step < heatSteps; ++step, std::swap(from, to))
    device.launch("heat", {items, items}, {tile, tile}, int(n), conduction, cooling, devicePower, from, to);
  return verdict(matches(device.read<float>(from, n * n), heated(cells, power, int(n)), 1e-4));
}
