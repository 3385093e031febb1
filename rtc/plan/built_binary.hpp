#pragma once

#include "rtc/backend/job.hpp"
#include "rtc/plan/plan.hpp"

#include <algorithm>

namespace kiln::rtc {

/// A finished binary, on its way into an image.
struct BuiltBinary {
  std::vector<const Unit*> units{}; ///< Those whose kernels it holds, in order. Only a link has several.
  Recipe recipe{};
  Output output{};
  bool cached = false;
  std::vector<std::string> signatures{};          ///< If they were read along with the output.
  std::optional<std::pair<Recipe, Output>> ptx{}; ///< What it was assembled from, if it has late bounds.
};

/// What the output has for this unit's source.
[[nodiscard]] inline const source::Fetched& fetched_for(const Unit& unit, const Output& output) {
  static const source::Fetched nothing;
  const auto found = std::ranges::find(output.fetched, unit.source().path, &source::Fetched::source);
  return found == output.fetched.end() ? nothing : *found;
}

} // namespace kiln::rtc
