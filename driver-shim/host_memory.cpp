#include "driver-shim/host_memory.h"

#include <fstream>
#include <string>

namespace parapet::driver {

bool isWritable(const void *start, uint64_t bytes) {
  std::ifstream maps("/proc/self/maps"); // In order, each line as "FROM-TO PERMISSIONS ...".
  if (!maps) return true;

  const auto first = reinterpret_cast<uint64_t>(start);
  uint64_t reached = first; // All from the first byte up to here is writable.
  while (reached - first < bytes) {
    uint64_t from = 0;
    uint64_t to = 0;
    char dash = 0;
    std::string rest;
    maps >> std::hex >> from >> dash >> to;
    if (!std::getline(maps, rest)) break;

    if (from <= reached && reached < to && rest.starts_with(" rw")) reached = to;
  }
  return reached - first >= bytes;
}

} // namespace parapet::driver
