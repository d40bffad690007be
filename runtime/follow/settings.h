// What the run's supervisor has put in the environment, as it was when this process started.
#pragma once

#include "runtime/follow/path.h"

namespace parapet::follow {

/// Each is empty if its variable was not set.
struct Settings {
  Path session, fileLog, privateRoot;
  Path directory, directoryAlias; ///< The real working directory, if the run has a view.
  Path openClVendor;
  Path libraries; ///< The folder of Parapet's libraries.
  Path preload;   ///< LD_PRELOAD, as far as this library.
  Path audit;     ///< The entry of LD_AUDIT that is Parapet's.
};

const Settings &settings();

/// The variable's value in this environment, or null. A shell has a getenv of its own, which may know nothing yet.
const char *valueIn(char *const *environment, std::string_view name);

constexpr std::string_view followLibrary = "libparapet-follow.so";
constexpr std::string_view auditLibrary = "libparapet-audit.so";

} // namespace parapet::follow
