// The entry points of programs that were built with a default stream for each thread.
#include "runtime/cuda/runtime-api/api.h"

#include <cuda.h>

namespace {

/// Has the signature of `entryPoint`, and calls it with stream 0 meaning the thread's own stream.
template <auto entryPoint> struct PerThread;
template <class Result, class... Arguments, Result (*entryPoint)(Arguments...)> struct PerThread<entryPoint> {
  static Result call(Arguments... arguments) {
    bool &perThread = parapet::cuda::thisThread().perThreadDefault;
    perThread = true;
    const Result result = entryPoint(arguments...);
    perThread = false;
    return result;
  }
};

} // namespace

// An indirect function is the one way to give a C name to an instance of a template.
#define ITEM(name, suffix)                                                                                   \
  static auto resolve_##name() asm("resolve_" #name);                                                        \
  static auto resolve_##name() { return &PerThread<name>::call; }                                            \
  extern "C" [[gnu::ifunc("resolve_" #name)]] decltype(name) name##suffix;
#include "per_thread_entry_points.inc"
ITEM(__cudaLaunchKernel, _ptsz)
