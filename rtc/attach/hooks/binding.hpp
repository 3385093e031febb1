#pragma once

// How a hook takes the place of a runtime's function, and reaches the real one. Linked into an application, it does so
// through the linker's --wrap. Preloaded, it has the function's own name. A plain function is one that has no hook.

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types.
#if KILN_PRELOAD

namespace kiln::rtc::attach {
/// In the shared runtime that the process has loaded; null if that lacks it.
[[nodiscard]] void* real_function(const char* name);
} // namespace kiln::rtc::attach

#define KILN_HOOK_LINKAGE extern "C" [[gnu::visibility("default")]]
#define KILN_HOOK_NAME(name) name
#define KILN_DECLARE_PLAIN(name)
#define KILN_DECLARE_REAL(name)
#define KILN_PLAIN(Type, name)                                                                                         \
  reinterpret_cast<Type>([] {                                                                                          \
    static void* const found = real_function(#name);                                                                   \
    return found;                                                                                                      \
  }())
#define KILN_REAL(Type, name) KILN_PLAIN(Type, name)

#else

#define KILN_HOOK_LINKAGE extern "C"
#define KILN_HOOK_NAME(name) __wrap_##name
// They are weak, since no runtime has them all.
#define KILN_DECLARE_PLAIN(name) extern "C" [[gnu::weak, gnu::visibility("default")]] void name();
#define KILN_DECLARE_REAL(name) KILN_DECLARE_PLAIN(__real_##name)
#define KILN_PLAIN(Type, name) reinterpret_cast<Type>(&name)
#define KILN_REAL(Type, name) KILN_PLAIN(Type, __real_##name)

#endif
// NOLINTEND(bugprone-macro-parentheses)
