// Logs each library that the dynamic loader looks for or loads. rtld-audit(7) has the interface.
#include "runtime/follow/file_log.h"

#include <cstring>
#include <link.h>

using namespace parapet::follow;

#pragma GCC visibility push(default)

unsigned la_version(unsigned /*version*/) { return 1; }

/// A library that is put earlier on the search path would change the run too.
char *la_objsearch(const char *name, uintptr_t * /*cookie*/, unsigned /*flag*/) {
  struct stat status = {};
  if (std::strchr(name, '/') && !getStatus(name, status)) logLoad(name);
  return const_cast<char *>(name);
}

unsigned la_objopen(link_map *object, Lmid_t /*space*/, uintptr_t * /*cookie*/) {
  if (*object->l_name == '\0')
    logLoad(Path::targetOf("/proc/self/exe").text());
  else if (std::strchr(object->l_name, '/'))
    logLoad(object->l_name);
  return 0;
}

#pragma GCC visibility pop
