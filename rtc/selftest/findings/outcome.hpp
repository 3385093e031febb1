#pragma once

#include <kiln/compile.hpp>

namespace kiln::selftest {

/// How a compile ended.
struct Outcome {
  std::optional<Image> image{};     ///< What did compile, if anything could be tried.
  std::vector<Diagnostic> errors{}; ///< Empty if all did.
};

/// Waits for it. Throws UnavailableError.
[[nodiscard]] Outcome outcome_of(const Compilation& compilation);

} // namespace kiln::selftest
