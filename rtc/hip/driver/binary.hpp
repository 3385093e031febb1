#pragma once

#include "rtc/hip/driver/context.hpp"
#include "rtc/toolchain/driver.hpp"

namespace kiln::rtc::hip {

[[nodiscard]] std::unique_ptr<LoadedBinary> load_binary(const Context& context, const std::string& code,
                                                        const DeviceInfo& device);

} // namespace kiln::rtc::hip
