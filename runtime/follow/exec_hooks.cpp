// Keeps every descendant in the run, whatever environment it is given, and lets a process report before _exit or exec.
#include "runtime/follow/file_log.h"
#include "runtime/follow/hook.h"
#include "runtime/follow/settings.h"
#include "runtime/follow/view.h"

#include <alloca.h>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <spawn.h>

namespace parapet::follow {
namespace {

abi::DepartureHandler departureHandler = nullptr;

void depart(abi::Departure departure) {
  if (departureHandler) departureHandler(departure);
}

/// A variable without which a process would leave the run.
struct Requirement {
  enum class Rule : uint8_t { IsSet, StartsWith, Contains };

  bool isMetBy(const char *value) const {
    if (text.empty()) return true;
    if (!value) return false;
    if (rule == Rule::IsSet) return true;

    const std::string_view present = value;
    if (rule == Rule::StartsWith) return present.starts_with(text);
    return present.find(text) != std::string_view::npos;
  }

  std::string_view name, text;
  Rule rule;
};

auto requirements() {
  using enum Requirement::Rule;
  const Settings &run = settings();
  return std::array{Requirement{abi::sessionVariable, run.session.view(), IsSet},
                    Requirement{abi::fileLogVariable, run.fileLog.view(), IsSet},
                    Requirement{abi::privateRootVariable, run.privateRoot.view(), IsSet},
                    Requirement{"OCL_ICD_VENDORS", run.openClVendor.view(), IsSet},
                    Requirement{"LD_LIBRARY_PATH", run.libraries.view(), StartsWith},
                    Requirement{"LD_PRELOAD", run.preload.view(), Contains},
                    Requirement{"LD_AUDIT", run.audit.view(), Contains},
                    Requirement{"ASAN_OPTIONS", abi::asanAllowsPreloads, Contains}};
}

/// Writes "NAME=TEXT:PRESENT".
void join(char *entry, const Requirement &requirement, std::string_view present) {
  for (const std::string_view part :
       {requirement.name, {"="}, requirement.text, {present.empty() ? "" : ":"}, present})
    entry = std::ranges::copy(part, entry).out;
  *entry = '\0';
}

/// Calls `start` with the environment, or with a copy on the stack that has what it lacks.
template <class Start> auto withinRun(char *const *environment, Start start) {
  // Another session means that this is a supervisor, and starts a run of its own.
  const char *session = valueIn(environment, abi::sessionVariable);
  if (session && session != settings().session.view()) return start(environment);

  // Copy the environment, with room for every variable that it may lack.
  size_t count = 0;
  while (environment && environment[count]) ++count;
  const auto required = requirements();
  auto **entries = static_cast<char **>(alloca((count + required.size() + 1) * sizeof(char *)));
  std::copy_n(environment, count, entries);
  entries[count] = nullptr;

  bool changed = false;
  for (const Requirement &requirement : required) {
    const char *value = valueIn(entries, requirement.name);
    if (requirement.isMetBy(value)) continue;

    const std::string_view present = value ? value : "";
    auto *entry =
        static_cast<char *>(alloca(requirement.name.size() + requirement.text.size() + present.size() + 3));
    join(entry, requirement, present);

    if (value) {
      const char *oldEntry = value - requirement.name.size() - 1;
      *std::find(entries, entries + count, oldEntry) = entry;
    } else {
      entries[count] = entry;
      ++count;
      entries[count] = nullptr;
    }
    changed = true;
  }

  return start(changed ? entries : environment);
}

/// For the calls that take no environment, and start a shell with the process's own.
template <class Start> auto withOwnEnvironmentWithinRun(Start start) {
  return withinRun(environ, [&](char *const *environment) {
    if (environment == environ) return start();

    char **const own = environ;
    environ = const_cast<char **>(environment);
    const auto result = start();
    environ = own;
    return result;
  });
}

/// False if it is missing.
bool logProgram(const char *path) {
  if (!logLoad(path)) return false;
  logFile(abi::FileEvent::Kind::Executed, Path::absolute(AT_FDCWD, path));
  return true;
}

/// Calls `start` with the program's path, or with that of the run's own version of it.
template <class Start> int withProgram(const char *path, Start start) {
  if (!logsFiles()) return start(path);
  const Place place(AT_FDCWD, path, Place::Use::Load);
  logProgram(place.text());
  return start(place.text());
}

template <class Start> int withProgramOnPath(const char *name, Start start) {
  if (!logsFiles() || std::strchr(name, '/')) return withProgram(name, start);

  const char *searched = valueIn(environ, "PATH");
  for (std::string_view rest = searched ? searched : "/bin:/usr/bin";;) {
    const size_t length = std::min(rest.size(), rest.find(':'));

    const bool found = logProgram(Path{firstOf(rest, length), length == 0 ? "" : "/", name}.text());
    if (found || length == rest.size()) return start(name);
    rest.remove_prefix(length + 1);
  }
}

// A child of vfork must not be the first to look these up.
auto nextExecve() { return NEXT(execve); }
auto nextExecvpe() { return NEXT(execvpe); }
auto nextExit() { return NEXT(_exit); }

[[gnu::constructor]] void lookUpEarly() {
  nextExecve();
  nextExecvpe();
  nextExit();
}

int execute(const char *path, char *const *arguments, char *const *environment) {
  depart(abi::Departure::Exec);
  return withProgram(path, [&](const char *program) {
    return withinRun(environment,
                     [&](char *const *whole) { return nextExecve()(program, arguments, whole); });
  });
}

int executeOnPath(const char *name, char *const *arguments, char *const *environment) {
  depart(abi::Departure::Exec);
  return withProgramOnPath(name, [&](const char *program) {
    return withinRun(environment,
                     [&](char *const *whole) { return nextExecvpe()(program, arguments, whole); });
  });
}

/// For the calls that take their arguments one by one, up to a null pointer, and perhaps an environment after that.
int executeList(decltype(execute) *start, const char *path, const char *first, va_list rest,
                bool hasEnvironment) {
  va_list counting;
  va_copy(counting, rest);
  size_t count = 1;
  for (const char *argument = first; argument; argument = va_arg(counting, const char *)) ++count;
  va_end(counting);

  auto **arguments = static_cast<char **>(alloca(count * sizeof(char *)));
  arguments[0] = const_cast<char *>(first);
  for (size_t i = 1; i < count; ++i) arguments[i] = va_arg(rest, char *);
  return start(path, arguments, hasEnvironment ? va_arg(rest, char **) : environ);
}

} // namespace

extern "C" [[gnu::visibility("default")]] void
__parapet_set_departure_handler(abi::DepartureHandler handler) {
  departureHandler = handler;
}

HOOK(void, _exit, int status) {
  depart(abi::Departure::Exit);
  nextExit()(status);
}
ALSO(_exit, _Exit);

HOOK(void, quick_exit, int status) {
  depart(abi::Departure::Exec); // Its handlers may still use the GPU.
  NEXT(quick_exit)(status);
}

/// The parent leaves by an _exit that the C library makes itself.
HOOK(int, daemon, int keepsDirectory, int keepsStreams) {
  depart(abi::Departure::Exec);
  return NEXT(daemon)(keepsDirectory, keepsStreams);
}

HOOK(int, execve, const char *path, char *const *arguments, char *const *environment) {
  return execute(path, arguments, environment);
}

HOOK(int, execv, const char *path, char *const *arguments) { return execute(path, arguments, environ); }

HOOK(int, execvpe, const char *name, char *const *arguments, char *const *environment) {
  return executeOnPath(name, arguments, environment);
}

HOOK(int, execvp, const char *name, char *const *arguments) {
  return executeOnPath(name, arguments, environ);
}

HOOK(int, execl, const char *path, const char *first, ...) {
  va_list rest;
  va_start(rest, first);
  const int result = executeList(execute, path, first, rest, false);
  va_end(rest);
  return result;
}

HOOK(int, execle, const char *path, const char *first, ...) {
  va_list rest;
  va_start(rest, first);
  const int result = executeList(execute, path, first, rest, true);
  va_end(rest);
  return result;
}

HOOK(int, execlp, const char *name, const char *first, ...) {
  va_list rest;
  va_start(rest, first);
  const int result = executeList(executeOnPath, name, first, rest, false);
  va_end(rest);
  return result;
}

HOOK(int, fexecve, int file, char *const *arguments, char *const *environment) {
  depart(abi::Departure::Exec);
  return withinRun(environment, [&](char *const *whole) { return NEXT(fexecve)(file, arguments, whole); });
}

HOOK(int, execveat, int folder, const char *path, char *const *arguments, char *const *environment,
     int flags) {
  depart(abi::Departure::Exec);
  if (logsFiles() && *path != '\0') logProgram(Path::absolute(folder, path).text());
  return withinRun(environment,
                   [&](char *const *whole) { return NEXT(execveat)(folder, path, arguments, whole, flags); });
}

HOOK(int, posix_spawn, pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,
     const posix_spawnattr_t *attributes, char *const *arguments, char *const *environment) {
  return withProgram(path, [&](const char *program) {
    return withinRun(environment, [&](char *const *whole) {
      return NEXT(posix_spawn)(child, program, actions, attributes, arguments, whole);
    });
  });
}

HOOK(int, posix_spawnp, pid_t *child, const char *name, const posix_spawn_file_actions_t *actions,
     const posix_spawnattr_t *attributes, char *const *arguments, char *const *environment) {
  return withProgramOnPath(name, [&](const char *program) {
    return withinRun(environment, [&](char *const *whole) {
      return NEXT(posix_spawnp)(child, program, actions, attributes, arguments, whole);
    });
  });
}

HOOK(int, system, const char *command) {
  return withOwnEnvironmentWithinRun([&] { return NEXT(system)(command); });
}

HOOK(FILE *, popen, const char *command, const char *mode) {
  return withOwnEnvironmentWithinRun([&] { return NEXT(popen)(command, mode); });
}

} // namespace parapet::follow
