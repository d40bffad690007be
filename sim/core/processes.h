// What /proc says of a process or a thread.
#pragma once

#include "sim/core/files.h"

#include <sstream>

namespace parapet::sim {

struct ProcessStatus {
  std::filesystem::path folder;
  std::string name;
  pid_t id = 0, parent = 0;
  char state = 0; ///< As ps shows it.
};

/// `folder` is /proc/ID, or that of a thread. Nothing if it has gone.
inline std::optional<ProcessStatus> processStatus(const std::filesystem::path &folder) {
  const std::string text = readFile(folder / "stat").value_or(""); // "ID (NAME) STATE PARENT ..."
  const size_t nameStart = text.find('('), nameEnd = text.rfind(')');
  if (nameStart == std::string::npos || nameEnd == std::string::npos) return std::nullopt;

  ProcessStatus status{folder, text.substr(nameStart + 1, nameEnd - nameStart - 1)};
  std::istringstream(text) >> status.id;
  std::istringstream(text.substr(nameEnd + 1)) >> status.state >> status.parent;
  return status;
}

inline std::optional<ProcessStatus> processStatus(pid_t id) {
  return processStatus("/proc/" + std::to_string(id));
}

} // namespace parapet::sim
