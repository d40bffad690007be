#include "runtime/opencl/files.h"

#include <fstream>

namespace parapet::opencl {

namespace fs = std::filesystem;

void writeFile(const fs::path &path, std::string_view text) {
  fs::create_directories(path.parent_path());
  if (!(std::ofstream(path, std::ios::binary) << text << std::flush))
    throw fs::filesystem_error("cannot write", path, {errno, std::generic_category()});
}

TemporaryFolder::TemporaryFolder(const fs::path &parent) {
  std::string name = fs::absolute(parent) / "parapet-opencl-XXXXXX";
  if (!mkdtemp(name.data()))
    throw fs::filesystem_error("cannot make a folder", parent, {errno, std::generic_category()});
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code error;
  fs::remove_all(path_, error);
}

} // namespace parapet::opencl
