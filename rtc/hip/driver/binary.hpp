#pragma once

#include "rtc/toolchain/driver.hpp"
#include "rtc/hip/driver/context.hpp"

namespace kiln::rtc::hip {

[[nodiscard]] std::unique_ptr<LoadedBinary> load_binary(const Context& context, const std::string& code,
                                                        const DeviceInfo& device);

} // namespace kiln::rtc::hip
