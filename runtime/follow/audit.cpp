// Logs each library that the dynamic loader looks for or loads. rtld-audit(7) has the interface.
#include "runtime/follow/file_log.h"
#include "runtime/follow/view.h"

#include <cstring>
#include <link.h>

using namespace parapet::follow;

#pragma GCC visibility push(default)

unsigned la_version(unsigned /*version*/) { return 1; }

/// A library that is put earlier on the search path would change the run too. One that the run has built is in its view.
char *la_objsearch(const char *name, uintptr_t * /*cookie*/, unsigned /*flag*/) {
  if (!std::strchr(name, '/')) return const_cast<char *>(name);

  // The loader is done with one path before it asks for the next.
  static std::array<char, PATH_MAX> chosen;
  const Place place(AT_FDCWD, name, Place::Use::Load);
  struct stat status = {};
  if (!getStatus(place.text(), status)) logLoad(place.text());

  if (place.text() == name) return const_cast<char *>(name);
  std::copy_n(place.text(), place.absolute().view().size() + 1, chosen.data());
  return chosen.data();
}

unsigned la_objopen(link_map *object, Lmid_t /*space*/, uintptr_t * /*cookie*/) {
  if (*object->l_name == '\0')
    logLoad(Path::targetOf("/proc/self/exe").text());
  else if (std::strchr(object->l_name, '/'))
    logLoad(object->l_name);
  return 0;
}

#pragma GCC visibility pop
