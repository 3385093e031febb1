#pragma once

#include "rtc/cache/cache.hpp"

#include <kiln/program.hpp>

#include <set>

namespace kiln::rtc {

/// A compiler or its linker, and what the cache knows it by.
struct Tool {
  Toolchain toolchain{};
  bool links = false;
  ToolchainIdentity identity{};
  bool reads_headers = false;       ///< Those of the toolchain, which are then in its identity.
  std::set<std::string> includes{}; ///< The names that it may look for among them.
};

/// A compiler that cannot say which of a library's headers it read has them all in its key.
[[nodiscard]] Toolchain with_libraries(Toolchain toolchain, params::CompilerKind kind, const Program& program);
[[nodiscard]] Toolchain as_linker(Toolchain toolchain);

} // namespace kiln::rtc
