#pragma once

#include "rtc/compile/leads.hpp"
#include "rtc/worker/compilers.hpp"

namespace kiln::detail {

struct Compiled {
  rtc::Reply reply{};
  const rtc::Unit* unit = nullptr;   ///< With what the compile has fetched.
  std::optional<Diagnostic> fault{}; ///< Of a source that the compiler took. If there is one, the output is not ok.
};

/// Runs the compiler as often as it takes: for files that only it can name, for each proposal that it turns down, and
/// for questions that only it can answer. With `includes_only` it is stopped once it has read the source.
/// `leads` may be null.
[[nodiscard]] Compiled compile_unit(rtc::Plan& plan, const rtc::Unit& unit, const rtc::RunJob& run, rtc::Leads* leads,
                                    bool includes_only);

} // namespace kiln::detail
