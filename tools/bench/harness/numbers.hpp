#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::bench {

struct Spread {
  double min = 0;
  double median = 0;
  double max = 0;

  /// The range as a share of the median.
  [[nodiscard]] double relative() const { return median > 0 ? (max - min) / median : 0; }
};

/// There must be at least one sample.
[[nodiscard]] Spread spread_of(std::vector<double> samples);

/// `amount` in that time, in units of 10^9 a second.
[[nodiscard]] double giga_per_second(double amount, double milliseconds);

// `flag` names the text in the InputError.
/// "4096", "512M", "1.5 GiB" (powers of 1024), "2GB" (of 1000).
[[nodiscard]] std::uint64_t parse_bytes(std::string_view text, std::string_view flag);
/// "5000", "5e7", "50M" (powers of 1000).
[[nodiscard]] std::uint64_t parse_count(std::string_view text, std::string_view flag);
/// "25%" or "0.25", above 0 and at most 1. Nothing if the text has neither form.
[[nodiscard]] std::optional<double> parse_share(std::string_view text, std::string_view flag);

/// "1.5 GiB".
[[nodiscard]] std::string bytes_text(std::uint64_t bytes);

} // namespace kiln::bench
