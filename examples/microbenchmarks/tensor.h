// The latency and the rate of the matrix products that a warp computes.
#pragma once

#include "units.h"

#include <mma.h>

/// A product of 16 x 16 x 16 halves, summed in single precision.
struct WarpMatrixProduct {
  __device__ void start(const uint32_t *operands, int chain) {
    const float value = __uint_as_float(operands[3 * threadIdx.x]);
    nvcuda::wmma::fill_fragment(a, __float2half(value));
    nvcuda::wmma::fill_fragment(b, __float2half(value));
    nvcuda::wmma::fill_fragment(sum, float(chain));
  }
  __device__ void advance() { nvcuda::wmma::mma_sync(sum, a, b, sum); }
  __device__ double result() const {
    float total = 0;
    for (const float element : sum.x) total += element;
    return total;
  }

  nvcuda::wmma::fragment<nvcuda::wmma::matrix_a, 16, 16, 16, __half, nvcuda::wmma::row_major> a;
  nvcuda::wmma::fragment<nvcuda::wmma::matrix_b, 16, 16, 16, __half, nvcuda::wmma::col_major> b;
  nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float> sum;
};

/// The registers of Ampere's products of 16 x 8 x K, where K elements fill 32 bytes.
struct MatrixRegisters {
  __device__ void start(const uint32_t *operands, int chain) {
    factor = operands[3 * threadIdx.x];
    for (int i = 0; i < 4; ++i) sum[i] = operands[3 * (chain * blockDim.x + threadIdx.x) + i % 3];
  }
  __device__ double result() const { return sum[0] ^ sum[1] ^ sum[2] ^ sum[3]; }

  uint32_t factor, sum[4];
};

#if __CUDA_ARCH__ >= 800
#define MULTIPLY(form)                                                                                       \
  asm volatile("mma.sync.aligned." form " {%0, %1, %2, %3}, {%4, %4, %4, %4}, {%4, %4}, {%0, %1, %2, %3};"   \
               : "+r"(sum[0]), "+r"(sum[1]), "+r"(sum[2]), "+r"(sum[3])                                      \
               : "r"(factor))
#else
#define MULTIPLY(form) __trap()
#endif

struct HalfProduct : MatrixRegisters {
  __device__ void advance() { MULTIPLY("m16n8k16.row.col.f32.f16.f16.f32"); }
};
struct Tf32Product : MatrixRegisters {
  __device__ void advance() { MULTIPLY("m16n8k8.row.col.f32.tf32.tf32.f32"); }
};
struct ByteProduct : MatrixRegisters {
  __device__ void advance() { MULTIPLY("m16n8k32.row.col.s32.s8.s8.s32"); }
};

#undef MULTIPLY

template <class Step> void measureProduct(const std::string &name, int multiplyAdds) {
  const DeviceArray<uint32_t> operands(operandsOf<uint32_t>(0x3c003c00, 0x3c003c00));
  report(name + " latency", latencyOf<Step>(operands.data()), "cycles");
  report(name + " rate", multiplyAdds / intervalOf<Step>(operands.data()), "multiply-adds/cycle/SM");
}

inline void measureTensorUnits() {
  measureProduct<WarpMatrixProduct>("wmma f16", 16 * 16 * 16);

  cudaFuncAttributes built{};
  require(cudaFuncGetAttributes(&built, repeatStep<HalfProduct, 1, 64, uint32_t *>));
  if (built.ptxVersion < 80) return;
  measureProduct<HalfProduct>("mma f16", 16 * 8 * 16);
  measureProduct<Tf32Product>("mma tf32", 16 * 8 * 8);
  measureProduct<ByteProduct>("mma s8", 16 * 8 * 32);
}
