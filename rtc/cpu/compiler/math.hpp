#pragma once

#include "rtc/toolchain/products.hpp"

namespace kiln::rtc::cpu {

[[nodiscard]] inline std::vector<std::string> math_flags(params::Math math) {
  if (math == params::Math::strict) return {"-ffp-contract=off"};
  // Not -ffast-math: a GPU's fast mode keeps infinities, NaN and the order of sums.
  if (math == params::Math::fast) return {"-ffp-contract=fast", "-freciprocal-math", "-fno-signed-zeros"};
  return {"-ffp-contract=fast"};
}

} // namespace kiln::rtc::cpu
