// Aligns two random sequences by dynamic programming, keeping each cell's score and the move that led to it.
#pragma once

#include "arrays.h"

constexpr int alphabet = 4;
constexpr int match = 2, mismatch = -1, gap = -1;

enum Move : int { Diagonal, Up, Left, Start };

/// A local alignment may start and end anywhere. Row 0 and column 0 stand for empty prefixes.
template <bool local> int align(size_t n) {
  Array<int> a(n), b(n);
  Array<int> scores(n * n), moves(n * n);
  randomise(a, 1, alphabet);
  randomise(b, 2, alphabet);
  const Reading first(a), second(b);

  Parapet_BeginRegion();
  int highest = 0;
  {
    const Writing scorePass(scores), movePass(moves);
    for (size_t j = 0; j < n; ++j) {
      scores[j] = local ? 0 : int(j) * gap;
      moves[j] = local || j == 0 ? Start : Left;
    }

    for (size_t i = 1; i < n; ++i) {
      int *row = &scores[i * n];
      const int *above = row - n;
      row[0] = local ? 0 : int(i) * gap;
      moves[i * n] = local ? Start : Up;

      for (size_t j = 1; j < n; ++j) {
        const int diagonal = above[j - 1] + (a[i] == b[j] ? match : mismatch);
        const int up = above[j] + gap;
        const int left = row[j - 1] + gap;
        const int most = std::max(diagonal, std::max(up, left));
        const int best = local ? std::max(most, 0) : most;

        row[j] = best;
        // As an if-chain it would compile to other branches, which the CPU model would time differently.
        // NOLINTNEXTLINE(readability-avoid-nested-conditional-operator)
        moves[i * n + j] = best == diagonal ? Diagonal : best == up ? Up : best == left ? Left : Start;
        highest = std::max(highest, best);
      }
    }
  }
  Parapet_EndRegion();

  // A global alignment ends in the last cell, and a local one at the highest score.
  const Reading allScores(scores), allMoves(moves);
  size_t cell = n * n - 1;
  while (local && scores[cell] != highest) --cell;

  // The moves, followed back, must add up to the score.
  int remaining = scores[cell];
  for (int move = moves[cell]; move != Start; move = moves[cell]) {
    int score = gap;
    if (move == Diagonal) score = a[cell / n] == b[cell % n] ? match : mismatch;
    remaining -= score;

    const size_t rowStep = move == Left ? 0 : n;
    const size_t columnStep = move == Up ? 0 : 1;
    cell -= rowStep + columnStep;
  }
  return verdict(remaining == 0 && highest > 0 && (local || cell == 0));
}
