#pragma once

#include "rtc/attach_tuning/tuner/runs.hpp"

// Compares runs of an application by their exit codes, and by what they copy from the device.
namespace kiln::rtc::attach {

/// By how much of its size each number may differ. A copy does not say what it holds, so the user does.
struct Tolerance {
  double share = 0;
  bool is_for_doubles = false;

  /// From "1e-5", "float:1e-5" or "double:1e-12". Throws InputError.
  [[nodiscard]] static Tolerance from(std::string_view text);
  [[nodiscard]] bool allows(std::string_view expected, std::string_view found) const;
};

/// What differs, as in "copy 3 from the device"; empty if nothing does. A tolerance needs both runs' kept copies.
[[nodiscard]] std::string difference(const Observed& expected, const Observed& found, const Tolerance& tolerance = {});

[[nodiscard]] bool have_copies_in_common(const Observed& first, const Observed& second);
/// As `difference`, but only in what two runs of the same code have in common.
[[nodiscard]] std::string difference_from_both(const Observed& first, const Observed& second, const Observed& found);

} // namespace kiln::rtc::attach
