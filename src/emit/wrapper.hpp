#pragma once

#include "src/emit/literal.hpp"
#include "src/params/launch_settings.hpp"

#include <set>

// The one emitter of <NAME/params.hpp>, for run-time compiles and for `kiln generate`.
namespace kiln::emit {

/// What one source sees: the program's constants, some kernels' structs, and the asserts over those.
struct View {
  /// `visible` holds indices into `Resolved::kernels`. An instance stands for its pattern.
  View(const Settings& of, std::vector<std::size_t> visible);

  /// Shows other kernels.
  void show(std::vector<std::size_t> visible);

  const Settings& settings;
  const params::Resolved& resolved;
  std::vector<std::size_t> kernels;
  std::vector<const params::Assert*> asserts;
  /// Those that declare its `type` constants' values: `half`, `uint16_t`.
  std::set<std::string> headers;
  /// False if the source never names it. It often follows from `threads`, so it is then as late as they are.
  bool needs_shared_bytes = true;
  /// What the source has to do without: a member such as `k.threads_y`, or the length of the array with this key.
  std::set<std::string> withheld;

  [[nodiscard]] bool hides(const params::Kernel& kernel, const params::LaunchSetting& setting) const;
  [[nodiscard]] std::string includes() const;
};

/// It expects the back end's prelude before it.
[[nodiscard]] std::string wrapper(const View& view);

/// The wrapper of all kernels in C++14, which nvcc, hipcc and host code take with no prelude.
[[nodiscard]] std::string standalone_values(const Settings& settings);
/// The header of `kiln generate`, with those.
[[nodiscard]] std::string standalone_wrapper(const Settings& settings);

/// Whether `text` is such a header, of this program.
[[nodiscard]] bool is_standalone_wrapper(std::string_view text, const Program& program);

struct Macro {
  std::string name;
  std::string value;
  friend bool operator==(const Macro&, const Macro&) = default;
};

/// What `"defines": true` defines for a kernel; its own constants hide the program's.
[[nodiscard]] std::vector<Macro> macros_of(const params::Resolved& resolved, const params::Kernel& kernel,
                                           Standard standard = Standard::cpp17);
/// Of a constant that is set.
[[nodiscard]] std::string macro_value(const params::Constant& constant, Standard standard = Standard::cpp17);
/// Goes before their definitions: nvcc expands no macro in `#pragma unroll`, but finds a constant of that name.
[[nodiscard]] std::string for_pragmas(const std::vector<Macro>& macros);
[[nodiscard]] std::string define(const std::vector<Macro>& macros);
[[nodiscard]] std::string undefine(const std::vector<Macro>& macros);

/// A declaration that can be used as the constant's macro is, outside `#if`. Empty for an array.
[[nodiscard]] std::string stand_in(const params::Constant& constant);

/// `KILN_BOUNDS_OF(256, 2)`
[[nodiscard]] std::string bounds_of(const params::Kernel& kernel, Backend backend);

/// `KILN_WARP_SIZE` and `KILN_BACKEND_...`
[[nodiscard]] std::string target_macros(const Target& target);

} // namespace kiln::emit
