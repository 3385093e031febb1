#pragma once

#include <kiln/compile.hpp>

namespace kiln::rtc {

/// The name of the one kernel in an image from `compile_extra`.
inline constexpr std::string_view extra_kernel = "probe_values";

/// Compiles a source that is not the program's, as a kernel of one warp. It may `#include <NAME/params.hpp>`,
/// and then sees every kernel's struct.
[[nodiscard]] Image compile_extra(const Compiler& compiler, const Settings& settings, const std::string& source,
                                  const std::string& entry);

} // namespace kiln::rtc
