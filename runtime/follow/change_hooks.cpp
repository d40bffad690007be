// The calls that make, move or remove a name, or change a file's attributes.
#include "runtime/follow/file_calls.h"
#include "runtime/follow/hook.h"

#include <cstdio>
#include <sys/time.h>
#include <utime.h>

namespace parapet::follow {

HOOK(int, unlinkat, int folder, const char *path, int flags) {
  return changing(folder, path, Own::Folder,
                  [&](int at, const char *name) { return NEXT(unlinkat)(at, name, flags); });
}

HOOK(int, unlink, const char *path) { return hook_unlinkat(AT_FDCWD, path, 0); }

HOOK(int, rmdir, const char *path) { return hook_unlinkat(AT_FDCWD, path, AT_REMOVEDIR); }

HOOK(int, remove, const char *path) {
  return changing(AT_FDCWD, path, Own::Folder, [](int, const char *name) { return NEXT(remove)(name); });
}

HOOK(int, renameat2, int fromFolder, const char *from, int toFolder, const char *to, unsigned flags) {
  return changing(fromFolder, from, Own::Contents, [&](int fromAt, const char *fromName) {
    return changing(toFolder, to, Own::Folder, [&](int toAt, const char *toName) {
      return NEXT(renameat2)(fromAt, fromName, toAt, toName, flags);
    });
  });
}

HOOK(int, renameat, int fromFolder, const char *from, int toFolder, const char *to) {
  return hook_renameat2(fromFolder, from, toFolder, to, 0);
}

HOOK(int, rename, const char *from, const char *to) {
  return hook_renameat2(AT_FDCWD, from, AT_FDCWD, to, 0);
}

HOOK(int, linkat, int fromFolder, const char *from, int toFolder, const char *to, int flags) {
  return changing(fromFolder, from, Own::Contents, [&](int fromAt, const char *fromName) {
    return changing(toFolder, to, Own::Name, [&](int toAt, const char *toName) {
      return NEXT(linkat)(fromAt, fromName, toAt, toName, flags);
    });
  });
}

HOOK(int, link, const char *from, const char *to) { return hook_linkat(AT_FDCWD, from, AT_FDCWD, to, 0); }

HOOK(int, symlinkat, const char *target, int folder, const char *path) {
  return changing(folder, path, Own::Name,
                  [&](int at, const char *name) { return NEXT(symlinkat)(target, at, name); });
}

HOOK(int, symlink, const char *target, const char *path) { return hook_symlinkat(target, AT_FDCWD, path); }

HOOK(int, mkdirat, int folder, const char *path, mode_t mode) {
  return changing(folder, path, Own::Name,
                  [&](int at, const char *name) { return NEXT(mkdirat)(at, name, mode); });
}

HOOK(int, mkdir, const char *path, mode_t mode) { return hook_mkdirat(AT_FDCWD, path, mode); }

HOOK(int, mkfifo, const char *path, mode_t mode) {
  return changing(AT_FDCWD, path, Own::Name, [&](int, const char *name) { return NEXT(mkfifo)(name, mode); });
}

HOOK(int, truncate, const char *path, off_t length) {
  return changing(AT_FDCWD, path, Own::Contents,
                  [&](int, const char *name) { return NEXT(truncate)(name, length); });
}
ALSO(truncate, truncate64);

HOOK(int, fchmodat, int folder, const char *path, mode_t mode, int flags) {
  return changing(folder, path, Own::Contents,
                  [&](int at, const char *name) { return NEXT(fchmodat)(at, name, mode, flags); });
}

HOOK(int, chmod, const char *path, mode_t mode) { return hook_fchmodat(AT_FDCWD, path, mode, 0); }

HOOK(int, utimensat, int folder, const char *path, const timespec *times, int flags) {
  return changing(folder, path, Own::Contents,
                  [&](int at, const char *name) { return NEXT(utimensat)(at, name, times, flags); });
}

HOOK(int, utimes, const char *path, const timeval *times) {
  return changing(AT_FDCWD, path, Own::Contents,
                  [&](int, const char *name) { return NEXT(utimes)(name, times); });
}

HOOK(int, utime, const char *path, const utimbuf *times) {
  return changing(AT_FDCWD, path, Own::Contents,
                  [&](int, const char *name) { return NEXT(utime)(name, times); });
}

} // namespace parapet::follow
