#include "driver-shim/services.h"

#include "driver-shim/format.h"
#include "driver-shim/session.h"

#include <cstdio>

namespace parapet::driver {

/// As in CUDA, the result is the number of arguments used, -1 for a null format, and -2 for any other error.
int Services::print(uint64_t format, uint64_t arguments, const sim::ptx::MemoryReader &read) {
  hasPrinted_ = true;
  if (format == 0) return -1;

  const std::optional<Formatted> formatted = formatForKernel(format, arguments, read);
  if (!formatted) {
    Session::current().warn(
        {"printf-dropped", "a kernel's printf was dropped: its format or an argument points outside memory"});
    return -2;
  }

  std::fwrite(formatted->text.data(), 1, formatted->text.size(), stdout);
  return formatted->arguments;
}

} // namespace parapet::driver
