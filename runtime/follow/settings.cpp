#include "runtime/follow/settings.h"

#include "abi/follow.h"

namespace parapet::follow {
namespace {

std::string_view variable(std::string_view name) {
  const char *value = valueIn(environ, name);
  return value ? value : "";
}

/// A list of paths up to the end of this name; empty if it is not there.
std::string_view upTo(std::string_view list, std::string_view name) {
  const size_t start = list.find(name);
  return firstOf(list, start == std::string_view::npos ? 0 : start + name.size());
}

void read(Settings &into) {
  into.session += variable(abi::sessionVariable);
  into.fileLog += variable(abi::fileLogVariable);
  into.privateRoot += variable(abi::privateRootVariable);

  if (!into.privateRoot.empty()) {
    const KeepErrno keepErrno;
    into.directory = Path::targetOf(Path{into.privateRoot.view(), abi::privateDirectory}.text());
    into.directoryAlias = Path::targetOf(Path{into.privateRoot.view(), abi::privateDirectoryAlias}.text());
  }

  into.openClVendor += variable("OCL_ICD_VENDORS");
  into.preload += upTo(variable("LD_PRELOAD"), followLibrary);
  into.audit += upTo(variable("LD_AUDIT"), auditLibrary);

  const std::string_view searched = variable("LD_LIBRARY_PATH");
  into.libraries += firstOf(searched, searched.find(':'));
}

/// Before the program can change its environment.
[[gnu::constructor]] void readEarly() { settings(); }

} // namespace

const char *valueIn(char *const *environment, std::string_view name) {
  for (; environment && *environment; ++environment) {
    const std::string_view entry = *environment;
    if (entry.starts_with(name) && entry.size() > name.size() && entry[name.size()] == '=')
      return *environment + name.size() + 1;
  }
  return nullptr;
}

const Settings &settings() {
  // Another library's constructor may call first, but there is only one thread then.
  alignas(Settings) static std::array<std::byte, sizeof(Settings)> storage;
  static Settings *known = nullptr;
  if (!known) {
    known = new (storage.data()) Settings;
    read(*known);
  }
  return *known;
}

} // namespace parapet::follow
