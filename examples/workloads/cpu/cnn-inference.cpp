// One image through a convolutional network. The size is the image's side.
#include "cnn.h"

int main(int argc, char **argv) {
  Network network(sizeFrom(argc, argv, 128, 8));
  auto &[side, image, filters, patches, features, pooled, weights, scores] = network;

  if (TIMED_LAYER == 0) Parapet_BeginRegion();
  network.forward();
  Parapet_EndRegion();

  return verdict(isConvolution(features, filters, image, side) &&
                 isProduct(scores, pooled, weights, pooled.count, Transposed));
}
