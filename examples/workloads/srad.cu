// One step of speckle-reducing anisotropic diffusion (Yu and Acton, 2002). The size is the image's side.
#include "workload.h"

constexpr float speckle = 0.05F; ///< The squared coefficient of variation of a uniform region.
constexpr float rate = 0.125F;

/// The differences to each pixel's four neighbours, and how freely it diffuses.
struct Fields {
  float *north, *south, *west, *east, *diffusion;
};

__host__ __device__ static void measure(int n, int x, int y, const float *image, Fields fields) {
  const int at = y * n + x;
  const float own = image[at];

  // Beyond the image's edge, a pixel is its own neighbour.
  const float north = image[y > 0 ? at - n : at] - own;
  const float south = image[y < n - 1 ? at + n : at] - own;
  const float west = image[x > 0 ? at - 1 : at] - own;
  const float east = image[x < n - 1 ? at + 1 : at] - own;

  // The squared coefficient of variation is high at an edge, which must not be blurred.
  const float gradient = (north * north + south * south + west * west + east * east) / (own * own);
  const float laplacian = (north + south + west + east) / own;
  const float scale = 1 + laplacian / 4;
  const float variation = (gradient / 2 - laplacian * laplacian / 16) / (scale * scale);

  fields.north[at] = north;
  fields.south[at] = south;
  fields.west[at] = west;
  fields.east[at] = east;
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
  Floats image = fractions(pixels, 1);
  for (float &pixel : image) pixel += 1;

  const Buffer deviceImage(image);
  const Buffer<float> north(pixels), south(pixels), west(pixels), east(pixels), diffusion(pixels);
  onDevice([&](cudaStream_t stream) {
    const Fields fields{north, south, west, east, diffusion};
    measureAll<<<matrixGrid(n), matrixBlock, 0, stream>>>(n, deviceImage, fields);
    diffuseAll<<<matrixGrid(n), matrixBlock, 0, stream>>>(n, deviceImage, fields);
  });

  std::vector<Floats> planes(5, Floats(pixels));
  const Fields fields{planes[0].data(), planes[1].data(), planes[2].data(), planes[3].data(),
                      planes[4].data()};
  for (size_t i = 0; i < pixels; ++i) measure(n, i % n, i / n, image.data(), fields);
  for (size_t i = 0; i < pixels; ++i) diffuse(n, i % n, i / n, image.data(), fields);
  return matches(deviceImage.read(), image, 1e-4);
}

static const Workload workload("srad", run, 512, 32);
