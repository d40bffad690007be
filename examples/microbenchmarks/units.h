// The latency and the rate of each kind of arithmetic, and what loops, barriers and fences cost.
#pragma once

#include "measuring.h"

#include <cstdint>

/// Each result comes from the two before it and a constant, which keeps ptxas from merging steps. The operands come
/// from memory, one set for each thread, which keeps it from using the scalar unit.
template <class T> struct Recurrence {
  using Value = T;

  __device__ void start(const T *operands, int chain) {
    const T *own = operands + 3 * (chain * blockDim.x + threadIdx.x);
    newest = own[0];
    older = own[1];
    constant = own[2];
  }
  __device__ void push(T value) {
    older = newest;
    newest = value;
  }
  __device__ double result() const { return double(newest) + double(older); }

  T newest, older, constant;
};

// In `code`, %0 is the result, %1 and %2 are the two results before it, and %3 is the constant.
// NOLINTBEGIN(bugprone-macro-parentheses): assembly takes only bare string literals.
#define OPERATION(Name, T, kind, code)                                                                       \
  struct Name : Recurrence<T> {                                                                              \
    __device__ void advance() {                                                                              \
      Value next;                                                                                            \
      asm volatile(code : "=" kind(next) : kind(newest), kind(older), kind(constant));                       \
      push(next);                                                                                            \
    }                                                                                                        \
  }
// NOLINTEND(bugprone-macro-parentheses)

OPERATION(FloatAdd, float, "f", "add.rn.f32 %0, %1, %2;");
OPERATION(FloatFma, float, "f", "fma.rn.f32 %0, %1, %2, %3;");
OPERATION(FloatDivide, float, "f", "div.rn.f32 %0, %3, %1;");
OPERATION(FloatRoot, float, "f", "sqrt.rn.f32 %0, %1;");
OPERATION(Special, float, "f", "rsqrt.approx.ftz.f32 %0, %1;");
OPERATION(Sine, float, "f", "sin.approx.ftz.f32 %0, %1;");
OPERATION(Conversion, uint32_t, "r", "cvt.rzi.s32.f32 %0, %1;");
OPERATION(HalfPairFma, uint32_t, "r", "fma.rn.f16x2 %0, %1, %2, %3;");
OPERATION(DoubleAdd, double, "d", "add.rn.f64 %0, %1, %2;");
OPERATION(DoubleFma, double, "d", "fma.rn.f64 %0, %1, %2, %3;");
OPERATION(DoubleDivide, double, "d", "div.rn.f64 %0, %3, %1;");
OPERATION(DoubleRoot, double, "d", "sqrt.rn.f64 %0, %1;");
OPERATION(IntegerAdd, uint32_t, "r", "add.u32 %0, %1, %2;");
OPERATION(IntegerMultiply, uint32_t, "r", "mad.lo.u32 %0, %1, %2, %3;");
OPERATION(IntegerHighProduct, uint32_t, "r", "mul.hi.u32 %0, %1, %2;");
OPERATION(IntegerDivide, uint32_t, "r", "div.u32 %0, %3, %1;");
OPERATION(Shift, uint32_t, "r", "shf.l.wrap.b32 %0, %1, %2, %3;");
OPERATION(BitCount, uint32_t, "r", "popc.b32 %0, %1;");
OPERATION(LongAdd, uint64_t, "l", "add.u64 %0, %1, %2;");
OPERATION(LongMultiply, uint64_t, "l", "mul.lo.u64 %0, %1, %2;");
OPERATION(LongDivide, uint64_t, "l", "div.u64 %0, %3, %1;");
OPERATION(Shuffle, uint32_t, "r", "shfl.sync.bfly.b32 %0, %1, %3, 31, -1;");

#undef OPERATION

struct Barrier : Recurrence<float> {
  __device__ void advance() { __syncthreads(); }
};

struct Fence : Recurrence<float> {
  __device__ void advance() { __threadfence(); }
};

/// Operands for as many chains as any measurement has. Divisions and roots have slow paths for extreme values.
template <class T> std::vector<T> operandsOf(T first, T constant) {
  std::vector<T> operands;
  for (int chain = 0; chain < 4 * fullBlock; ++chain)
    operands.insert(operands.end(), {first, first, constant});
  return operands;
}

template <class Step, class T = typename Step::Value>
void measureOperation(const std::string &name, typename Step::Value first = 3,
                      typename Step::Value constant = 7) {
  const DeviceArray<T> operands(operandsOf(first, constant));
  report(name + " latency", latencyOf<Step>(operands.data()), "cycles");
  report(name + " rate", warpThreads / intervalOf<Step>(operands.data()), "threads/cycle/SM");
}

inline void measureUnits() {
  measureOperation<FloatAdd>("float");
  measureOperation<FloatFma>("float fma");
  measureOperation<FloatDivide>("float divide");
  measureOperation<FloatRoot>("float root");
  measureOperation<Special>("special function");
  measureOperation<Sine>("fast sine");
  measureOperation<Conversion>("conversion");
  measureOperation<HalfPairFma>("half2 fma");

  measureOperation<DoubleAdd>("double");
  measureOperation<DoubleFma>("double fma");
  measureOperation<DoubleDivide>("double divide");
  measureOperation<DoubleRoot>("double root");

  measureOperation<IntegerAdd>("integer");
  measureOperation<IntegerMultiply>("integer multiply");
  measureOperation<IntegerHighProduct>("integer high product");
  measureOperation<IntegerDivide>("integer divide", 1000, 1000000);
  measureOperation<Shift>("shift");
  measureOperation<BitCount>("bit count");
  measureOperation<LongAdd>("64-bit add");
  measureOperation<LongMultiply>("64-bit multiply");
  measureOperation<LongDivide>("64-bit divide", uint64_t{1} << 40, uint64_t{1} << 62);
  measureOperation<Shuffle>("shuffle");

  const DeviceArray<float> operands(operandsOf(1.0F, 1.0F));
  report("loop of one addition", cyclesPerStep<FloatAdd, 1, 1>(operands.data(), {warpThreads}), "cycles");
  for (const int threads : {warpThreads, 256, fullBlock})
    report("barrier of " + std::to_string(threads) + " threads",
           cyclesPerStep<Barrier>(operands.data(), {threads}), "cycles");
  report("fence", latencyOf<Fence>(operands.data()), "cycles");
}
