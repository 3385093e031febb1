#pragma once

#include "rtc/application/application.hpp"
#include "rtc/attach/reply.hpp"
#include "rtc/build/scheduler.hpp"

#include <kiln/runtime.hpp>

namespace kiln::rtc::attach {

/// As `GpuValues::capability`.
[[nodiscard]] int capability_of(const Target& target);

/// The modules that the settings touch, with code for each kind of GPU. `settings` has one for each of `gpus`.
[[nodiscard]] std::vector<Replacement> replacements_for(const application::Files& files,
                                                        const std::vector<Settings>& settings,
                                                        const std::vector<DeviceInfo>& gpus,
                                                        detail::Scheduler& scheduler);

} // namespace kiln::rtc::attach
