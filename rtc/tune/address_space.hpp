#pragma once

#include <bitset>
#include <cstdint>
#include <map>

namespace kiln::tuning {

/// The addresses that a process has mapped or reserved. Those of its GPUs are among them, so most numbers are known to
/// be no pointer without a call of the driver.
class AddressSpace {
public:
  [[nodiscard]] static AddressSpace of_this_process();
  [[nodiscard]] static AddressSpace unknown() { return {}; }

  [[nodiscard]] bool is_known() const { return !ends_.empty(); }
  [[nodiscard]] bool may_hold(const void* address) const {
    const auto number = reinterpret_cast<std::uintptr_t>(address);
    return !is_known() || (regions_[region_of(number)] && holds(number));
  }

private:
  [[nodiscard]] static std::uint16_t region_of(std::uintptr_t address) {
    return static_cast<std::uint16_t>(address >> 32U);
  }
  [[nodiscard]] bool holds(std::uintptr_t address) const;

  std::bitset<1U << 16U> regions_; ///< The 4 GiB that have any, which spares most numbers the search.
  std::map<std::uintptr_t, std::uintptr_t, std::greater<>> ends_; ///< By the start of each range.
};

} // namespace kiln::tuning
