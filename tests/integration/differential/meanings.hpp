#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::testing {

/// A source that nvcc and hipcc accept. Its kernel `k` keeps one object in the binary for each case.
struct Cases {
  std::string source{};
  std::vector<std::string> values{}; ///< The expression that each object holds.
};

/// The same on every machine. One seed in three includes nothing, and one reads the whole standard library.
[[nodiscard]] Cases cases_for(std::uint64_t seed, bool is_amd);

/// A case's size, alignment and bytes, as a binary has them.
[[nodiscard]] std::string case_in(std::string_view binary, std::size_t index);

} // namespace kiln::testing
