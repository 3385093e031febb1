#pragma once

#include "rtc/toolchain/toolchain.hpp"

namespace kiln::rtc::cuda {

/// What to ask a compiler for: the target's own machine code, or PTX for the driver to finish.
struct Architecture {
  /// `known` are the compiler's numbers, sorted. Throws UnavailableError.
  Architecture(const Codegen& codegen, const std::string& compiler, const std::vector<int>& known);

  std::string option; ///< "sm_90a", or for PTX "compute_90".
  bool ptx = false;
  std::vector<std::string> notices;

  /// "90a"
  [[nodiscard]] std::string number() const { return option.substr(option.find('_') + 1); }
};

} // namespace kiln::rtc::cuda
