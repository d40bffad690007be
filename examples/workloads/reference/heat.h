// A chip's temperatures: each cell gains its power, and exchanges heat with its neighbours and the air at 0.
#pragma once

#include "../inputs.h"

constexpr int heatSteps = 2;
constexpr float conduction = 0.125F;
constexpr float cooling = 0.0625F;

/// The temperatures after `heatSteps` steps. Beyond the chip's edge, a cell is its own neighbour.
inline Floats heated(Floats cells, const Floats &power, int n) {
  Floats next(cells.size());
  for (int step = 0; step < heatSteps; ++step) {
    for (int y = 0; y < n; ++y) {
      for (int x = 0; x < n; ++x) {
        const float own = cells[y * n + x];
        const float north = cells[std::max(y - 1, 0) * n + x];
        const float south = cells[std::min(y + 1, n - 1) * n + x];
        const float west = cells[y * n + std::max(x - 1, 0)];
        const float east = cells[y * n + std::min(x + 1, n - 1)];

        const float around = north + south + west + east;
        next[y * n + x] = own + power[y * n + x] + conduction * (around - 4 * own) - cooling * own;
      }
    }
    cells.swap(next);
  }
  return cells;
}
