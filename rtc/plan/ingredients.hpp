#pragma once

#include "rtc/backend/job.hpp"
#include "rtc/plan/plan.hpp"

namespace kiln::rtc {

[[nodiscard]] std::vector<Ingredient> launches_in(const emit::View& view);
/// Bundles match on its digest, so the same program must give the same ingredients in every release.
/// tests/compatibility holds it to that. A new ingredient may appear only for a program that uses something new.
[[nodiscard]] Recipe recipe_of(const Unit& unit, const std::vector<Ingredient>& launches, bool assembly);
/// Of the binary that the PTX of these units gives with their late bounds.
[[nodiscard]] Recipe bounded_recipe(const Recipe& front, const std::vector<const Unit*>& units);

// How the names of some ingredients start. A path or a kernel's name follows.
inline constexpr std::string_view file_ingredient = "file ";
inline constexpr std::string_view sibling_ingredient = "sibling ";
inline constexpr std::string_view launch_ingredient = "launch ";

[[nodiscard]] std::vector<std::string> names_after(std::string_view kind, const std::vector<Ingredient>& ingredients);

/// Whether a header that the unit names, and does not have, is in the toolchain's folders.
[[nodiscard]] bool reads_toolkit(const source::BuiltinClosure& builtins, const Toolchain& toolchain);

} // namespace kiln::rtc
