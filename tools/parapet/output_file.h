// A result file, which is either whole or absent.
#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace parapet::tools {

/// A plain file is replaced in one step, and keeps its mode and owner. One of this process's own streams, a pipe or a
/// device is appended to.
class OutputFile {
public:
  /// Throws ConfigurationError now if it could not be written later. An empty path wants no file.
  explicit OutputFile(std::filesystem::path path);

  bool wanted() const { return !path_.empty(); }
  void write(const std::string &text) const;
  /// For text that is too long to hold at once.
  void write(const std::function<void(FILE *)> &print) const;

private:
  int createDraft(std::string &name) const;
  [[noreturn]] void fail(int error) const;

  std::filesystem::path path_;
  std::optional<int> ownStream_;
  bool replaces_ = false;
};

struct NamedPath {
  const char *role; ///< For messages.
  std::string path; ///< May be empty.
};
/// Throws ConfigurationError if an output would replace another, or an input.
void requireApart(std::vector<NamedPath> outputs, const std::vector<NamedPath> &inputs);

} // namespace parapet::tools
