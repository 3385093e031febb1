#pragma once

#include "rtc/recompile/replica.hpp"

namespace kiln::rtc::recompile {

/// One of two compiles that are compared.
struct Side {
  Settings values;
  std::string target{};
};

/// Compiles both at once. Throws Failure.
[[nodiscard]] std::pair<Object, Object> compile_both(const Replica& replica, const Side& before, const Side& after,
                                                     Replica::Purpose purpose = Replica::Purpose::to_compare);

/// Says where the host code of two compiles differs, which it is known to do because of some of `keys`. `why` follows
/// "host code uses the compile-time value of KEY". Only the wording depends on the source's text.
[[nodiscard]] Diagnostic host_use(const Replica& replica, const Side& before, const Side& after,
                                  const std::vector<std::string>& keys, const std::string& why);

/// The call that gives host code the value in force.
[[nodiscard]] std::string value_call(const Settings& settings, const std::string& key);

} // namespace kiln::rtc::recompile
