// In a run of `parapet compare` or of a sweep: logs the files that a process uses, keeps its changes within the run's
// own view, and makes the view's stand-ins look like the files that they stand for. In other runs it only passes on.
#include "runtime/follow/file_log.h"
#include "runtime/follow/hook.h"
#include "runtime/follow/settings.h"
#include "runtime/follow/stand_ins.h"

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dirent.h>
#include <glob.h>
#include <spawn.h>

namespace parapet::follow {
namespace {

using Kind = abi::FileEvent::Kind;

std::string_view root() { return settings().privateRoot.view(); }

bool watches(const char *path) { return logsFiles() && path && *path != '\0'; }

bool isMissing() { return errno == ENOENT || errno == ENOTDIR; }

/// A copy depends on its original, whatever the run then does with it.
bool prepare(const Path &path, Own wanted) {
  const int before = errno;
  if (wanted == Own::Contents && !root().empty()) {
    if (!makeOwn(root(), path, Own::Name)) return false;
    if (isStandIn(root(), path)) logLoad(path.text());
  }
  if (!makeOwn(root(), path, wanted)) return false;
  errno = before;
  return true;
}

bool writes(int flags) { return (flags & O_ACCMODE) != O_RDONLY || (flags & (O_CREAT | O_TRUNC)) != 0; }

/// `open(flags)` returns a descriptor, or -1.
template <class Open> [[gnu::noinline]] int openWatched(int folder, const char *given, int flags, Open open) {
  const Path path = Path::absolute(folder, given);
  if (writes(flags) && !prepare(path, flags & O_EXCL    ? Own::Name
                                      : flags & O_TRUNC ? Own::Empty
                                                        : Own::Contents))
    return -1;
  // What is then done relative to the folder must stay in the view.
  if ((flags & (O_DIRECTORY | O_NOFOLLOW)) != 0 && !prepare(path, Own::Folder)) return -1;
  if ((flags & O_NOFOLLOW) != 0 && isStandIn(root(), path)) flags &= ~O_NOFOLLOW;

  const int file = open(flags);
  if (file < 0) {
    if (isMissing()) logFile(Kind::Missed, path);
    return file;
  }
  const bool isNew = (flags & O_EXCL) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  if (isNew) logFile(Kind::Made, path, file);
  if (!isNew && (flags & O_TRUNC) != 0) logFile(Kind::Rewritten, path, file);
  if ((flags & O_ACCMODE) != O_WRONLY) logFile(flags & O_PATH ? Kind::Found : Kind::Read, path, file);
  if (writes(flags)) logFile(Kind::Made, path, file);
  return file;
}

int openAt(int folder, const char *path, int flags, mode_t mode) {
  const auto open = [&](int chosen) { return NEXT(openat)(folder, path, chosen, mode); };
  return watches(path) ? openWatched(folder, path, flags, open) : open(flags);
}

mode_t modeFrom(int flags, va_list rest) {
  return (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
}

template <class Open> FILE *openStream(const char *path, const char *mode, Open open) {
  if (!watches(path)) return open();
  const std::string_view letters(mode, std::strcspn(mode, ","));
  const auto has = [&](char letter) { return letters.find(letter) != std::string_view::npos; };
  const int flags = (has('+')   ? O_RDWR
                     : has('r') ? O_RDONLY
                                : O_WRONLY) |
                    (has('w') ? O_TRUNC : 0) | (has('x') ? O_EXCL : 0);

  FILE *stream = nullptr;
  openWatched(AT_FDCWD, path, flags, [&](int /*flags*/) {
    stream = open();
    return stream ? fileno(stream) : -1;
  });
  return stream;
}

/// For a call that asks about a file. `ask(flags)` returns 0 or -1, and takes AT_SYMLINK_NOFOLLOW from those.
template <class Ask> [[gnu::noinline]] int probeWatched(int folder, const char *given, int flags, Ask ask) {
  const Path path = Path::absolute(folder, given);
  if ((flags & AT_SYMLINK_NOFOLLOW) != 0) {
    const KeepErrno keepErrno;
    if (isStandIn(root(), path)) flags &= ~AT_SYMLINK_NOFOLLOW;
  }
  const int result = ask(flags);
  if (result == 0 || isMissing()) logFile(result == 0 ? Kind::Found : Kind::Missed, path);
  return result;
}

template <class Ask> int probe(int folder, const char *path, int flags, Ask ask) {
  return watches(path) ? probeWatched(folder, path, flags, ask) : ask(flags);
}

int statAt(int folder, const char *path, struct stat *status, int flags) {
  return probe(folder, path, flags, [&](int chosen) { return NEXT(fstatat)(folder, path, status, chosen); });
}

/// For a call that changes a name, or a file's attributes. `act()` returns -1 if it fails.
template <class Act> [[gnu::noinline]] int changeWatched(int folder, const char *path, Own wanted, Act act) {
  if (!prepare(Path::absolute(folder, path), wanted)) return -1;
  const int result = act();
  // The call may have filled in the name.
  if (result != -1) logFile(Kind::Made, Path::absolute(folder, path));
  return result;
}

template <class Act> int change(int folder, const char *path, Own wanted, Act act) {
  return watches(path) ? changeWatched(folder, path, wanted, act) : act();
}

int removeAt(int folder, const char *path, int flags) {
  return change(folder, path, Own::Folder, [&] { return NEXT(unlinkat)(folder, path, flags); });
}

int renameAt(int fromFolder, const char *from, int toFolder, const char *to, unsigned flags) {
  return change(fromFolder, from, Own::Contents, [&] {
    return change(toFolder, to, Own::Folder,
                  [&] { return NEXT(renameat2)(fromFolder, from, toFolder, to, flags); });
  });
}

int linkAt(int fromFolder, const char *from, int toFolder, const char *to, int flags) {
  if (watches(from) && !prepare(Path::absolute(fromFolder, from), Own::Contents)) return -1;
  return change(toFolder, to, Own::Name, [&] { return NEXT(linkat)(fromFolder, from, toFolder, to, flags); });
}

int makeTemporary(char *pattern, int suffixLength, int flags) {
  return change(AT_FDCWD, pattern, Own::Name, [&] { return NEXT(mkostemps)(pattern, suffixLength, flags); });
}

void logListing(int folder, const char *path) {
  if (watches(path)) logFile(Kind::Listed, Path::absolute(folder, path));
}

} // namespace

// Opening.

HOOK(int, open, const char *path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = modeFrom(flags, rest);
  va_end(rest);
  return openAt(AT_FDCWD, path, flags, mode);
}
ALSO(open, open64);

HOOK(int, openat, int folder, const char *path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = modeFrom(flags, rest);
  va_end(rest);
  return openAt(folder, path, flags, mode);
}
ALSO(openat, openat64);

// _FORTIFY_SOURCE calls these.
HOOK(int, __open_2, const char *path, int flags) { return openAt(AT_FDCWD, path, flags, 0); }
ALSO(__open_2, __open64_2);
HOOK(int, __openat_2, int folder, const char *path, int flags) { return openAt(folder, path, flags, 0); }
ALSO(__openat_2, __openat64_2);

HOOK(int, creat, const char *path, mode_t mode) {
  return openAt(AT_FDCWD, path, O_WRONLY | O_CREAT | O_TRUNC, mode);
}
ALSO(creat, creat64);

HOOK(FILE *, fopen, const char *path, const char *mode) {
  return openStream(path, mode, [&] { return NEXT(fopen)(path, mode); });
}
ALSO(fopen, fopen64);

HOOK(FILE *, freopen, const char *path, const char *mode, FILE *stream) {
  return openStream(path, mode, [&] { return NEXT(freopen)(path, mode, stream); });
}
ALSO(freopen, freopen64);

HOOK(int, posix_spawn_file_actions_addopen, posix_spawn_file_actions_t *actions, int file, const char *path,
     int flags, mode_t mode) {
  if (watches(path)) {
    if (!writes(flags)) logLoad(path);
    if (writes(flags) && !prepare(Path::absolute(AT_FDCWD, path), Own::Contents)) return errno;
  }
  return NEXT(posix_spawn_file_actions_addopen)(actions, file, path, flags, mode);
}

// Folders.

HOOK(int, chdir, const char *path) {
  if (watches(path) && !prepare(Path::absolute(AT_FDCWD, path), Own::Folder)) return -1;
  return probe(AT_FDCWD, path, 0, [&](int /*flags*/) { return NEXT(chdir)(path); });
}

HOOK(int, posix_spawn_file_actions_addchdir_np, posix_spawn_file_actions_t *actions, const char *path) {
  if (watches(path) && !prepare(Path::absolute(AT_FDCWD, path), Own::Folder)) return errno;
  return NEXT(posix_spawn_file_actions_addchdir_np)(actions, path);
}

HOOK(DIR *, opendir, const char *path) {
  if (watches(path) && !prepare(Path::absolute(AT_FDCWD, path), Own::Folder)) return nullptr;
  logListing(AT_FDCWD, path);
  return NEXT(opendir)(path);
}

HOOK(DIR *, fdopendir, int folder) {
  logListing(folder, ".");
  return NEXT(fdopendir)(folder);
}

/// A caller that is told no type asks lstat.
HOOK(dirent *, readdir, DIR *folder) {
  dirent *entry = NEXT(readdir)(folder);
  if (entry && entry->d_type == DT_LNK && !root().empty()) entry->d_type = DT_UNKNOWN;
  return entry;
}
ALSO(readdir, readdir64);

HOOK(int, scandir, const char *path, dirent ***entries, int (*filter)(const dirent *),
     int (*compare)(const dirent **, const dirent **)) {
  logListing(AT_FDCWD, path);
  return NEXT(scandir)(path, entries, filter, compare);
}
ALSO(scandir, scandir64);

/// Left to itself, it would list folders without calling the hooks.
HOOK(int, glob, const char *pattern, int flags, int (*onError)(const char *, int), glob_t *found) {
  if (watches(pattern) && (flags & GLOB_ALTDIRFUNC) == 0) {
    flags |= GLOB_ALTDIRFUNC;
    found->gl_opendir = [](const char *path) -> void * { return hook_opendir(path); };
    found->gl_readdir = [](void *folder) { return hook_readdir(static_cast<DIR *>(folder)); };
    found->gl_closedir = [](void *folder) { closedir(static_cast<DIR *>(folder)); };
    found->gl_stat = [](const char *path, struct stat *status) { return statAt(AT_FDCWD, path, status, 0); };
    found->gl_lstat = [](const char *path, struct stat *status) {
      return statAt(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
    };
  }
  return NEXT(glob)(pattern, flags, onError, found);
}
ALSO(glob, glob64);

// Asking.

HOOK(int, stat, const char *path, struct stat *status) { return statAt(AT_FDCWD, path, status, 0); }
ALSO(stat, stat64);

HOOK(int, lstat, const char *path, struct stat *status) {
  return statAt(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}
ALSO(lstat, lstat64);

HOOK(int, fstatat, int folder, const char *path, struct stat *status, int flags) {
  return statAt(folder, path, status, flags);
}
ALSO(fstatat, fstatat64);

// Programs that were built with glibc before 2.33 call these.
HOOK(int, __xstat, int /*version*/, const char *path, struct stat *status) { return hook_stat(path, status); }
ALSO(__xstat, __xstat64);
HOOK(int, __lxstat, int /*version*/, const char *path, struct stat *status) {
  return hook_lstat(path, status);
}
ALSO(__lxstat, __lxstat64);
HOOK(int, __fxstatat, int /*version*/, int folder, const char *path, struct stat *status, int flags) {
  return statAt(folder, path, status, flags);
}
ALSO(__fxstatat, __fxstatat64);

HOOK(int, statx, int folder, const char *path, int flags, unsigned mask, struct statx *status) {
  return probe(folder, path, flags,
               [&](int chosen) { return NEXT(statx)(folder, path, chosen, mask, status); });
}

HOOK(int, access, const char *path, int mode) {
  return probe(AT_FDCWD, path, 0, [&](int /*flags*/) { return NEXT(access)(path, mode); });
}

HOOK(int, eaccess, const char *path, int mode) {
  return probe(AT_FDCWD, path, 0, [&](int /*flags*/) { return NEXT(eaccess)(path, mode); });
}
ALSO(eaccess, euidaccess);

HOOK(int, faccessat, int folder, const char *path, int mode, int flags) {
  return probe(folder, path, flags, [&](int chosen) { return NEXT(faccessat)(folder, path, mode, chosen); });
}

HOOK(ssize_t, readlinkat, int folder, const char *path, char *target, size_t room) {
  if (watches(path) && isStandIn(root(), Path::absolute(folder, path))) {
    errno = EINVAL;
    return -1;
  }
  return NEXT(readlinkat)(folder, path, target, room);
}

HOOK(ssize_t, readlink, const char *path, char *target, size_t room) {
  return hook_readlinkat(AT_FDCWD, path, target, room);
}

// Changing.

HOOK(int, unlink, const char *path) { return removeAt(AT_FDCWD, path, 0); }
HOOK(int, rmdir, const char *path) { return removeAt(AT_FDCWD, path, AT_REMOVEDIR); }
HOOK(int, unlinkat, int folder, const char *path, int flags) { return removeAt(folder, path, flags); }

HOOK(int, remove, const char *path) {
  return change(AT_FDCWD, path, Own::Folder, [&] { return NEXT(remove)(path); });
}

HOOK(int, rename, const char *from, const char *to) { return renameAt(AT_FDCWD, from, AT_FDCWD, to, 0); }

HOOK(int, renameat, int fromFolder, const char *from, int toFolder, const char *to) {
  return renameAt(fromFolder, from, toFolder, to, 0);
}

HOOK(int, renameat2, int fromFolder, const char *from, int toFolder, const char *to, unsigned flags) {
  return renameAt(fromFolder, from, toFolder, to, flags);
}

HOOK(int, link, const char *from, const char *to) { return linkAt(AT_FDCWD, from, AT_FDCWD, to, 0); }

HOOK(int, linkat, int fromFolder, const char *from, int toFolder, const char *to, int flags) {
  return linkAt(fromFolder, from, toFolder, to, flags);
}

HOOK(int, symlinkat, const char *target, int folder, const char *path) {
  return change(folder, path, Own::Name, [&] { return NEXT(symlinkat)(target, folder, path); });
}

HOOK(int, symlink, const char *target, const char *path) { return hook_symlinkat(target, AT_FDCWD, path); }

HOOK(int, mkdirat, int folder, const char *path, mode_t mode) {
  return change(folder, path, Own::Name, [&] { return NEXT(mkdirat)(folder, path, mode); });
}

HOOK(int, mkdir, const char *path, mode_t mode) { return hook_mkdirat(AT_FDCWD, path, mode); }

HOOK(int, mkfifo, const char *path, mode_t mode) {
  return change(AT_FDCWD, path, Own::Name, [&] { return NEXT(mkfifo)(path, mode); });
}

HOOK(int, truncate, const char *path, off_t length) {
  return change(AT_FDCWD, path, Own::Contents, [&] { return NEXT(truncate)(path, length); });
}
ALSO(truncate, truncate64);

HOOK(int, fchmodat, int folder, const char *path, mode_t mode, int flags) {
  return change(folder, path, Own::Contents, [&] { return NEXT(fchmodat)(folder, path, mode, flags); });
}

HOOK(int, chmod, const char *path, mode_t mode) { return hook_fchmodat(AT_FDCWD, path, mode, 0); }

HOOK(int, mkstemp, char *pattern) { return makeTemporary(pattern, 0, 0); }
ALSO(mkstemp, mkstemp64);
HOOK(int, mkostemp, char *pattern, int flags) { return makeTemporary(pattern, 0, flags); }
ALSO(mkostemp, mkostemp64);
HOOK(int, mkstemps, char *pattern, int suffixLength) { return makeTemporary(pattern, suffixLength, 0); }
ALSO(mkstemps, mkstemps64);

HOOK(char *, mkdtemp, char *pattern) {
  const int result = change(AT_FDCWD, pattern, Own::Name, [&] { return NEXT(mkdtemp)(pattern) ? 0 : -1; });
  return result == 0 ? pattern : nullptr;
}

} // namespace parapet::follow
