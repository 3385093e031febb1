#pragma once

#include "rtc/plan/plan.hpp"

namespace kiln::rtc {

/// One binary that the link stage makes.
struct Link {
  /// These hold kernels.
  explicit Link(std::vector<const Unit*> holding);

  std::vector<const Unit*> units;
  std::vector<const Unit*> objects; ///< Those, and then one for each other source that they link.
  bool is_possible = true;          ///< False if that would take one source twice, or two compilers or math modes.
};

/// For each linked source that has any, a variable or table that must exist only once.
using State = std::map<const source::File*, std::string>;

/// Each unit makes a binary of its own, so that they are linked side by side and a change relinks only one. But those
/// that have a source with state in common make one together.
[[nodiscard]] std::vector<Link> plan_links(const std::vector<const Unit*>& units, const State& state);

/// The sources with state among its objects.
[[nodiscard]] std::vector<std::string> stateful_sources(const Link& link, const State& state);
[[nodiscard]] Diagnostic why_impossible(const source::Tree& tree, const Link& link, const State& state);

/// `objects` are as in the link, but with what their compiles have discovered. It has no `generated` yet.
[[nodiscard]] CacheKey link_key(const std::vector<const Unit*>& objects);

} // namespace kiln::rtc
