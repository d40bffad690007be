#include "tools/parapet/output_file.h"

#include "sim/core/error.h"

#include <cstring>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

namespace parapet::tools {
namespace {

namespace fs = std::filesystem;

/// A descriptor through which this process already writes the file, as it does for /dev/stdout. To open it again would
/// lose the offset that it shares with the program and the shell.
std::optional<int> streamFor(const struct stat &file) {
  std::error_code error;
  for (const fs::directory_entry &entry : fs::directory_iterator("/proc/self/fd", error)) {
    const int descriptor = std::stoi(entry.path().filename());
    struct stat open = {};
    if (fstat(descriptor, &open) == 0 && open.st_dev == file.st_dev && open.st_ino == file.st_ino &&
        (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY)
      return descriptor;
  }
  return std::nullopt;
}

} // namespace

OutputFile::OutputFile(fs::path path) : path_(std::move(path)) {
  if (!wanted()) return;

  struct stat status = {};
  std::error_code error;
  if (stat(path_.c_str(), &status) == 0) {
    if (S_ISDIR(status.st_mode)) fail(EISDIR);
    ownStream_ = streamFor(status);
    if (ownStream_) return;
    if (access(path_.c_str(), W_OK) != 0) fail(errno);
    if (!S_ISREG(status.st_mode)) return;
    path_ = fs::canonical(path_); // A link stands for its file.
  } else if (fs::is_symlink(path_, error)) {
    return;
  }

  // Try a draft now, so that a long run does not end at a folder that cannot be written.
  replaces_ = true;
  std::string draft;
  close(createDraft(draft));
  fs::remove(draft, error);
}

/// With the mode and the owner of the file that it will replace, before it holds anything.
int OutputFile::createDraft(std::string &name) const {
  name = path_.parent_path() / fmt::format(".parapet-{}.tmp", getpid());
  struct stat old = {};
  const bool exists = stat(path_.c_str(), &old) == 0;

  unlink(name.c_str());
  const int draft = open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : 0666);
  if (draft < 0) fail(errno);

  if (!exists) return draft;

  // Only root can give a file away. If not even its group can be kept, the new group gets no rights.
  const bool keepsGroup = fchown(draft, old.st_uid, old.st_gid) == 0 || fchown(draft, -1, old.st_gid) == 0;
  fchmod(draft, old.st_mode & (keepsGroup ? ALLPERMS : ALLPERMS & ~S_IRWXG));
  return draft;
}

void OutputFile::write(const std::string &text) const {
  write([&](FILE *file) { std::fwrite(text.data(), 1, text.size(), file); });
}

void OutputFile::write(const std::function<void(FILE *)> &print) const {
  std::string draft;
  int descriptor = -1;
  if (ownStream_)
    descriptor = dup(*ownStream_);
  else if (replaces_)
    descriptor = createDraft(draft);
  else
    descriptor = open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  FILE *file = descriptor < 0 ? nullptr : fdopen(descriptor, "w");
  if (!file) fail(errno);

  print(file);
  const bool printed = std::ferror(file) == 0;
  const bool closed = std::fclose(file) == 0;
  if (closed && printed && (!replaces_ || std::rename(draft.c_str(), path_.c_str()) == 0)) return;

  const int error = errno;
  if (replaces_) std::remove(draft.c_str());
  fail(error);
}

void OutputFile::fail(int error) const {
  throw sim::ConfigurationError(fmt::format("cannot write '{}': {}", path_.string(), std::strerror(error)));
}

void requireApart(std::vector<NamedPath> outputs, const std::vector<NamedPath> &inputs) {
  const size_t count = outputs.size();
  outputs.insert(outputs.end(), inputs.begin(), inputs.end());

  std::error_code error;
  const auto resolved = [&](const NamedPath &each) {
    return fs::weakly_canonical(fs::absolute(each.path, error), error);
  };

  for (size_t i = 0; i < count; ++i) {
    for (size_t j = i + 1; j < outputs.size(); ++j) {
      const fs::path path = resolved(outputs[i]);
      if (!path.empty() && path == resolved(outputs[j]) && !fs::is_other(path, error))
        throw sim::ConfigurationError(fmt::format("{} and {} name the same file, '{}'", outputs[i].role,
                                                  outputs[j].role, outputs[i].path));
    }
  }
}

} // namespace parapet::tools
