#pragma once

#include "rtc/cpu/driver/pool.hpp"

namespace kiln::rtc::cpu {

/// Maps a copy of the binary that is its own. Throws DeviceError for one that this device cannot run.
[[nodiscard]] std::unique_ptr<LoadedBinary> load_shared_object(const Binary& binary, int warp_size, Pools& pool);

} // namespace kiln::rtc::cpu
