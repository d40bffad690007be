// One step of gradient descent for a convolutional network, on half the sum of its squared scores.
#include "cnn.h"

/// The gradient goes to the features that won their pools, unless ReLU has cut them off.
static void unpool(Matrix &gradient, const Matrix &pooledGradient, const Matrix &pooled,
                   const Matrix &features, size_t side) {
  const Reading above(pooledGradient), winners(pooled), values(features);
  const Writing pass(gradient);

  for (size_t i = 0; i < gradient.count; ++i) {
    const size_t window = i / (2 * side) * (side / 2) + i % side / 2;
    gradient[i] = pooledGradient[window] * float(features[i] > 0) * float(features[i] == pooled[window]);
  }
}

int main(int argc, char **argv) {
  Network network(sizeFrom(argc, argv, 128, 8));
  auto &[side, image, filters, patches, features, pooled, weights, scores] = network;
  Matrix pooledGradient(pooled.count);
  Matrix weightGradient(weights.count);
  Matrix featureGradient(features.count);
  Matrix filterGradient(filters.count);

  // The forward pass, and then the gradients from the last layer to the first.
  Parapet_BeginRegion();
  network.forward();
  multiply(pooledGradient, scores, weights, classes);
  multiply(weightGradient, scores, pooled, 1);
  unpool(featureGradient, pooledGradient, pooled, features, side);
  multiplyTransposed(filterGradient, featureGradient, patches, side * side);
  Parapet_EndRegion();

  const bool right = isConvolution(features, filters, image, side) &&
                     isProduct(pooledGradient, scores, weights, classes, Plain) &&
                     isProduct(weightGradient, scores, pooled, 1, Plain) &&
                     isProduct(filterGradient, featureGradient, patches, side * side, Transposed);

  // The step takes each score halfway to zero.
  double norm = 0;
  const Reading inputs(pooled), before(scores);
  for (size_t i = 0; i < pooled.count; ++i) norm += double(pooled[i]) * pooled[i];

  Parapet_BeginRegion();
  addScaled(weights, weightGradient, float(-0.5 / norm));
  addScaled(filters, filterGradient, -1e-6F);
  Parapet_EndRegion();

  Matrix after(classes);
  multiplyTransposed(after, pooled, weights, pooled.count);
  return verdict(right && samplesMatch(after, [&](size_t i) { return network.scores[i] / 2; }));
}
