#pragma once

#include "rtc/build/stages.hpp"
#include "rtc/plan/application.hpp"

namespace kiln::detail {

/// An application's modules once each source has the values in force.
struct Recompiled {
  struct Module {
    rtc::BuiltModule built{};
    std::vector<std::string> keys{}; ///< Of the values that have changed it.
    std::vector<rtc::CompilerRun> runs{};
  };

  std::map<std::size_t, Module> modules{}; ///< Only those that have changed.
  std::vector<std::pair<rtc::CacheKey, rtc::Binary>> sources{};
};

/// Takes each source that has other values from a bundle or the cache, or compiles it. Throws InputError if one is
/// refused.
[[nodiscard]] Recompiled compile_changed_sources(const Settings& settings, Scheduler& scheduler, Stages& stages);

} // namespace kiln::detail
