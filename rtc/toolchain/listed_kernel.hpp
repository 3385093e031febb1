#pragma once

#include <string>

namespace kiln::rtc {

/// A kernel in `Output::assembly`.
struct ListedKernel {
  std::string symbol{};
  std::string name{}; ///< Demangled: `void ns::k<4>(float*)`, or `k` if it is `extern "C"`.
  std::string file{}; ///< That defines it; empty if the compiler does not say.
};

} // namespace kiln::rtc
