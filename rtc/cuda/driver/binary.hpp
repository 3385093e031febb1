#pragma once

#include "rtc/cuda/driver/graphs.hpp"
#include "rtc/toolchain/driver.hpp"

namespace kiln::rtc::cuda {

/// A cubin or PTX as a module of its own in `context`.
[[nodiscard]] std::unique_ptr<LoadedBinary> load_binary(const Context& context, Unloader& unloader,
                                                        const DeviceInfo& device, const Binary& binary);

/// As `Driver::assemble`.
[[nodiscard]] std::string link_ptx(const Context& context, const std::vector<std::string>& inputs, std::string& log);

} // namespace kiln::rtc::cuda
