// One step of speckle-reducing anisotropic diffusion (Yu and Acton, 2002). The size is the image's side.
#include "workload.h"

constexpr float speckle = 0.05F, rate = 0.125F;

/// The differences to each pixel's four neighbours, and how freely it diffuses.
struct Fields {
  float *north, *south, *west, *east, *diffusion;
};

__host__ __device__ static void measure(int n, int x, int y, const float *image, Fields fields) {
  const int at = y * n + x;
  const float own = image[at], north = image[y > 0 ? at - n : at] - own,
              south = image[y < n - 1 ? at + n : at] - own, west = image[x > 0 ? at - 1 : at] - own,
              east = image[x < n - 1 ? at + 1 : at] - own;
  const float gradient = (north * north + south * south + west * west + east * east) / (own * own),
              laplacian = (north + south + west + east) / own, scale = 1 + laplacian / 4,
              variation = (gradient / 2 - laplacian * laplacian / 16) / (scale * scale);
  fields.north[at] = north, fields.south[at] = south, fields.west[at] = west, fields.east[at] = east;
  fields.diffusion[at] = fminf(1, 1 / (1 + (variation - speckle) / (speckle * (1 + speckle))));
}

__host__ __device__ static void diffuse(int n, int x, int y, float *image, Fields fields) {
  const int at = y * n + x;
  image[at] += rate * (fields.diffusion[at] * (fields.north[at] + fields.west[at]) +
                       fields.diffusion[y < n - 1 ? at + n : at] * fields.south[at] +
                       fields.diffusion[x < n - 1 ? at + 1 : at] * fields.east[at]);
}

static __global__ void measureAll(int n, const float *image, Fields fields) {
  measure(n, threadX(), threadY(), image, fields);
}
static __global__ void diffuseAll(int n, float *image, Fields fields) {
  diffuse(n, threadX(), threadY(), image, fields);
}

static bool run(int n) {
  const size_t pixels = size_t(n) * n;
  Floats image = fractions(pixels, 1), all(5 * pixels);
  for (float &pixel : image) pixel += 1;
  const Buffer<float> deviceImage(image), north(pixels), south(pixels), west(pixels), east(pixels),
      diffusion(pixels);
  onDevice([&](cudaStream_t stream) {
    const Fields fields{north, south, west, east, diffusion};
    measureAll<<<matrixGrid(n), matrixBlock, 0, stream>>>(n, deviceImage, fields);
    diffuseAll<<<matrixGrid(n), matrixBlock, 0, stream>>>(n, deviceImage, fields);
  });
  const Fields fields{&all[0], &all[pixels], &all[2 * pixels], &all[3 * pixels], &all[4 * pixels]};
  for (size_t i = 0; i < pixels; ++i) measure(n, i % n, i / n, image.data(), fields);
  for (size_t i = 0; i < pixels; ++i) diffuse(n, i % n, i / n, image.data(), fields);
  return matches(deviceImage.read(), image, 1e-4);
}

static const Workload workload("srad", run, 512, 32);
