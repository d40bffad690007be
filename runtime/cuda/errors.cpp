// The last error, and the names and descriptions of errors.
#include "runtime/cuda/state.h"

#include <cctype>
#include <cuda.h>

using namespace parapet::cuda;

namespace {

struct ErrorText {
  const char *name;
  std::string description;
};
using ErrorTexts = std::map<int, ErrorText>;

/// Scripts search for these, so they are worded as programs know them.
const char *familiarDescription(int code) {
  switch (code) {
  case cudaSuccess: return "no error";
  case cudaErrorInvalidValue: return "invalid argument";
  case cudaErrorMemoryAllocation: return "out of memory";
  case cudaErrorInvalidConfiguration: return "invalid configuration argument";
  case cudaErrorInvalidPitchValue: return "invalid pitch argument";
  case cudaErrorInvalidSymbol: return "invalid device symbol";
  case cudaErrorInvalidMemcpyDirection: return "invalid copy direction for memcpy";
  case cudaErrorNoDevice: return "no CUDA-capable device is detected";
  case cudaErrorInvalidDevice: return "invalid device ordinal";
  case cudaErrorNotReady: return "device not ready";
  case cudaErrorIllegalAddress: return "an illegal memory access was encountered";
  case cudaErrorLaunchOutOfResources: return "too many resources requested for launch";
  case cudaErrorAssert: return "device-side assert triggered";
  case cudaErrorLaunchFailure: return "unspecified launch failure";
  case cudaErrorNotSupported: return "operation not supported";
  case cudaErrorUnknown: return "unknown error";
  default: return nullptr;
  }
}

/// "cudaErrorMisalignedAddress" and "CUDA_ERROR_MISALIGNED_ADDRESS" both give "misaligned address".
ErrorTexts::value_type describe(int code, const char *name) {
  if (const char *familiar = familiarDescription(code)) return {code, {name, familiar}};

  std::string words;
  for (const char *letter = name; *letter != '\0'; ++letter) {
    if (letter != name && std::isupper(*letter) && std::islower(letter[-1])) words += ' ';
    words += *letter == '_' ? ' ' : char(std::tolower(*letter));
  }

  return {code, {name, words.substr(std::string_view("cuda error ").size())}};
}

#define ITEM(name) {name, #name},
constexpr std::pair<int, const char *> runtimeErrors[] = {
#include "runtime_errors.inc"
};
constexpr std::pair<int, const char *> driverErrors[] = {
#include "driver_errors.inc"
};
#undef ITEM

/// Null for an unknown code.
template <const auto &names> const ErrorText *textOf(int code) {
  static const ErrorTexts &texts = *[] {
    auto *all = new ErrorTexts;
    for (const auto &[known, name] : names) all->insert(describe(known, name));
    return all;
  }();

  const auto found = texts.find(code);
  return found == texts.end() ? nullptr : &found->second;
}

constexpr const char *unknownCode = "unrecognized error code";

CUresult giveText(const char **into, const char *text) {
  if (into) *into = text;
  return into && text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

} // namespace

cudaError_t cudaPeekAtLastError() {
  return api(
      [] { return hasFaulted() ? deviceAt(thisThread().device).stickyError() : thisThread().lastError; });
}

cudaError_t cudaGetLastError() {
  const cudaError_t error = cudaPeekAtLastError();
  thisThread().lastError = cudaSuccess;
  return error;
}

const char *cudaGetErrorName(cudaError_t error) {
  const ErrorText *text = textOf<runtimeErrors>(error);
  return text ? text->name : unknownCode;
}

const char *cudaGetErrorString(cudaError_t error) {
  const ErrorText *text = textOf<runtimeErrors>(error);
  return text ? text->description.c_str() : unknownCode;
}

CUresult cuGetErrorName(CUresult error, const char **name) {
  const ErrorText *text = textOf<driverErrors>(error);
  return giveText(name, text ? text->name : nullptr);
}

CUresult cuGetErrorString(CUresult error, const char **description) {
  const ErrorText *text = textOf<driverErrors>(error);
  return giveText(description, text ? text->description.c_str() : nullptr);
}
