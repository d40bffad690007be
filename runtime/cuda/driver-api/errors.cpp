// The names and descriptions of errors.
#include "runtime/cuda/core/errors.h"

#include <cuda.h>

using namespace parapet::cuda;

namespace {

CUresult giveText(const char **into, const char *text) {
  if (into) *into = text;
  return into && text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

} // namespace

CUresult cuGetErrorName(CUresult error, const char **name) {
  const ErrorText *text = driverErrorText(error);
  return giveText(name, text ? text->name : nullptr);
}

CUresult cuGetErrorString(CUresult error, const char **description) {
  const ErrorText *text = driverErrorText(error);
  return giveText(description, text ? text->description.c_str() : nullptr);
}
