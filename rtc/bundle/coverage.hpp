#pragma once

#include "src/params/resolved.hpp"
#include "src/support/text.hpp"

namespace kiln::rtc {

/// The notice for a bundle of these settings, if `device:` sections could give a real device other values.
inline std::optional<Diagnostic> uncovered_devices(const Settings& settings) {
  const std::vector<std::string> selectors = params::device_selectors(settings);
  if (selectors.empty() || !settings.target().device_name().empty()) return std::nullopt;
  return Diagnostic{.level = Level::notice,
                    .message = "the bundle does not cover the `device:` sections (" + abridge(selectors) +
                               "); for a device that they match, use `kiln build --bundle` with --device-name"};
}

} // namespace kiln::rtc
