// A layer of 16 neurons: its forward sums, and its weights' step with momentum. The size is the number of inputs.
#include "workload.h"

constexpr int neurons = 16, rows = 16;
constexpr float rate = 0.25F, momentum = 0.5F;

/// Each block sums over its own rows of weights.
static __global__ void forward(const float *inputs, const float *weights, float *sums) {
  __shared__ float products[rows][neurons];
  const int i = threadIdx.y, j = threadIdx.x, row = blockIdx.x * rows + i;
  products[i][j] = inputs[row] * weights[row * neurons + j];
  for (int half = rows / 2; half > 0; half /= 2) {
    __syncthreads();
    if (i < half) products[i][j] += products[i + half][j];
  }
  if (i == 0) sums[blockIdx.x * neurons + j] = products[0][j];
}

static __global__ void adjust(const float *inputs, const float *errors, float *weights, float *changes) {
  const int row = blockIdx.x * rows + threadIdx.y, at = row * neurons + threadIdx.x;
  weights[at] += changes[at] = rate * errors[threadIdx.x] * inputs[row] + momentum * changes[at];
}

static bool run(int n) {
  const Floats inputs = fractions(n, 1), errors = fractions(neurons, 2),
               changes = fractions(size_t(n) * neurons, 3);
  Floats weights = fractions(changes.size(), 4), sums(n / rows * neurons);
  const Buffer<float> deviceInputs(inputs), deviceErrors(errors), deviceWeights(weights),
      deviceChanges(changes), deviceSums(sums.size());
  onDevice([&](cudaStream_t stream) {
    const dim3 block(neurons, rows);
    forward<<<n / rows, block, 0, stream>>>(deviceInputs, deviceWeights, deviceSums);
    adjust<<<n / rows, block, 0, stream>>>(deviceInputs, deviceErrors, deviceWeights, deviceChanges);
  });
  for (size_t at = 0; at < weights.size(); ++at) {
    const size_t row = at / neurons, j = at % neurons;
    sums[row / rows * neurons + j] += inputs[row] * weights[at];
    weights[at] += rate * errors[j] * inputs[row] + momentum * changes[at];
  }
  return matches(deviceSums.read(), sums, 1e-4) && matches(deviceWeights.read(), weights, 1e-4);
}

static const Workload workload("backprop", run, 32768, rows);
