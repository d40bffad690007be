// One encoder block of BERT, with 12 heads, on a short sequence. The size is the model's width.
#include "layers.h"

constexpr size_t tokens = 8;
constexpr size_t heads = 12;

/// How much a token attends to each, in one head. Each token's row of `projected` has its query, key and value.
static void attention(float (&shares)[tokens], const Matrix &projected, size_t width, size_t token,
                      size_t head) {
  const size_t span = width / heads;

  // A softmax over the products of this token's query with each token's key.
  float total = 0;
  for (size_t other = 0; other < tokens; ++other) {
    float score = 0;
    for (size_t i = head * span; i < (head + 1) * span; ++i)
      score += projected[3 * token * width + i] * projected[(3 * other + 1) * width + i];

    const float share = std::exp(score / std::sqrt(float(span)));
    shares[other] = share;
    total += share;
  }
  for (float &share : shares) share /= total;
}

/// In each head, a token gets the sum of all tokens' values, weighted by its attention to them.
static void attend(Matrix &mixed, const Matrix &projected, size_t width) {
  const Reading source(projected);
  const Writing pass(mixed);
  const size_t span = width / heads;

  for (size_t part = 0; part < tokens * heads; ++part) {
    float shares[tokens];
    attention(shares, projected, width, part / heads, part % heads);

    for (size_t i = 0; i < span; ++i) {
      float sum = 0;
      for (size_t other = 0; other < tokens; ++other)
        sum += shares[other] * projected[(3 * other + 2) * width + part % heads * span + i];
      mixed[part * span + i] = sum;
    }
  }
}

/// Each row of a + b, brought to a mean of 0 and a variance of 1.
static void addAndNormalise(Matrix &out, const Matrix &a, const Matrix &b, size_t width) {
  const Reading left(a), right(b);
  const Writing pass(out);

  for (size_t start = 0; start < out.count; start += width) {
    float sum = 0, squares = 0;
    for (size_t i = start; i < start + width; ++i) {
      sum += a[i] + b[i];
      squares += (a[i] + b[i]) * (a[i] + b[i]);
    }

    const float mean = sum / float(width);
    const float scale = 1 / std::sqrt(squares / float(width) - mean * mean);
    for (size_t i = start; i < start + width; ++i) out[i] = (a[i] + b[i] - mean) * scale;
  }
}

int main(int argc, char **argv) {
  const size_t width = sizeFrom(argc, argv, 768, 48);
  const size_t all = tokens * width;

  // The activations, in the order in which they are made.
  Matrix input(all);
  Matrix projected(3 * all);
  Matrix mixed(all), attended(all), middle(all);
  Matrix wide(4 * all);
  Matrix narrow(all), output(all);

  // The weights.
  Matrix projection(3 * width * width);
  Matrix merge(width * width);
  Matrix widen(4 * width * width), shrink(4 * width * width);

  randomise(input, 1, 1);
  randomise(projection, 2, 0.05F);
  randomise(merge, 3, 0.05F);
  randomise(widen, 4, 0.05F);
  randomise(shrink, 5, 0.05F);

  // Self-attention.
  Parapet_BeginRegion();
  multiply(projected, input, projection, width);
  attend(mixed, projected, width);
  multiply(attended, mixed, merge, width);
  addAndNormalise(middle, input, attended, width);

  // The feed-forward network.
  multiply(wide, middle, widen, width);
  rectify(wide);
  multiply(narrow, wide, shrink, 4 * width);
  addAndNormalise(output, middle, narrow, width);
  Parapet_EndRegion();

  // Normalised rows have a mean square of 1.
  const Reading result(output);
  double squares = 0;
  for (size_t i = 0; i < all; ++i) squares += double(output[i]) * output[i];
  return verdict(near(squares, double(all)) && isProduct(projected, input, projection, width, Plain) &&
                 isProduct(attended, mixed, merge, width, Plain) &&
                 isProduct(wide, middle, widen, width, Rectified) &&
                 isProduct(narrow, wide, shrink, 4 * width, Plain));
}
