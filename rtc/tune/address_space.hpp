#pragma once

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
  [[nodiscard]] bool may_hold(const void* address) const;

private:
  std::map<std::uintptr_t, std::uintptr_t, std::greater<>> ends_; ///< By the start of each range.
};

} // namespace kiln::tuning
