// A chip's temperatures: each cell gains its power, and exchanges heat with its neighbours and the air at 0.
#pragma once

#include "../inputs.h"

constexpr int heatSteps = 2;
constexpr float conduction = 0.125F, cooling = 0.0625F;

inline Floats heated(Floats cells, const Floats &power, int n) {
  Floats next(cells.size());
  for (int step = 0; step < heatSteps; ++step, cells.swap(next))
    for (int y = 0; y < n; ++y)
      for (int x = 0; x < n; ++x) {
        const float own = cells[y * n + x],
                    around = cells[std::max(y - 1, 0) * n + x] + cells[std::min(y + 1, n - 1) * n + x] +
                             cells[y * n + std::max(x - 1, 0)] + cells[y * n + std::min(x + 1, n - 1)];
        next[y * n + x] = own + power[y * n + x] + conduction * (around - 4 * own) - cooling * own;
      }
  return cells;
}
