// Standing in for functions of the C library.
#pragma once

#include <dlfcn.h>

/// Begins the definition of the function that takes the place of `name`. It has another name in C++, because the C
/// library's headers declare some of these with attributes, or define them inline.
#define HOOK(Result, name, ...)                                                                              \
  extern "C" [[gnu::visibility("default")]] Result hook_##name(__VA_ARGS__) asm(#name);                      \
  Result hook_##name(__VA_ARGS__)

/// Makes `other` a second name of that hook.
#define ALSO(name, other)                                                                                    \
  extern "C" [[gnu::visibility("default"), gnu::alias(#name)]] decltype(hook_##name) hook_##other asm(#other)

/// The function that a hook hides.
#define NEXT(name)                                                                                           \
  ([] {                                                                                                      \
    static void *found = nullptr;                                                                            \
    if (!__atomic_load_n(&found, __ATOMIC_RELAXED))                                                          \
      __atomic_store_n(&found, dlsym(RTLD_NEXT, #name), __ATOMIC_RELAXED);                                   \
    return reinterpret_cast<decltype(&::name)>(__atomic_load_n(&found, __ATOMIC_RELAXED));                   \
  }())
