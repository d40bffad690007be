// Whole files, and temporary folders. It is all inline, for the tools that do not link the simulator.
#pragma once

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <memory>
#include <optional>
#include <string>

namespace parapet::sim {

/// Nothing if it cannot be read or is longer than `mostBytes`, and then errno says why.
inline std::optional<std::string> readFile(const std::filesystem::path &path,
                                           size_t mostBytes = size_t{1} << 30) {
  const std::unique_ptr<FILE, int (*)(FILE *)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) return std::nullopt;

  std::string text;
  std::array<char, 1 << 14> piece;
  while (const size_t bytes = std::fread(piece.data(), 1, piece.size(), file.get())) {
    if (bytes > mostBytes - text.size()) {
      errno = EFBIG;
      return std::nullopt;
    }
    text.append(piece.data(), bytes);
  }
  return std::ferror(file.get()) == 0 ? std::optional(std::move(text)) : std::nullopt;
}

/// Throws std::system_error.
inline void writeFile(const std::filesystem::path &path, std::string_view text) {
  if (!(std::ofstream(path, std::ios::binary) << text << std::flush))
    throw std::system_error(errno, std::generic_category(), "cannot write '" + path.string() + "'");
}

inline std::filesystem::path temporaryRoot() {
  const char *chosen = std::getenv("TMPDIR");
  return chosen && *chosen != '\0' ? chosen : "/tmp";
}

/// A new folder that only this user can enter. It goes, with its contents, when this does.
class TemporaryFolder {
public:
  /// Throws std::system_error.
  explicit TemporaryFolder(const std::filesystem::path &parent = temporaryRoot()) {
    std::string name = std::filesystem::absolute(parent) / "parapet-XXXXXX";
    if (!mkdtemp(name.data()))
      throw std::system_error(errno, std::generic_category(),
                              "cannot make a folder in '" + parent.string() + "'");
    path_ = name;
  }
  TemporaryFolder(const TemporaryFolder &) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path &path() const { return path_; }
  /// A path in it that no earlier call gave, and that ends in `name`.
  std::string newFile(const std::string &name) { return path_ / (std::to_string(files_++) + "-" + name); }

private:
  std::filesystem::path path_;
  unsigned files_ = 0;
};

} // namespace parapet::sim
