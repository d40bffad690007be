#include "runtime/follow/view.h"

#include "abi/follow.h"
#include "runtime/follow/settings.h"

namespace parapet::follow {
namespace {

/// They stay real even if the working directory holds them.
bool isExempt(std::string_view path) {
  return std::ranges::any_of(
      std::array<std::string_view, 5>{viewRoot(), settings().session.view(), "/proc", "/sys", "/dev"},
      [&](std::string_view folder) { return isWithin(path, folder); });
}

bool leadsIntoView(const Path &path) {
  const Descriptor file(path.text(), O_PATH);
  return file.isOpen() && isWithin(Path::of(file.number).view(), viewRoot());
}

bool hasFolder(const Path &path) {
  struct stat status = {};
  return getStatus(Path{firstOf(path.view(), path.view().rfind('/') + 1)}.text(), status);
}

bool getOwnStatus(const Path &path, struct stat &status) {
  return syscall(SYS_newfstatat, AT_FDCWD, path.text(), &status, AT_SYMLINK_NOFOLLOW) == 0;
}

} // namespace

std::string_view viewRoot() { return settings().privateRoot.view(); }

Place::Place(int folder, const char *given, Use use)
    : folder_(folder), given_(given), absolute_(Path::absolute(folder, given)) {
  if (viewRoot().empty()) return;

  const KeepErrno keepErrno;
  if (!isExempt(absolute_.view())) enterView(use);
  if (use == Use::Read) findNewcomer();
}

void Place::enterView(Use use) {
  const Settings &run = settings();
  const std::string_view path = absolute_.view();
  const Path &name = isWithin(path, run.directory.view()) ? run.directory : run.directoryAlias;
  if (!isWithin(path, name.view())) return;

  const Path inView{viewRoot(), abi::privateTree, run.directory.view(), restOf(path, name.view().size())};
  const bool prefersReal = use == Use::Load || (use == Use::Append && hasFolder(absolute_));
  if (prefersReal && !leadsIntoView(inView)) return;

  absolute_ = inView;
  moved_ = true;
}

/// What the view lacks and is older than the run, the run has removed.
void Place::findNewcomer() {
  const Path tree{viewRoot(), abi::privateTree};
  struct stat status = {};
  struct stat start = {};
  if (!isWithin(absolute_.view(), tree.view()) || getOwnStatus(absolute_, status)) return;

  const Path real{restOf(absolute_.view(), tree.view().size())};
  if (!getOwnStatus(real, status) || !getOwnStatus(Path{viewRoot(), abi::privateRealRoot}, start) ||
      S_ISDIR(status.st_mode) || nanosecondsOf(status.st_ctim) <= nanosecondsOf(start.st_ctim))
    return;

  absolute_ = real;
  moved_ = true;
}

} // namespace parapet::follow
