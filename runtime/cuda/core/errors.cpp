#include "runtime/cuda/core/errors.h"

#include <cctype>
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <map>

namespace parapet::cuda {
namespace {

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

} // namespace

const ErrorText *runtimeErrorText(int code) { return textOf<runtimeErrors>(code); }
const ErrorText *driverErrorText(int code) { return textOf<driverErrors>(code); }

} // namespace parapet::cuda
