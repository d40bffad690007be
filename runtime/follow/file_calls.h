// What the hooks do around each kind of call on a file: they log it, and keep it within the run's view.
//
// Each takes the call as a function of a folder's descriptor and a path, which returns -1 if it fails. In a run that
// logs no files, they only make the call.
#pragma once

#include "runtime/follow/file_log.h"
#include "runtime/follow/stand_ins.h"
#include "runtime/follow/view.h"

namespace parapet::follow {

using Kind = abi::FileEvent::Kind;

inline bool watches(const char *path) { return logsFiles() && path && *path != '\0'; }

inline bool isMissing() { return errno == ENOENT || errno == ENOTDIR; }

inline bool writes(int flags) {
  return (flags & O_ACCMODE) != O_RDONLY || (flags & (O_CREAT | O_TRUNC)) != 0;
}

/// As makeOwn(). A copy depends on its original, whatever the run then does with it.
inline bool prepare(const Place &place, Own wanted) {
  const Path &path = place.absolute();
  const int before = errno;

  if (wanted == Own::Contents && !viewRoot().empty()) {
    if (!makeOwn(viewRoot(), path, Own::Name)) return false;
    if (isStandIn(viewRoot(), path)) logLoad(path.text());
  }

  if (!makeOwn(viewRoot(), path, wanted)) return false;
  errno = before;
  return true;
}

inline Place::Use useFor(int flags) {
  if (!writes(flags)) return Place::Use::Read;
  return (flags & (O_ACCMODE | O_APPEND | O_TRUNC)) == (O_WRONLY | O_APPEND) ? Place::Use::Append
                                                                             : Place::Use::Change;
}

/// What a stand-in must become before it is opened for writing with these flags.
inline Own ownershipFor(int flags) {
  if (flags & O_EXCL) return Own::Name;
  return flags & O_TRUNC ? Own::Empty : Own::Contents;
}

inline void logOpening(const Path &path, int flags, int file) {
  const bool isNew = (flags & O_EXCL) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  if (isNew) logFile(Kind::Made, path, file);
  if (!isNew && (flags & O_TRUNC) != 0) logFile(Kind::Rewritten, path, file);
  if ((flags & O_ACCMODE) != O_WRONLY) logFile(flags & O_PATH ? Kind::Found : Kind::Read, path, file);
  if (writes(flags)) logFile(Kind::Extended, path, file);
}

// These three are not inlined, so that a run that logs nothing does not get their large frames.

template <class Call> [[gnu::noinline]] int openWatched(int folder, const char *given, int flags, Call call) {
  const Place place(folder, given, useFor(flags));
  if (writes(flags) && !prepare(place, ownershipFor(flags))) return -1;

  // What is then done relative to the folder must stay in the view.
  if ((flags & (O_DIRECTORY | O_NOFOLLOW)) != 0 && !prepare(place, Own::Folder)) return -1;
  if ((flags & O_NOFOLLOW) != 0 && isStandIn(viewRoot(), place.absolute())) flags &= ~O_NOFOLLOW;

  const int file = call(place.folder(), place.text(), flags);
  if (file >= 0)
    logOpening(place.absolute(), flags, file);
  else if (isMissing())
    logFile(Kind::Missed, place.absolute());
  return file;
}

template <class Call>
[[gnu::noinline]] auto probeWatched(int folder, const char *given, int flags, Call call) {
  const Place place(folder, given, Place::Use::Read);

  if ((flags & AT_SYMLINK_NOFOLLOW) != 0 && isStandIn(viewRoot(), place.absolute()))
    flags &= ~AT_SYMLINK_NOFOLLOW;
  const auto result = call(place.folder(), place.text(), flags);
  logProbe(place.absolute());
  return result;
}

template <class Call>
[[gnu::noinline]] int changeWatched(int folder, const char *given, Own wanted, Call call) {
  const Place place(folder, given, Place::Use::Change);
  if (!prepare(place, wanted)) return -1;
  const int result = call(place.folder(), place.text());
  if (result != -1) logFile(Kind::Made, place.absolute());
  return result;
}

/// `call` also takes the flags, and returns a descriptor.
template <class Call> int opening(int folder, const char *path, int flags, Call call) {
  return watches(path) ? openWatched(folder, path, flags, call) : call(folder, path, flags);
}

/// For a call that asks about a file. It also takes the flags, which lose AT_SYMLINK_NOFOLLOW for a stand-in.
template <class Call> auto probing(int folder, const char *path, int flags, Call call) {
  return watches(path) ? probeWatched(folder, path, flags, call) : call(folder, path, flags);
}

/// For a call that changes a name, or a file's attributes.
template <class Call> int changing(int folder, const char *path, Own wanted, Call call) {
  return watches(path) ? changeWatched(folder, path, wanted, call) : call(folder, path);
}

} // namespace parapet::follow
