// Fourier transforms of 512 points, each by one block in shared memory. The size is the number of points in all.
#include "workload.h"

#include <complex>

constexpr int bits = 9;
constexpr int points = 1 << bits;

/// Radix 2, in place, with a thread for each butterfly of a stage.
static __global__ void transform(float2 *signals) {
  __shared__ float2 held[points];
  float2 *signal = signals + blockIdx.x * points;

  // The samples go in bit-reversed order, so that the frequencies come out in their natural order.
  for (int i = threadIdx.x; i < points; i += points / 2) held[__brev(i) >> (32 - bits)] = signal[i];

  for (int half = 1; half < points; half *= 2) {
    __syncthreads();
    const int k = threadIdx.x % half;
    const int at = 2 * threadIdx.x - k;

    // The twiddle factor.
    float sine, cosine;
    __sincosf(-float(M_PI) * k / half, &sine, &cosine);

    const float2 even = held[at];
    const float2 odd = held[at + half];
    const float real = cosine * odd.x - sine * odd.y;
    const float imaginary = cosine * odd.y + sine * odd.x;
    held[at] = {even.x + real, even.y + imaginary};
    held[at + half] = {even.x - real, even.y - imaginary};
  }

  __syncthreads();
  for (int i = threadIdx.x; i < points; i += points / 2) signal[i] = held[i];
}

/// Checks four frequencies of each signal against the transform's definition. Real and imaginary parts alternate.
static bool spectraMatch(const Floats &spectra, const Floats &samples, int signals) {
  constexpr int probesPerSignal = 4;
  std::vector<std::complex<double>> roots(points);
  for (int i = 0; i < points; ++i) roots[i] = std::polar(1.0, -2 * M_PI * i / points);

  Floats got, expected;
  for (int probe = 0; probe < signals * probesPerSignal; ++probe) {
    const int first = probe / probesPerSignal * points;
    const int k = probe * 131 % points; // An odd stride reaches every frequency.

    std::complex<double> sum;
    for (int i = 0; i < points; ++i) {
      const std::complex<double> sample(samples[2 * (first + i)], samples[2 * (first + i) + 1]);
      sum += sample * roots[i * k % points];
    }

    got.insert(got.end(), {spectra[2 * (first + k)], spectra[2 * (first + k) + 1]});
    expected.insert(expected.end(), {float(sum.real()), float(sum.imag())});
  }
  return matches(got, expected, 1e-3);
}

static bool run(int n) {
  const int signals = n / points;
  const Floats samples = fractions(2 * size_t(n), 1);

  const Buffer deviceSignals(samples);
  onDevice([&](cudaStream_t stream) {
    float *parts = deviceSignals;
    transform<<<signals, points / 2, 0, stream>>>(reinterpret_cast<float2 *>(parts));
  });

  return spectraMatch(deviceSignals.read(), samples, signals);
}

static const Workload workload("fft", run, 262144, points);
