// The driver API is a second face of the runtime: a context is its device's primary context.
#pragma once

#include "runtime/cuda/api.h"

#include <cuda.h>

namespace parapet::cuda {

/// Like api(), but leaves the runtime's last error alone. The body may return a runtime call's result.
template <class Body> CUresult driverApi(Body body) {
  const cudaError_t before = thisThread().lastError;
  const cudaError_t result = api(body);
  thisThread().lastError = before;

  switch (result) {
  case cudaErrorInvalidConfiguration:
  case cudaErrorInvalidPitchValue: return CUDA_ERROR_INVALID_VALUE;
  case cudaErrorInvalidDeviceFunction: return CUDA_ERROR_INVALID_HANDLE;
  default: return CUresult(result); // The two APIs give their common errors the same numbers.
  }
}

/// Calls the runtime function that takes the same arguments.
template <auto runtimeFunction, class... Arguments> CUresult viaRuntime(Arguments... arguments) {
  return driverApi([&] { return runtimeFunction(arguments...); });
}

} // namespace parapet::cuda
