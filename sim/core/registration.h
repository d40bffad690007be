// Options, counters and protections register themselves as their library is loaded, where nothing can be thrown.
#pragma once

#include <string>
#include <string_view>

namespace parapet::sim {

/// `kind` is "option", "counter" or "protection".
void noteRegisteredTwice(std::string_view kind, std::string_view name);

/// Throws ConfigurationError if a name has been registered twice since the last call. `library` is who did it.
void requireDistinctNames(const std::string &library);

} // namespace parapet::sim
