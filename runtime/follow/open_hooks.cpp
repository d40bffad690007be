// The calls that open a file.
#include "runtime/follow/file_calls.h"
#include "runtime/follow/hook.h"

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <spawn.h>

namespace parapet::follow {
namespace {

int openAt(int folder, const char *path, int flags, mode_t mode) {
  return opening(folder, path, flags,
                 [&](int at, const char *name, int chosen) { return NEXT(openat)(at, name, chosen, mode); });
}

int openWithList(int folder, const char *path, int flags, va_list rest) {
  const bool hasMode = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  return openAt(folder, path, flags, hasMode ? va_arg(rest, mode_t) : 0);
}

template <class Open> FILE *openStream(const char *path, const char *mode, Open open) {
  const std::string_view letters(mode, std::strcspn(mode, ","));
  const auto has = [&](char letter) { return letters.find(letter) != std::string_view::npos; };

  int access = O_WRONLY;
  if (has('+'))
    access = O_RDWR;
  else if (has('r'))
    access = O_RDONLY;
  const int flags = access | (has('w') ? O_TRUNC : 0) | (has('a') ? O_APPEND : 0) | (has('x') ? O_EXCL : 0);

  FILE *stream = nullptr;
  opening(AT_FDCWD, path, flags, [&](int, const char *name, int) {
    stream = open(name);
    return stream ? fileno(stream) : -1;
  });
  return stream;
}

/// `make(pattern)` fills in the end of a pattern, and the program's own must get the same.
template <class Make> int makeUnique(char *pattern, Make make) {
  return changing(AT_FDCWD, pattern, Own::Name, [&](int, const char *name) {
    const int result = make(const_cast<char *>(name));

    const char *slash = std::strrchr(pattern, '/');
    const size_t length = std::strlen(slash ? slash : pattern);
    std::memmove(std::strchr(pattern, '\0') - length, std::strchr(name, '\0') - length, length);
    if (result != -1 && logsFiles()) logFile(Kind::Made, Path::absolute(AT_FDCWD, name));
    return result;
  });
}

} // namespace

HOOK(int, open, const char *path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int file = openWithList(AT_FDCWD, path, flags, rest);
  va_end(rest);
  return file;
}
ALSO(open, open64);

HOOK(int, openat, int folder, const char *path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int file = openWithList(folder, path, flags, rest);
  va_end(rest);
  return file;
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
  return openStream(path, mode, [&](const char *name) { return NEXT(fopen)(name, mode); });
}
ALSO(fopen, fopen64);

HOOK(FILE *, freopen, const char *path, const char *mode, FILE *stream) {
  return openStream(path, mode, [&](const char *name) { return NEXT(freopen)(name, mode, stream); });
}
ALSO(freopen, freopen64);

HOOK(int, posix_spawn_file_actions_addopen, posix_spawn_file_actions_t *actions, int file, const char *path,
     int flags, mode_t mode) {
  if (!watches(path)) return NEXT(posix_spawn_file_actions_addopen)(actions, file, path, flags, mode);

  const Place place(AT_FDCWD, path, useFor(flags));
  if (!writes(flags)) logLoad(place.text());
  if (writes(flags) && !prepare(place, Own::Contents)) return errno;
  return NEXT(posix_spawn_file_actions_addopen)(actions, file, place.text(), flags, mode);
}

HOOK(int, mkostemps, char *pattern, int suffixLength, int flags) {
  return makeUnique(pattern, [&](char *name) { return NEXT(mkostemps)(name, suffixLength, flags); });
}
ALSO(mkostemps, mkostemps64);
HOOK(int, mkstemp, char *pattern) { return hook_mkostemps(pattern, 0, 0); }
ALSO(mkstemp, mkstemp64);
HOOK(int, mkostemp, char *pattern, int flags) { return hook_mkostemps(pattern, 0, flags); }
ALSO(mkostemp, mkostemp64);
HOOK(int, mkstemps, char *pattern, int suffixLength) { return hook_mkostemps(pattern, suffixLength, 0); }
ALSO(mkstemps, mkstemps64);

HOOK(char *, mkdtemp, char *pattern) {
  const int result = makeUnique(pattern, [](char *name) { return NEXT(mkdtemp)(name) ? 0 : -1; });
  return result == 0 ? pattern : nullptr;
}

} // namespace parapet::follow
