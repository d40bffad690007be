// What Parapet needs from the computer that it runs on.
#pragma once

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sched.h>
#include <sstream>

namespace parapet::sim {

/// The cores that this process may run on.
inline unsigned usableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

/// Nothing if it cannot be read, and then errno says why.
inline std::optional<std::string> readFile(const std::filesystem::path &path) {
  std::error_code error;
  const std::ifstream file(path, std::ios::binary);
  if (!file) return std::nullopt;
  if (std::filesystem::is_directory(path, error)) return errno = EISDIR, std::nullopt;
  return (std::ostringstream() << file.rdbuf()).str();
}

} // namespace parapet::sim
