// The driver API's face of the core.
#pragma once

#include "runtime/cuda/core/call.h"

#include <cuda.h>

namespace parapet::cuda {

/// Runs an entry point's body.
template <class Body> CUresult driverApi(Body body) {
  const cudaError_t status = call(Api::Driver, body).status;
  switch (status) {
  case cudaErrorInvalidConfiguration:
  case cudaErrorInvalidPitchValue: return CUDA_ERROR_INVALID_VALUE;
  case cudaErrorInvalidDeviceFunction: return CUDA_ERROR_INVALID_HANDLE;
  default: return CUresult(status);
  }
}

} // namespace parapet::cuda
