#include "tools/bench/harness/numbers.hpp"

#include "src/json/encoding.hpp"
#include "src/support/text.hpp"

#include <kiln/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace kiln::bench {
namespace {

struct Quantity {
  double number = 0;
  std::string unit{}; ///< In lower case.
};

std::optional<Quantity> parse_quantity(std::string_view spelled) {
  const std::string text = lower_case(trim(spelled));
  Quantity quantity;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), quantity.number);
  if (error != std::errc{} || !std::isfinite(quantity.number) || quantity.number < 0) return std::nullopt;
  quantity.unit = trim(rest);
  return quantity;
}

/// 1 for k, 2 for m and so on; 0 if the unit starts with no such letter.
int prefix_power(std::string_view unit) {
  const std::size_t at = unit.empty() ? std::string_view::npos : std::string_view("kmgtp").find(unit.front());
  return at == std::string_view::npos ? 0 : static_cast<int>(at) + 1;
}

std::uint64_t scaled(double number, double base, int power, std::string_view text, std::string_view flag) {
  const double value = number * std::pow(base, power);
  if (value > 0x1p60) throw InputError(fmt::format("{} {} is too large", flag, quote(text)));
  return static_cast<std::uint64_t>(std::llround(value));
}

} // namespace

Spread spread_of(std::vector<double> samples) {
  std::ranges::sort(samples);
  return {samples.front(), (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2, samples.back()};
}

double giga_per_second(double amount, double milliseconds) {
  constexpr double nanosecond = 1e-6; // Two events can carry the same time.
  return amount / std::max(milliseconds, nanosecond) / 1e6;
}

std::uint64_t parse_bytes(std::string_view text, std::string_view flag) {
  if (const auto quantity = parse_quantity(text)) {
    const int power = prefix_power(quantity->unit);
    const std::string rest = quantity->unit.substr(power > 0 ? 1 : 0);
    if (rest.empty() || rest == "b" || (power > 0 && (rest == "i" || rest == "ib")))
      return scaled(quantity->number, rest == "b" ? 1000 : 1024, power, text, flag);
  }
  throw InputError(fmt::format("{} takes a size such as 4096, 512M or 1.5GiB, not {}", flag, quote(text)));
}

std::uint64_t parse_count(std::string_view text, std::string_view flag) {
  if (const auto quantity = parse_quantity(text)) {
    const int power = prefix_power(quantity->unit);
    if (quantity->unit.size() == (power > 0 ? 1 : 0)) return scaled(quantity->number, 1000, power, text, flag);
  }
  throw InputError(fmt::format("{} takes a count such as 5000, 5e7 or 50M, not {}", flag, quote(text)));
}

std::optional<double> parse_share(std::string_view text, std::string_view flag) {
  const auto quantity = parse_quantity(text);
  if (!quantity) return std::nullopt;
  const bool fraction = quantity->unit.empty() && text.find('.') != std::string_view::npos && quantity->number <= 1;
  if (!fraction && quantity->unit != "%") return std::nullopt;
  const double share = fraction ? quantity->number : quantity->number / 100;
  if (share <= 0 || share > 1)
    throw InputError(fmt::format("{} takes a share above 0 and up to 100%, not {}", flag, quote(text)));
  return share;
}

std::string bytes_text(std::uint64_t bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto value = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; value >= 1024; ++unit) value /= 1024;
  return fmt::format("{:.4g} {}", value, units.at(unit));
}

} // namespace kiln::bench
