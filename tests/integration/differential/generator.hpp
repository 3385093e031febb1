#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace kiln::testing {

/// A source made of pieces that have misled a reader of C++ text. Its kernels `writer` and `reader` take a
/// `long long*` to `slots` numbers, and the reader sets the first. The writer has 32 threads, and the reader 64.
struct Sample {
  static constexpr int slots = 4;

  std::map<std::string, std::string> files{}; ///< k.cu and its headers.
  std::string members{};                      ///< Of its defaults file.
  std::string writer{};                       ///< The entries.
  std::string reader{};
  std::string macros{};     ///< All kernels' constants, as directives.
  bool differ = false;      ///< The two have different settings.
  bool could_share = false; ///< Both reach something that can be written, though neither writes it.
};

/// The same on every machine.
[[nodiscard]] Sample sample_for(std::uint64_t seed);

} // namespace kiln::testing
