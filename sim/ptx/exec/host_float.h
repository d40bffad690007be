// Keeps the program's floating-point settings and the simulated arithmetic apart.
#pragma once

#include "sim/ptx/exec/narrow_float.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#else
#include <cfenv>
#endif

namespace parapet::sim::ptx {

/// Kernels run on the program's own threads, which may flush subnormals (as `-ffast-math` has them do), trap or
/// round as they please. While one of these lives, the thread follows plain IEEE 754 with the given rounding.
/// Afterwards its settings and exception flags are as they were.
class HostFloatScope {
public:
  HostFloatScope(const HostFloatScope &) = delete;

#if defined(__x86_64__)
  explicit HostFloatScope(Rounding rounding = Rounding::NearestEven) : saved_(_mm_getcsr()) {
    constexpr unsigned modes[] = {_MM_ROUND_NEAREST, _MM_ROUND_TOWARD_ZERO, _MM_ROUND_DOWN, _MM_ROUND_UP};
    _mm_setcsr((saved_ & _MM_EXCEPT_MASK) | _MM_MASK_MASK | modes[unsigned(rounding)]);
  }
  ~HostFloatScope() { _mm_setcsr(saved_); }

private:
  unsigned saved_;
#else
  explicit HostFloatScope(Rounding rounding = Rounding::NearestEven) {
    constexpr int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
    std::fesetround(modes[unsigned(rounding)]);
  }
  ~HostFloatScope() { std::fesetenv(&saved_); }

private:
  std::fenv_t saved_;
#endif
};

} // namespace parapet::sim::ptx
