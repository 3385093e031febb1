#include "rtc/tune/search/features.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace kiln::tuning {
namespace {

float magnitude(const Axis& axis, std::uint64_t index) {
  const double rank = static_cast<double>(index) / static_cast<double>(axis.size() - 1);
  const double low = axis.number(0);
  const double shift = low > 0 ? 0 : 1 - low;
  const double logarithm = std::log((axis.number(index) + shift) / (low + shift)) /
                           std::log((axis.number(axis.size() - 1) + shift) / (low + shift));
  return static_cast<float>(std::isfinite(logarithm) ? 0.7 * rank + 0.3 * logarithm : rank);
}

/// 0 for a power of two, and nearer to 1 the larger the number's odd factor.
float misalignment(double number) {
  if (number < 1 || number >= 0x1p63 || number != std::floor(number)) return 0;
  const auto whole = static_cast<std::uint64_t>(number);
  return 1 - 1 / static_cast<float>(whole >> std::countr_zero(whole));
}

bool varies_in_alignment(const Axis& axis) {
  constexpr std::uint64_t looked_at = 64;
  for (std::uint64_t index = 1; index < std::min(axis.size(), looked_at); ++index)
    if (misalignment(axis.number(index)) != misalignment(axis.number(0))) return true;
  return false;
}

} // namespace

Features::Features(const Space& space) : space_(space) {
  for (std::size_t at = 0; at < space.axes.size(); ++at) {
    const Axis& axis = space.axes[at];
    if (axis.size() > 1) features_.push_back({at, Kind::identity});
    if (axis.size() <= 2 || !axis.ordered()) continue;
    features_.push_back({at, Kind::magnitude});
    if (varies_in_alignment(axis)) features_.push_back({at, Kind::alignment});
  }
}

std::vector<double> Features::prior_weights() const {
  const auto axes = static_cast<double>(std::ranges::count(features_, Kind::identity, &Feature::kind));
  std::vector<double> weights;
  for (const auto& [at, kind] : features_) {
    const bool alone = space_.axes[at].size() <= 2 || !space_.axes[at].ordered();
    weights.push_back((kind == Kind::magnitude ? 4 : kind == Kind::alignment || alone ? 1 : 0.5) / axes);
  }
  return weights;
}

double Features::oddness(const Point& point) const {
  constexpr double small_count = 8; // Tiles and unroll factors, of which 3 is as likely as 4.
  double sum = 0;
  for (const auto& [at, kind] : features_)
    if (kind == Kind::alignment && space_.axes[at].number(point[at]) > small_count)
      sum += misalignment(space_.axes[at].number(point[at]));
  return sum;
}

void Features::append(const Point& point, std::vector<float>& rows) const {
  constexpr std::uint64_t exact_in_a_float = 1U << 24U;
  for (const auto& [at, kind] : features_) switch (kind) {
    case Kind::identity: rows.push_back(static_cast<float>(point[at] % exact_in_a_float)); break;
    case Kind::magnitude: rows.push_back(magnitude(space_.axes[at], point[at])); break;
    case Kind::alignment: rows.push_back(misalignment(space_.axes[at].number(point[at]))); break;
    }
}

} // namespace kiln::tuning
