// Puts a handler of Parapet's in front of each of a traced program's. See deferred_signals.h.
#include "runtime/softvn/replaced_calls.h"

using namespace parapet::runtime;

namespace {

std::array<struct sigaction, NSIG> programActions;

/// These come from the very instruction that is running, and cannot wait.
bool isSynchronous(int number) {
  constexpr std::array numbers{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT};
  return std::ranges::count(numbers, number) != 0;
}

void onSignal(int number, siginfo_t *info, void *context);

int install(int number) {
  struct sigaction action = programActions[number];
  action.sa_sigaction = onSignal;
  action.sa_flags |= SA_SIGINFO;
  return NEXT(sigaction)(number, &action, nullptr);
}

void onSignal(int number, siginfo_t *info, void *context) {
  const struct sigaction &action = programActions[number];
  ucontext_t &interrupted = *static_cast<ucontext_t *>(context);

  // A call such as ppoll lets a blocked signal in only while it lasts.
  if (cpuAccess == CpuAccess::InModel && sigismember(&interrupted.uc_sigmask, number) == 0) {
    if ((action.sa_flags & SA_RESETHAND) != 0) install(number);
    deferSignal(number, info, interrupted);
  } else if ((action.sa_flags & SA_SIGINFO) != 0) {
    action.sa_sigaction(number, info, context);
  } else {
    action.sa_handler(number);
  }
}

/// The action as the program has set it.
int readAction(int number, struct sigaction &action) {
  const int result = NEXT(sigaction)(number, nullptr, &action);
  if (result != 0 || action.sa_sigaction != onSignal) return result;

  const struct sigaction &given = programActions[number];
  action.sa_sigaction = given.sa_sigaction;
  action.sa_flags = (action.sa_flags & ~SA_SIGINFO) | (given.sa_flags & SA_SIGINFO);
  return 0;
}

/// After the C library has taken the program's action.
void stepInFront(int number) {
  struct sigaction action = {};
  if (!isTraced() || isSynchronous(number) || readAction(number, action) != 0) return;
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) return;

  programActions[number] = action;
  install(number);
}

/// The forms of signal() differ in the flags that they choose.
sighandler_t setHandler(sighandler_t (*set)(int, sighandler_t), int number, sighandler_t handler) {
  struct sigaction old = {};
  if (readAction(number, old) != 0 || set(number, handler) == SIG_ERR) return SIG_ERR;
  stepInFront(number);
  return old.sa_handler;
}

} // namespace

HOOK(int, sigaction, int number, const struct sigaction *action, struct sigaction *old) {
  struct sigaction before = {};
  if (readAction(number, before) != 0) return -1;

  if (action) {
    if (NEXT(sigaction)(number, action, nullptr) != 0) return -1;
    stepInFront(number);
  }

  if (old) *old = before;
  return 0;
}

HOOK(sighandler_t, signal, int number, sighandler_t handler) {
  return setHandler(NEXT(signal), number, handler);
}
ALSO(signal, bsd_signal);

HOOK(sighandler_t, sysv_signal, int number, sighandler_t handler) {
  return setHandler(NEXT(sysv_signal), number, handler);
}
ALSO(sysv_signal, __sysv_signal); // NOLINT(bugprone-reserved-identifier)
