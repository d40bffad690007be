// The calls that ask about a file or list a folder. They make a stand-in look like the file that it stands for.
#include "runtime/follow/file_calls.h"
#include "runtime/follow/hook.h"

#include <cstdlib>
#include <dirent.h>
#include <glob.h>
#include <spawn.h>
#include <sys/xattr.h>

namespace parapet::follow {
namespace {

/// For a call that takes only a path, which is that of a folder. What is then done in it must stay in the view.
template <class Call> int enteringFolder(const char *path, Call call) {
  if (!watches(path)) return call(path);
  const Place place(AT_FDCWD, path, Place::Use::Read);
  if (!prepare(place, Own::Folder)) return -1;
  logProbe(place.absolute());
  return call(place.text());
}

void logListing(int folder, const char *path) {
  if (watches(path)) logFile(Kind::Listed, Path::absolute(folder, path));
}

} // namespace

HOOK(int, fstatat, int folder, const char *path, struct stat *status, int flags) {
  return probing(folder, path, flags, [&](int at, const char *name, int chosen) {
    return NEXT(fstatat)(at, name, status, chosen);
  });
}
ALSO(fstatat, fstatat64);

HOOK(int, stat, const char *path, struct stat *status) { return hook_fstatat(AT_FDCWD, path, status, 0); }
ALSO(stat, stat64);

HOOK(int, lstat, const char *path, struct stat *status) {
  return hook_fstatat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}
ALSO(lstat, lstat64);

// Programs that were built with glibc before 2.33 call these.
HOOK(int, __xstat, int /*version*/, const char *path, struct stat *status) { return hook_stat(path, status); }
ALSO(__xstat, __xstat64);
HOOK(int, __lxstat, int /*version*/, const char *path, struct stat *status) {
  return hook_lstat(path, status);
}
ALSO(__lxstat, __lxstat64);
HOOK(int, __fxstatat, int /*version*/, int folder, const char *path, struct stat *status, int flags) {
  return hook_fstatat(folder, path, status, flags);
}
ALSO(__fxstatat, __fxstatat64);

HOOK(int, statx, int folder, const char *path, int flags, unsigned mask, struct statx *status) {
  return probing(folder, path, flags, [&](int at, const char *name, int chosen) {
    return NEXT(statx)(at, name, chosen, mask, status);
  });
}

HOOK(int, faccessat, int folder, const char *path, int mode, int flags) {
  return probing(folder, path, flags, [&](int at, const char *name, int chosen) {
    return NEXT(faccessat)(at, name, mode, chosen);
  });
}

HOOK(int, access, const char *path, int mode) {
  return probing(AT_FDCWD, path, 0, [&](int, const char *name, int) { return NEXT(access)(name, mode); });
}

HOOK(int, eaccess, const char *path, int mode) {
  return probing(AT_FDCWD, path, 0, [&](int, const char *name, int) { return NEXT(eaccess)(name, mode); });
}
ALSO(eaccess, euidaccess);

HOOK(ssize_t, readlinkat, int folder, const char *path, char *target, size_t room) {
  return probing(folder, path, AT_SYMLINK_NOFOLLOW, [&](int at, const char *name, int chosen) -> ssize_t {
    if (chosen != 0) return NEXT(readlinkat)(at, name, target, room);
    errno = EINVAL;
    return -1;
  });
}

HOOK(ssize_t, readlink, const char *path, char *target, size_t room) {
  return hook_readlinkat(AT_FDCWD, path, target, room);
}

HOOK(char *, realpath, const char *path, char *resolved) {
  return probing(AT_FDCWD, path, 0,
                 [&](int, const char *name, int) { return NEXT(realpath)(name, resolved); });
}

HOOK(ssize_t, getxattr, const char *path, const char *attribute, void *value, size_t room) {
  return probing(AT_FDCWD, path, 0,
                 [&](int, const char *name, int) { return NEXT(getxattr)(name, attribute, value, room); });
}

HOOK(ssize_t, lgetxattr, const char *path, const char *attribute, void *value, size_t room) {
  return probing(AT_FDCWD, path, 0,
                 [&](int, const char *name, int) { return NEXT(lgetxattr)(name, attribute, value, room); });
}

HOOK(int, chdir, const char *path) { return enteringFolder(path, NEXT(chdir)); }

HOOK(int, posix_spawn_file_actions_addchdir_np, posix_spawn_file_actions_t *actions, const char *path) {
  const int result = enteringFolder(
      path, [&](const char *name) { return NEXT(posix_spawn_file_actions_addchdir_np)(actions, name); });
  return result < 0 ? errno : result;
}

HOOK(DIR *, opendir, const char *path) {
  DIR *folder = nullptr;
  enteringFolder(path, [&](const char *name) {
    logListing(AT_FDCWD, name);
    folder = NEXT(opendir)(name);
    return 0;
  });
  return folder;
}

HOOK(DIR *, fdopendir, int folder) {
  logListing(folder, ".");
  return NEXT(fdopendir)(folder);
}

/// A caller that is told no type asks lstat.
HOOK(dirent *, readdir, DIR *folder) {
  dirent *entry = NEXT(readdir)(folder);
  if (entry && entry->d_type == DT_LNK && !viewRoot().empty()) entry->d_type = DT_UNKNOWN;
  return entry;
}
ALSO(readdir, readdir64);

HOOK(int, scandir, const char *path, dirent ***entries, int (*filter)(const dirent *),
     int (*compare)(const dirent **, const dirent **)) {
  return probing(AT_FDCWD, path, 0, [&](int, const char *name, int) {
    logListing(AT_FDCWD, name);
    return NEXT(scandir)(name, entries, filter, compare);
  });
}
ALSO(scandir, scandir64);

/// Left to itself, it would list folders without calling the hooks.
HOOK(int, glob, const char *pattern, int flags, int (*onError)(const char *, int), glob_t *found) {
  if (watches(pattern) && (flags & GLOB_ALTDIRFUNC) == 0) {
    flags |= GLOB_ALTDIRFUNC;
    found->gl_opendir = [](const char *path) -> void * { return hook_opendir(path); };
    found->gl_readdir = [](void *folder) { return hook_readdir(static_cast<DIR *>(folder)); };
    found->gl_closedir = [](void *folder) { closedir(static_cast<DIR *>(folder)); };
    found->gl_stat = hook_stat;
    found->gl_lstat = hook_lstat;
  }
  return NEXT(glob)(pattern, flags, onError, found);
}
ALSO(glob, glob64);

} // namespace parapet::follow
