// Where this Parapet's files are.
#pragma once

#include <filesystem>

namespace parapet::tools {

/// The folder with bin/, lib/ and share/: a build tree, or an installation.
inline std::filesystem::path installationRoot() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
}

inline std::filesystem::path libraryFolder() { return installationRoot() / "lib" / "parapet"; }

/// The Python that runs sweeps.
inline std::string python() {
  const char *chosen = std::getenv("PARAPET_PYTHON");
  return chosen && *chosen != '\0' ? chosen : PARAPET_PYTHON;
}

} // namespace parapet::tools
