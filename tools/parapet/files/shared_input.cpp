#include "tools/parapet/files/shared_input.h"

#include "sim/core/files.h"
#include "tools/parapet/signals.h"

#include <csignal>
#include <fcntl.h>
#include <poll.h>
#include <regex>
#include <set>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace parapet::tools {
namespace {

using SpoolBuffer = std::array<char, 1 << 16>;

template <class Result> Result orThrow(Result result) {
  if (result < 0)
    throw std::system_error(errno, std::generic_category(), "cannot pass the input on to a run");
  return result;
}

void writeAll(int file, const char *bytes, size_t count) {
  for (size_t done = 0; done < count;) done += orThrow(write(file, bytes + done, count - done));
}

} // namespace

SharedInput::SharedInput(int descriptor, std::filesystem::path spool)
    : descriptor_(descriptor), spool_(std::move(spool)) {
  struct stat status = {};
  if (fstat(descriptor, &status) == 0 && isatty(descriptor) == 0) type_ = status.st_mode & S_IFMT;
  sim::writeFile(spool_, "");
}

std::vector<int> SharedInput::descriptorsFor(const std::vector<std::string> &command) {
  static const std::regex named("/(?:dev|proc/self)/fd/([0-9]{1,6})$");
  std::set<int> descriptors{STDIN_FILENO};
  for (const std::string &word : command) {
    std::smatch match;
    if (!std::regex_search(word, match, named)) continue;

    const int descriptor = std::stoi(match[1]);
    const bool isInput = (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY;
    if (isInput) descriptors.insert(descriptor);
  }
  return {descriptors.begin(), descriptors.end()};
}

int SharedInput::openForRun(std::vector<pid_t> &feeders) const {
  if (type_ == 0) return orThrow(open("/dev/null", O_RDONLY | O_CLOEXEC));

  // Opened anew, a file has a position of its own, which a duplicate would share with the other runs.
  if (type_ != S_IFIFO && type_ != S_IFSOCK) {
    const std::string path = "/proc/self/fd/" + std::to_string(descriptor_);
    const int file = orThrow(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    lseek(file, lseek(descriptor_, 0, SEEK_CUR), SEEK_SET);
    return file;
  }

  std::array<int, 2> ends{};
  orThrow(pipe2(ends.data(), O_CLOEXEC));
  const pid_t feeder = forkHelper();
  if (feeder == 0) {
    close(ends[0]);
    feed(ends[1]);
  }

  close(ends[1]);
  feeders.push_back(feeder);
  return ends[0];
}

/// It ends by SIGPIPE if the run stops reading, and with a failure only if some of the input is lost.
void SharedInput::feed(int pipe) const {
  std::signal(SIGPIPE, SIG_DFL);
  try {
    const int spool = orThrow(open(spool_.c_str(), O_RDWR | O_APPEND));
    SpoolBuffer buffer;
    for (off_t offset = 0;;) {
      const ssize_t bytes = orThrow(pread(spool, buffer.data(), buffer.size(), offset));
      if (bytes == 0 && !extendSpool(spool, offset)) std::_Exit(0);

      writeAll(pipe, buffer.data(), bytes);
      offset += bytes;
    }
  } catch (const std::system_error &error) {
    std::fprintf(stderr, "parapet: %s\n", error.what());
    std::_Exit(1);
  }
}

/// Makes the spool longer than `known`, unless another feeder has. False at the input's end.
bool SharedInput::extendSpool(int spool, off_t known) const {
  orThrow(flock(spool, LOCK_EX));
  const off_t length = orThrow(lseek(spool, 0, SEEK_END));

  bool extended = length > known;
  if (!extended) {
    pollfd readable{descriptor_, POLLIN};
    orThrow(poll(&readable, 1, -1));

    SpoolBuffer buffer;
    const ssize_t bytes = orThrow(read(descriptor_, buffer.data(), buffer.size()));
    writeAll(spool, buffer.data(), bytes);
    extended = bytes != 0;
  }

  orThrow(flock(spool, LOCK_UN));
  return extended;
}

} // namespace parapet::tools
