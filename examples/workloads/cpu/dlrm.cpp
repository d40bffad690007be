// A recommender: sums of random rows of embedding tables, and then two dense layers. The size is a table's rows.
#include "layers.h"

constexpr size_t tables = 4;
constexpr size_t width = 32;   ///< Of a table's row.
constexpr size_t lookups = 40; ///< The rows in a bag. Each sample of the batch has a bag from each table.
constexpr size_t hidden = 32;  ///< The neurons of the first dense layer.

/// Sums the rows of each bag.
static void embed(Matrix &sums, const Matrix &embeddings, const Array<int> &indices, size_t rows) {
  const Reading all(embeddings), wanted(indices);
  const Writing pass(sums);

  for (size_t bag = 0; bag < indices.count / lookups; ++bag) {
    float sum[width] = {};
    for (size_t i = 0; i < lookups; ++i) {
      const float *row = &embeddings[(bag % tables * rows + indices[bag * lookups + i]) * width];
      for (size_t j = 0; j < width; ++j) sum[j] += row[j];
    }
    for (size_t j = 0; j < width; ++j) sums[bag * width + j] = sum[j];
  }
}

int main(int argc, char **argv) {
  const size_t rows = sizeFrom(argc, argv, 131072, 64);
  const size_t batch = rows / 64;

  Matrix embeddings(tables * rows * width);
  Matrix sums(batch * tables * width);
  Matrix hiddenWeights(hidden * tables * width);
  Matrix activations(batch * hidden);
  Matrix outputWeights(hidden);
  Matrix clicks(batch);
  Array<int> indices(batch * tables * lookups);

  randomise(embeddings, 1, 1);
  randomise(hiddenWeights, 2, 0.1F);
  randomise(outputWeights, 3, 0.1F);
  randomise(indices, 4, int(rows));

  Parapet_BeginRegion();
  embed(sums, embeddings, indices, rows);
  multiplyTransposed(activations, sums, hiddenWeights, tables * width);
  rectify(activations);
  multiplyTransposed(clicks, activations, outputWeights, hidden);
  Parapet_EndRegion();

  const Reading all(embeddings), wanted(indices);
  const auto expected = [&](size_t index) {
    const size_t bag = index / width;
    double sum = 0;
    for (size_t i = 0; i < lookups; ++i)
      sum += embeddings[(bag % tables * rows + indices[bag * lookups + i]) * width + index % width];
    return sum;
  };
  return verdict(samplesMatch(sums, expected) &&
                 isProduct(activations, sums, hiddenWeights, tables * width, Transposed | Rectified) &&
                 isProduct(clicks, activations, outputWeights, hidden, Transposed));
}
