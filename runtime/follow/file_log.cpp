#include "runtime/follow/file_log.h"

#include "runtime/follow/settings.h"
#include "sim/core/digest.h"

#include <atomic>
#include <sys/uio.h>

namespace parapet::follow {
namespace {

using Kind = abi::FileEvent::Kind;

/// A program that polls a file must not fill the log.
bool isRepeated(const abi::FileEvent &event, const Path &path) {
  static std::array<std::atomic<uint64_t>, 1024> recent;
  const uint64_t key =
      sim::digest(sim::digest(0, std::as_bytes(std::span(&event, 1))), std::as_bytes(std::span(path.view())));
  return recent[key % recent.size()].exchange(key) == key;
}

} // namespace

bool logsFiles() { return !settings().fileLog.empty(); }

void logFile(Kind kind, const Path &path, int descriptor) {
  if (!logsFiles()) return;
  const KeepErrno keepErrno;

  struct stat status = {};
  const Path resolved = descriptor < 0 ? Path() : Path::of(descriptor);
  if (descriptor >= 0) {
    syscall(SYS_fstat, descriptor, &status);
    if (kind == Kind::Read && S_ISDIR(status.st_mode)) kind = Kind::Found;
    if (!S_ISREG(status.st_mode) && kind != Kind::Found) return;
  }

  abi::FileEvent event{kind, uint16_t(path.view().size()), uint16_t(resolved.view().size())};
  if ((kind == Kind::Read || kind == Kind::Found) && S_ISREG(status.st_mode)) {
    event.size = status.st_size;
    event.modifiedNanoseconds = nanosecondsOf(status.st_mtim);
  }
  if (isRepeated(event, path)) return;

  // One write, so that the processes' events do not mix.
  const std::array parts{iovec{&event, sizeof event},
                         iovec{const_cast<char *>(path.text()), event.givenBytes},
                         iovec{const_cast<char *>(resolved.text()), event.resolvedBytes}};
  const Descriptor log(settings().fileLog.text(), O_WRONLY | O_APPEND);
  const long bytes = long(sizeof event + event.givenBytes + event.resolvedBytes);
  // A log with a gap would be taken for the whole truth.
  if (syscall(SYS_writev, log.number, parts.data(), parts.size()) != bytes)
    syscall(SYS_unlinkat, AT_FDCWD, settings().fileLog.text(), 0);
}

void logProbe(const Path &path) {
  const KeepErrno keepErrno;
  const Descriptor file(path.text(), O_PATH);
  logFile(file.isOpen() ? Kind::Found : Kind::Missed, path, file.number);
}

bool logLoad(const char *path) {
  const KeepErrno keepErrno;
  const Descriptor file(path, O_PATH);
  logFile(file.isOpen() ? Kind::Read : Kind::Missed, Path::absolute(AT_FDCWD, path), file.number);
  return file.isOpen();
}

} // namespace parapet::follow
