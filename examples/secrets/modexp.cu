// Raises 128-bit numbers to a secret power, by squaring and multiplying in Montgomery's form. It has two textbook leaks.
#include <cstdint>
#include <cstdio>
#include <parapet/secret.h>

constexpr int limbs = 4, threads = 32;

struct Number {
  uint32_t limb[limbs];
};

struct PrivateKey {
  Number modulus;
  Number squaredRadix;     ///< 2^256, reduced.
  uint32_t negatedInverse; ///< Of the modulus, modulo 2^32.
  PARAPET_SECRET Number exponent;
};

/// Subtracts in place, and returns the borrow.
__device__ static uint32_t subtract(Number &from, const Number &amount) {
  uint32_t borrow = 0;
  for (int i = 0; i < limbs; ++i) {
    const uint64_t difference = uint64_t{from.limb[i]} - amount.limb[i] - borrow;
    from.limb[i] = uint32_t(difference);
    borrow = difference >> 63;
  }
  return borrow;
}

/// Adds a multiple of a number to a sum that is two limbs longer.
__device__ static void addMultiple(uint32_t (&sum)[limbs + 2], const Number &number, uint32_t factor) {
  uint64_t carry = 0;
  for (int i = 0; i < limbs + 2; ++i) {
    carry += sum[i] + (i < limbs ? uint64_t{number.limb[i]} * factor : 0);
    sum[i] = uint32_t(carry);
    carry >>= 32;
  }
}

__device__ __noinline__ static void reduceOnce(Number &number, const Number &modulus) {
  subtract(number, modulus);
}

__device__ static Number multiply(const Number &one, const Number &other, const PrivateKey &key) {
  uint32_t sum[limbs + 2] = {};
  for (const uint32_t factor : other.limb) {
    addMultiple(sum, one, factor);
    addMultiple(sum, key.modulus, sum[0] * key.negatedInverse);
    for (int i = 0; i < limbs + 1; ++i) sum[i] = sum[i + 1];
    sum[limbs + 1] = 0;
  }

  Number product{{sum[0], sum[1], sum[2], sum[3]}}, trial = product;
  if (subtract(trial, key.modulus) == sum[limbs]) reduceOnce(product, key.modulus); // Leaks.
  return product;
}

__global__ void power(const PrivateKey *key, Number *numbers) {
  const Number one{{1}}, base = multiply(numbers[threadIdx.x], key->squaredRadix, *key);
  Number result = multiply(one, key->squaredRadix, *key);
  for (int bit = 32 * limbs - 1; bit >= 0; --bit) {
    result = multiply(result, result, *key);
    if (key->exponent.limb[bit / 32] >> bit % 32 & 1) result = multiply(result, base, *key); // Leaks.
  }

  result = multiply(result, one, *key);
  for (int i = 0; i < limbs; ++i) numbers[threadIdx.x].limb[i] = PARAPET_DECLASSIFY(result.limb[i]);
}

int main() {
  // The modulus is the prime 2^128 - 159. By Fermat's theorem, a number to that power is the number itself.
  PrivateKey key{.modulus = {{-159U, ~0U, ~0U, ~0U}}, .squaredRadix = {{159 * 159}}, .negatedInverse = 1};
  key.exponent = key.modulus;

  // Each step of Newton's iteration doubles the number of bits that are right.
  for (int i = 0; i < 5; ++i) key.negatedInverse *= 2 + key.modulus.limb[0] * key.negatedInverse;

  PrivateKey *deviceKey = nullptr;
  cudaMalloc(&deviceKey, sizeof key);
  cudaMemcpy(deviceKey, &key, sizeof key, cudaMemcpyHostToDevice);

  Number *numbers = nullptr;
  cudaMallocManaged(&numbers, threads * sizeof(Number));
  const auto limbOf = [](uint32_t thread, uint32_t limb) {
    return (thread * limbs + limb + 1) * 2654435761U;
  };
  for (int thread = 0; thread < threads; ++thread)
    for (int i = 0; i < limbs; ++i) numbers[thread].limb[i] = limbOf(thread, i);

  power<<<1, threads>>>(deviceKey, numbers);
  bool right = cudaDeviceSynchronize() == cudaSuccess;

  for (int thread = 0; thread < threads; ++thread)
    for (int i = 0; i < limbs; ++i) right &= numbers[thread].limb[i] == limbOf(thread, i);
  std::puts(right ? "PASS" : "FAIL");
  return right ? 0 : 1;
}
