// The names and descriptions of errors.
#pragma once

#include <string>

namespace parapet::cuda {

struct ErrorText {
  const char *name;
  std::string description;
};

/// Null for an unknown code.
const ErrorText *runtimeErrorText(int code);
const ErrorText *driverErrorText(int code);

} // namespace parapet::cuda
