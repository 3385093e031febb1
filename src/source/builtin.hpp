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
struct BuiltinHeader {
  std::string_view group;
  std::string_view name;
  std::string_view text;
};

[[nodiscard]] std::span<const BuiltinHeader> builtin_headers();

/// The toolkit's <cuda.h> includes these, which NVRTC lacks.
inline constexpr std::array needed_by_cuda_h{"stdint.h", "stdlib.h"};

/// The built-in headers that some header names lead to.
struct BuiltinClosure {
  /// With `everything`, all that there are: a library outside the program may include any.
  BuiltinClosure(Backend backend, params::CompilerKind compiler, std::set<std::string> names, bool everything);

  std::map<std::string_view, std::string_view> headers; ///< Text by name.
  std::set<std::string> outside;                        ///< Named on the way, and not built in.
};

} // namespace kiln::source
