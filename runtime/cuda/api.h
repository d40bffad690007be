// What every entry point does: take the lock, and turn failures into CUDA's error codes.
#pragma once

#include "driver-shim/lock.h"
#include "driver-shim/session.h"
#include "sim/core/error.h"

#include <cuda_runtime_api.h>

namespace parapet::cuda {

using driver::Session;

/// Thrown to end an API call with an error.
struct Failure {
  cudaError_t code;
};

inline void require(bool condition, cudaError_t otherwise = cudaErrorInvalidValue) {
  if (!condition) throw Failure{otherwise};
}

/// What a pointer argument points at. It must not be null.
template <class T> T &at(T *pointer) {
  require(pointer);
  return *pointer;
}

/// Ends the call with cudaErrorNotSupported, and names the feature to the user once. The run then cannot succeed.
[[noreturn]] void refuse(const std::string &feature);
/// The same for a call that only asks about something, which is a warning.
[[noreturn]] void refuseQuery(const std::string &feature);

struct ThreadState {
  cudaError_t lastError = cudaSuccess;
  int device = 0;
  /// During a call to a _ptsz or _ptds entry point, where stream 0 is the thread's own.
  bool perThreadDefault = false;
  cudaStreamCaptureMode captureMode = cudaStreamCaptureModeGlobal;
};
ThreadState &thisThread();

/// Runs an entry point's body. A body may also return a status that is no error, such as cudaErrorNotReady.
template <class Body> cudaError_t api(Body body) {
  const driver::Lock lock;
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return cudaSuccess;
    } else {
      return body();
    }
  } catch (const Failure &failure) {
    thisThread().lastError = failure.code;
    return failure.code;
  } catch (const sim::Unsupported &error) {
    Session::current().stopUnsupported(error.what());
  }
}

inline sim::VirtualAddress addressOf(const void *pointer) { return {reinterpret_cast<uint64_t>(pointer)}; }
inline void *pointerTo(sim::VirtualAddress address) { return reinterpret_cast<void *>(address.value); }

} // namespace parapet::cuda
