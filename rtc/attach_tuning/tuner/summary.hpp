#pragma once

#include "rtc/attach_tuning/tuner/job.hpp"

namespace kiln::rtc::attach {

/// What tuning an application has come to.
struct TuningSummary {
  struct Kernel {
    std::string name{};
    std::uint64_t launches = 0;
    double milliseconds_before = 0;
    double milliseconds_after = 0;
    std::vector<params::Variant> variants{}; ///< The new ones.
    std::vector<std::string> remarks{};      ///< Why it has none, or only bounds.
  };

  std::string program{};
  DeviceInfo gpu{};
  std::vector<Kernel> kernels{}; ///< Those that took most time first.
  std::map<std::string, Value> constants{};
  std::vector<std::string> remarks{};
  std::vector<FinishedSearch> searches{};
  // Of the whole application, in the last two runs.
  double seconds_before = 0;
  double seconds_after = 0;
  double own_seconds = 0; ///< What tuning took, beyond the application's runs.

  [[nodiscard]] bool is_improved() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string json() const;
  [[nodiscard]] std::string html() const;
};

} // namespace kiln::rtc::attach
