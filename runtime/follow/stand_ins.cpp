#include "runtime/follow/stand_ins.h"

#include "abi/follow.h"

#include <cstdio>
#include <dirent.h>
#include <sys/file.h>

namespace parapet::follow {
namespace {

/// As many as Linux follows.
constexpr unsigned mostLinks = 40;

bool leadsToRealFiles(std::string_view root, const Path &target) {
  return target.view().starts_with(Path{root, abi::privateRealRoot, "/"}.view());
}

/// The user's own links are kept as they are, so that a relative one stays within the view.
bool addEntry(const Path &folder, const Path &original, std::string_view name) {
  const Path entry{original.view(), original.view().ends_with('/') ? "" : "/", name};
  const Path link = Path::targetOf(entry.text());
  return syscall(SYS_symlinkat, link.empty() ? entry.text() : link.text(), AT_FDCWD,
                 Path{folder.view(), "/", name}.text()) == 0;
}

/// A folder that may be entered but not listed gets only the entry that is wanted next.
bool fillFolder(const Path &folder, const Path &original, std::string_view next) {
  const Descriptor listing(original.text(), O_RDONLY | O_DIRECTORY);
  if (!listing.isOpen()) return next.empty() || addEntry(folder, original, next);

  alignas(dirent64) std::array<char, 4096> buffer;
  while (true) {
    const long bytes = syscall(SYS_getdents64, listing.number, buffer.data(), buffer.size());
    if (bytes == 0) return true;
    if (bytes < 0) return false;

    for (long at = 0; at < bytes;) {
      const auto *entry = reinterpret_cast<const dirent64 *>(&buffer[at]);
      const std::string_view name = entry->d_name;
      if (name != "." && name != ".." && !addEntry(folder, original, name)) return false;
      at += entry->d_reclen;
    }
  }
}

bool copyFile(const Path &copy, const Path &original, const struct stat &status, bool withContents) {
  const Descriptor to(copy.text(), O_WRONLY | O_CREAT | O_EXCL, 0600);
  if (!to.isOpen() || syscall(SYS_fchmod, to.number, status.st_mode & ACCESSPERMS) != 0) return false;
  if (!withContents) return true;

  const Descriptor from(original.text(), O_RDONLY);
  while (true) {
    const long bytes = syscall(SYS_sendfile, to.number, from.number, nullptr, 1 << 30);
    if (bytes == 0) break;
    if (bytes < 0 && errno != EINTR) return false;
  }

  // By its time, a copy that the run leaves as it is can be told from one that it has written.
  const std::array times{status.st_atim, status.st_mtim};
  return syscall(SYS_utimensat, to.number, nullptr, times.data(), 0) == 0;
}

/// The run's other processes never see half of a replacement.
bool replace(std::string_view root, const Path &standIn, Own wanted, std::string_view next) {
  const Descriptor lock(Path{root, "/lock"}.text(), O_RDWR | O_CREAT, 0600);
  while (syscall(SYS_flock, lock.number, LOCK_EX) != 0 && errno == EINTR) continue;

  const Path original = Path::targetOf(standIn.text());
  struct stat status = {};
  if (original.empty() || !getStatus(original.text(), status)) return true;

  const Path draft{root, "/draft"};
  syscall(SYS_unlinkat, AT_FDCWD, draft.text(), 0);
  if (S_ISDIR(status.st_mode)) {
    if (syscall(SYS_mkdirat, AT_FDCWD, draft.text(), (status.st_mode & ACCESSPERMS) | S_IRWXU) != 0 ||
        !fillFolder(draft, original, next))
      return false;
    if (syscall(SYS_renameat2, AT_FDCWD, draft.text(), AT_FDCWD, standIn.text(), RENAME_EXCHANGE) == 0)
      return true;
    // NFS cannot exchange names.
    syscall(SYS_unlinkat, AT_FDCWD, standIn.text(), 0);
  } else if (!S_ISREG(status.st_mode) || wanted < Own::Contents) {
    return true;
  } else if (!copyFile(draft, original, status, wanted == Own::Contents)) {
    return false;
  }

  return syscall(SYS_renameat, AT_FDCWD, draft.text(), AT_FDCWD, standIn.text()) == 0;
}

/// The part of the path after the slash at `slash`, up to the next one.
std::string_view partAfter(std::string_view path, size_t slash) {
  const std::string_view rest = restOf(path, slash + 1);
  return firstOf(rest, rest.find('/'));
}

} // namespace

bool isStandIn(std::string_view root, const Path &path) {
  const KeepErrno keepErrno;
  return !root.empty() && leadsToRealFiles(root, Path::targetOf(path.text()));
}

bool makeOwn(std::string_view root, const Path &path, Own wanted) {
  const Path tree{root, abi::privateTree};
  if (root.empty() || !path.view().starts_with(tree.view())) return true;

  Path whole = path;
  unsigned links = 0;
  for (size_t end = tree.view().size();;) {
    const std::string_view text = whole.view();
    const bool isLast = end == text.size();
    if (isLast && wanted == Own::Name) return true;

    const Path prefix{firstOf(text, end)};
    const Path target = Path::targetOf(prefix.text());
    if (leadsToRealFiles(root, target)) {
      if (!replace(root, prefix, isLast ? wanted : Own::Folder, partAfter(text, end))) return false;
    } else if (!target.empty()) {
      // One of the user's links. Go on along it, unless it leaves the view.
      ++links;
      if (target.view().starts_with('/') || links > mostLinks) return true;

      const size_t parent = prefix.view().rfind('/');
      whole = Path{firstOf(text, parent + 1), target.view(), restOf(text, end)};
      end = parent;
      continue;
    }

    if (isLast) return true;
    end += 1 + partAfter(text, end).size();
  }
}

} // namespace parapet::follow
