#pragma once

#include "src/params/resolved.hpp"

#include <array>
#include <map>
#include <set>
#include <span>
#include <string_view>

namespace kiln::source {

/// A header that kernels find with no flag, from `rtc/headers/GROUP/NAME`. A back end looks in its own group
/// (`cuda`, `hip`, `cpu`), then in `gpu` if it is one, then in `all`, which holds <kiln/device.hpp> too. A full
/// compiler looks in `nvcc` or `hipcc`, then in `host`, which is kiln's own API, then in `all`.
/// Its `kiln/prelude.hpp` comes before every source and defines `KILN_BOUNDS_OF(threads, second_bound)`.
/// `libraries` has what NVRTC needs to get through a library that was written for nvcc.
struct BuiltinHeader {
  std::string_view group;
  std::string_view name;
  std::string_view text;
};

[[nodiscard]] std::span<const BuiltinHeader> builtin_headers();

/// Whether it is a standard header that hiprtc gets only from the host's library.
[[nodiscard]] bool needs_host_library(std::string_view name);

/// The built-in headers that some header names lead to.
struct BuiltinClosure {
  BuiltinClosure(Backend backend, params::CompilerKind compiler, std::set<std::string> names, bool has_libraries);

  /// Text by name. All that there are if a toolkit or a library may be read, which may include any.
  std::map<std::string_view, std::string_view> headers;
  std::set<std::string_view> reached; ///< Those that the names themselves lead to.
  std::set<std::string> outside;      ///< Included on the way, and not built in.
  bool has_all = false;
};

} // namespace kiln::source
