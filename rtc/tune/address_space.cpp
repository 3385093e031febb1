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
  return space;
}

bool AddressSpace::may_hold(const void* address) const {
  const auto number = reinterpret_cast<std::uintptr_t>(address);
  const auto below = ends_.lower_bound(number);
  return !is_known() || (below != ends_.end() && number < below->second);
}

} // namespace kiln::tuning
