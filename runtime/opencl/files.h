// The files that pass between the runtime, the compiler and the cache.
#pragma once

#include "sim/core/environment.h"

#include <filesystem>
#include <string>

namespace parapet::opencl {

using sim::readFile;

/// Makes the folders on the way. Throws std::runtime_error.
void writeFile(const std::filesystem::path &path, std::string_view text);

/// A new folder that only this user can enter. It goes, with its contents, when this does.
class TemporaryFolder {
public:
  explicit TemporaryFolder(const std::filesystem::path &parent);
  TemporaryFolder(const TemporaryFolder &) = delete;
  ~TemporaryFolder();

  const std::filesystem::path &path() const { return path_; }

private:
  std::filesystem::path path_;
};

} // namespace parapet::opencl
