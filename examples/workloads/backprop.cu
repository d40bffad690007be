// A layer of 16 neurons: its forward sums, and its weights' step with momentum. The size is the number of inputs.
#include "workload.h"

constexpr int neurons = 16;
constexpr int rows = 16; ///< Of weights, in each block.
constexpr float learningRate = 0.25F;
constexpr float momentum = 0.5F;

/// Each block sums over its own rows of weights.
static __global__ void forward(const float *inputs, const float *weights, float *sums) {
  __shared__ float products[rows][neurons];
  const int i = threadIdx.y, j = threadIdx.x;
  const int row = blockIdx.x * rows + i;
  products[i][j] = inputs[row] * weights[row * neurons + j];

  // A tree of additions leaves each column's sum in row 0.
  for (int half = rows / 2; half > 0; half /= 2) {
    __syncthreads();
    if (i < half) products[i][j] += products[i + half][j];
  }

  if (i == 0) sums[blockIdx.x * neurons + j] = products[0][j];
}

static __global__ void adjust(const float *inputs, const float *errors, float *weights, float *changes) {
  const int row = blockIdx.x * rows + threadIdx.y;
  const int at = row * neurons + threadIdx.x;

  const float change = learningRate * errors[threadIdx.x] * inputs[row] + momentum * changes[at];
  changes[at] = change;
  weights[at] += change;
}

static bool run(int n) {
  const Floats inputs = fractions(n, 1);
  const Floats errors = fractions(neurons, 2);
  const Floats changes = fractions(size_t(n) * neurons, 3);
  Floats weights = fractions(changes.size(), 4);
  Floats sums(n / rows * neurons);

  const Buffer deviceInputs(inputs), deviceErrors(errors), deviceWeights(weights), deviceChanges(changes);
  const Buffer<float> deviceSums(sums.size());
  onDevice([&](cudaStream_t stream) {
    const dim3 block(neurons, rows);
    forward<<<n / rows, block, 0, stream>>>(deviceInputs, deviceWeights, deviceSums);
    adjust<<<n / rows, block, 0, stream>>>(deviceInputs, deviceErrors, deviceWeights, deviceChanges);
  });

  for (size_t at = 0; at < weights.size(); ++at) {
    const size_t row = at / neurons;
    const size_t neuron = at % neurons;
    sums[row / rows * neurons + neuron] += inputs[row] * weights[at];
    weights[at] += learningRate * errors[neuron] * inputs[row] + momentum * changes[at];
  }
  return matches(deviceSums.read(), sums, 1e-4) && matches(deviceWeights.read(), weights, 1e-4);
}

static const Workload workload("backprop", run, 32768, rows);
