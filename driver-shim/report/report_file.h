// Appends to a process's report without allocating, so that a signal handler may do so.
#pragma once

#include <array>
#include <cerrno>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

namespace parapet::driver {

class ReportFile {
public:
  /// It is opened anew for each report, since a program may close descriptors that it does not know.
  explicit ReportFile(const char *path)
      : file_(open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)) {}
  ReportFile(const ReportFile &) = delete;
  ~ReportFile() {
    if (file_ >= 0) close(file_);
  }

  template <class... Arguments>
  void print(fmt::format_string<Arguments...> format, Arguments &&...arguments) {
    fmt::format_to(std::back_inserter(*this), format, std::forward<Arguments>(arguments)...);
  }
  /// Writes what has gathered. False if any of the text so far has been lost.
  bool flush() {
    for (size_t done = 0; done < used_ && intact_;) {
      const ssize_t written = write(file_, &buffer_[done], used_ - done);
      if (written > 0) done += written;
      intact_ = written > 0 || errno == EINTR;
    }
    used_ = 0;
    return intact_;
  }

  // For std::back_inserter.
  using value_type = char;
  void push_back(char character) {
    if (used_ == buffer_.size()) flush();
    buffer_[used_] = character;
    ++used_;
  }

private:
  int file_;
  bool intact_ = true;
  size_t used_ = 0;
  std::array<char, 8192> buffer_;
};

} // namespace parapet::driver
