#pragma once

#include "rtc/cuda/ir/ptx_statements.hpp"

#include <optional>

namespace kiln::rtc::cuda {

/// Nothing unless the whole word is a number in decimal or in hex.
[[nodiscard]] std::optional<std::uint64_t> literal_in(std::string_view word);
/// 32 for `.u32`; 0 for any word that is no such type.
[[nodiscard]] std::uint32_t bits_in_type(std::string_view type);
/// The lowest `bits` of it, extended to 64.
[[nodiscard]] std::uint64_t extended(std::uint64_t value, std::uint32_t bits, bool is_signed);

/// The registers whose values are known.
struct KnownIntegers {
  std::unordered_map<std::string_view, std::uint64_t> values{};

  [[nodiscard]] std::optional<std::uint64_t> value_of(const Ptx::Words& operand) const;
  /// What an instruction gives its first operand; nothing unless it is plain arithmetic on known values.
  [[nodiscard]] std::optional<std::uint64_t> result_of(const Statement& statement) const;
  /// A `div` or `rem` by a known value as multiplications and shifts; empty for any other statement. The front end does
  /// this for its own constants, and ptxas never does.
  [[nodiscard]] std::string without_division(const Statement& statement) const;
};

} // namespace kiln::rtc::cuda
