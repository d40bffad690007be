// Paths, and the system calls on them, for code that stands in for the C library's own functions.
//
// That code may run in a signal handler or a child of vfork, so it never allocates. It calls the kernel directly, or
// it would call itself.
#pragma once

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <climits>
#include <fcntl.h>
#include <string_view>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace parapet::follow {

// These stand in for substr(), which needs the C++ library to throw from.

inline std::string_view firstOf(std::string_view text, size_t count) {
  text.remove_suffix(text.size() - std::min(count, text.size()));
  return text;
}

inline std::string_view restOf(std::string_view text, size_t start) {
  text.remove_prefix(std::min(start, text.size()));
  return text;
}

/// Text that does not fit is cut off.
class Path {
public:
  Path() { text_[0] = '\0'; }
  Path(std::initializer_list<std::string_view> parts) : Path() {
    for (const std::string_view part : parts) *this += part;
  }

  Path &operator+=(std::string_view more) {
    const size_t count = std::min(more.size(), text_.size() - 1 - size_);
    std::copy_n(more.begin(), count, &text_[size_]);
    shorten(size_ + count);
    return *this;
  }
  void shorten(size_t size) {
    size_ = size;
    text_[size_] = '\0';
  }

  const char *text() const { return text_.data(); }
  std::string_view view() const { return {text_.data(), size_}; }
  bool empty() const { return size_ == 0; }

  /// Empty if it is no link.
  static Path targetOf(const char *link) {
    Path target;
    target.shorten(std::max(0L, syscall(SYS_readlinkat, AT_FDCWD, link, target.text_.data(), PATH_MAX - 1)));
    return target;
  }

  /// Of the file that a descriptor has open, or of the working directory for AT_FDCWD.
  static Path of(int descriptor) {
    if (descriptor == AT_FDCWD) return targetOf("/proc/self/cwd");
    std::array<char, 16> digits{};
    const char *end = std::to_chars(digits.begin(), digits.end(), descriptor).ptr;
    return targetOf(Path{"/proc/self/fd/", {digits.data(), end}}.text());
  }

  /// `path` as the calls that end in "at" understand it.
  static Path absolute(int folder, const char *path) {
    return *path == '/' ? Path{path} : Path{of(folder).view(), "/", path};
  }

private:
  std::array<char, PATH_MAX> text_;
  size_t size_ = 0;
};

class Descriptor {
public:
  Descriptor(const char *path, int flags, mode_t mode = 0)
      : number(int(syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, mode))) {}
  Descriptor(const Descriptor &) = delete;
  ~Descriptor() {
    if (isOpen()) syscall(SYS_close, number);
  }

  bool isOpen() const { return number >= 0; }

  const int number;
};

inline bool isWithin(std::string_view path, std::string_view folder) {
  return !folder.empty() && path.starts_with(folder) &&
         (path.size() == folder.size() || path[folder.size()] == '/' || folder == "/");
}

inline int64_t nanosecondsOf(timespec time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; }

/// Follows links. False if there is no such file.
inline bool getStatus(const char *path, struct stat &status) {
  return syscall(SYS_newfstatat, AT_FDCWD, path, &status, 0) == 0;
}

/// Leaves errno as it found it.
class KeepErrno {
public:
  KeepErrno() = default;
  KeepErrno(const KeepErrno &) = delete;
  ~KeepErrno() { errno = saved_; }

private:
  int saved_ = errno;
};

} // namespace parapet::follow
