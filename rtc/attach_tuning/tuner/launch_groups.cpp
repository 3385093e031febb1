#include "rtc/attach_tuning/tuner/launch_groups.hpp"

#include "src/support/lists.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

namespace kiln::rtc::attach {
namespace {

using Launches = std::vector<const Sample*>;

// A value that has more than a few forms is a counter or a time, and not a problem's size.
constexpr std::size_t most_forms = 8;
constexpr std::size_t most_groups = 16;

/// The next run has other addresses.
bool is_like_an_address(const params::BakedScalar& scalar) {
  return scalar.bytes == sizeof(void*) && !scalar.is_float && scalar.bits >> 32U != 0 && scalar.bits >> 48U == 0;
}

bool can_be_baked(const params::BakedScalar& scalar) {
  if (!scalar.is_float) return !is_like_an_address(scalar);
  return scalar.bytes == sizeof(double) ? std::isfinite(std::bit_cast<double>(scalar.bits))
                                        : std::isfinite(std::bit_cast<float>(static_cast<std::uint32_t>(scalar.bits)));
}

std::optional<std::uint64_t> bakeable_bits(const Sample& launch, const params::Scalar& scalar) {
  const std::optional<std::uint64_t> bits = bits_at(launch, scalar);
  return bits && can_be_baked({scalar, *bits}) ? bits : std::nullopt;
}

template <class Key> std::vector<Launches> parts_of(const Launches& launches, const Key& key_of) {
  std::map<decltype(key_of(*launches.front())), Launches> by_key;
  for (const Sample* launch : launches) by_key[key_of(*launch)].push_back(launch);
  std::vector<Launches> parts;
  parts.reserve(by_key.size());
  for (auto& [key, part] : by_key) parts.push_back(std::move(part));
  return parts;
}

/// Divides each group whose launches have few values of this key, and at least `repeats` for each in the mean.
template <class Key> void divide(std::vector<Launches>& groups, std::size_t repeats, const Key& key_of) {
  for (std::size_t at = 0, count = groups.size(); at < count; ++at) {
    std::vector<Launches> parts = parts_of(groups[at], key_of);
    if (parts.size() > most_forms || groups[at].size() < repeats * parts.size() ||
        groups.size() + parts.size() - 1 > most_groups)
      continue;
    groups[at] = std::move(parts.front());
    std::move(parts.begin() + 1, parts.end(), std::back_inserter(groups));
  }
}

double time_of(const Launches& launches) {
  double sum = 0;
  for (const Sample* launch : launches) sum += launch->milliseconds;
  return sum;
}

/// Half of the time goes to launches that are as slow, or slower.
const Sample& typical_of(Launches launches) {
  std::ranges::sort(launches, {},
                    [](const Sample* launch) { return std::pair(launch->milliseconds, launch->ordinal); });
  double rest = time_of(launches) / 2;
  const auto found =
      std::ranges::find_if(launches, [&](const Sample* launch) { return (rest -= launch->milliseconds) <= 0; });
  return found == launches.end() ? *launches.back() : **found;
}

params::Variant common_to(const Launches& launches, const params::Parameters& parameters) {
  const Sample& first = *launches.front();
  params::Variant common{.threads = first.block};
  if (std::ranges::all_of(launches, [&](const Sample* launch) { return launch->grid == first.grid; }))
    common.grid = first.grid;
  for (const params::Scalar& scalar : parameters.scalars)
    if (const std::optional<std::uint64_t> bits = bakeable_bits(first, scalar);
        bits && std::ranges::all_of(launches, [&](const Sample* launch) { return bits_at(*launch, scalar) == bits; }))
      common.arguments.push_back({scalar, *bits});
  return common;
}

} // namespace

std::optional<std::uint64_t> bits_at(const Sample& launch, const params::Scalar& scalar) {
  if (scalar.parameter >= launch.arguments.size() ||
      scalar.offset + scalar.bytes > launch.arguments[scalar.parameter].size())
    return std::nullopt;
  std::uint64_t bits = 0;
  launch.arguments[scalar.parameter].copy(reinterpret_cast<char*>(&bits), scalar.bytes, scalar.offset);
  return bits;
}

bool serves(const params::Variant& variant, const Sample& launch) {
  return variant.serves(launch.block, launch.grid, launch.shared_bytes,
                        [&](const auto& scalar) { return bits_at(launch, scalar) == scalar.bits; });
}

std::vector<params::BakedScalar> addresses_in(const Sample& launch, const params::Parameters& parameters) {
  std::vector<params::BakedScalar> addresses;
  for (const params::Scalar& scalar : parameters.scalars)
    if (const params::BakedScalar own{scalar, bits_at(launch, scalar).value_or(0)}; is_like_an_address(own))
      addresses.push_back(own);
  return addresses;
}

std::vector<LaunchGroup> groups_of(const std::vector<Sample>& samples, const params::Parameters& parameters) {
  if (samples.empty()) return {};
  const Launches all = transformed(samples, [](const Sample& sample) { return &sample; });
  std::vector<Launches> groups =
      parts_of(all, [](const Sample& launch) { return std::pair(launch.block, launch.obstacle); });
  divide(groups, 2, [](const Sample& launch) { return launch.grid; });
  for (const params::Scalar& scalar : parameters.scalars)
    divide(groups, 4, [&](const Sample& launch) { return bakeable_bits(launch, scalar); });

  std::vector<LaunchGroup> made;
  for (const Launches& launches : groups) {
    const auto has_the_block = [&](const Launches& other) { return other.front()->block == launches.front()->block; };
    made.push_back({common_to(launches, parameters), typical_of(launches),
                    time_of(launches) / std::max(time_of(all), 1e-9),
                    std::ranges::count_if(groups, has_the_block) == 1});
  }
  std::ranges::sort(made, {}, [](const LaunchGroup& group) { return std::pair(-group.share, group.typical.ordinal); });
  return made;
}

} // namespace kiln::rtc::attach
