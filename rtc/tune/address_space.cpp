#include "rtc/tune/address_space.hpp"

#include "src/support/system.hpp"
#include "src/support/text.hpp"

namespace kiln::tuning {

AddressSpace AddressSpace::of_this_process() {
  AddressSpace space;
  const std::string maps = read_file("/proc/self/maps").value_or("");
  for (const std::string_view line : split(maps, '\n')) {
    std::uintptr_t start = 0;
    const char* dash = std::from_chars(line.begin(), line.end(), start, 16).ptr;
    if (dash != line.end()) std::from_chars(dash + 1, line.end(), space.ends_[start], 16);
  }
  for (const auto& [start, end] : space.ends_)
    for (std::uintptr_t region = start >> 32U; region <= end >> 32U; ++region)
      space.regions_.set(region_of(region << 32U));
  return space;
}

bool AddressSpace::holds(std::uintptr_t address) const {
  const auto below = ends_.lower_bound(address);
  return below != ends_.end() && address < below->second;
}

} // namespace kiln::tuning
