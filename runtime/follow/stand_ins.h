// Copy-on-write for a run's own view of the file system.
//
//   ROOT/real                      a link to /
//   ROOT/tree/home/me/work/        a folder of the run's own, like each folder above it
//   ROOT/tree/home/me/work/data    a stand-in: a link to ROOT/real/home/me/work/data
//
// A stand-in is replaced just before anything would be changed through it: one for a file by a copy, and one for a
// folder by a new folder of stand-ins. So a view costs only what its run changes, and needs no privileges.
#pragma once

#include "runtime/follow/path.h"

namespace parapet::follow {

/// What a path's last part must become, if it is a stand-in. The folders that lead to it always become the run's own.
enum class Own : uint8_t {
  Name,     ///< Nothing: the name will be created or removed.
  Folder,   ///< A folder of the run's own, if it stands for a folder.
  Contents, ///< The same, or a copy if it stands for a file.
  Empty,    ///< Likewise, but the file's contents are about to be thrown away.
};

/// `path` is absolute. Does nothing if it lies outside the view. False, with errno, if something cannot be made.
bool makeOwn(std::string_view root, const Path &path, Own wanted);

bool isStandIn(std::string_view root, const Path &path);

} // namespace parapet::follow
