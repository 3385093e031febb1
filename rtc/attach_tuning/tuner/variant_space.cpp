#include "rtc/attach_tuning/tuner/variant_space.hpp"

#include "rtc/attach_tuning/tuner/job.hpp"
#include "src/target/limits.hpp"

#include <algorithm>

namespace kiln::rtc::attach {
namespace {

enum Position : std::uint8_t { baked, min_blocks, max_registers, hint };

/// Baked floats may round otherwise, and a baked grid may unroll a loop for the worse, so each can be left out.
std::vector<Value> baking_strategies(const params::Variant& common) {
  const auto floats = static_cast<std::size_t>(std::ranges::count_if(common.arguments, &params::Scalar::is_float));
  const bool has_grid = common.grid[0] != 0;
  std::vector<Value> strategies{"block"};
  if (floats != 0 && (has_grid || floats < common.arguments.size())) strategies.emplace_back("integers");
  if (has_grid && !common.arguments.empty()) strategies.emplace_back("arguments");
  if (has_grid || !common.arguments.empty()) strategies.emplace_back("all");
  return strategies;
}

std::vector<Value> resident_blocks(const Target& target, int threads) {
  const int most = occupancy(target, threads, {}, 0).blocks;
  std::vector<Value> counts{0, 1};
  for (const int eighths : {2, 3, 4, 5, 6, 8}) counts.emplace_back(std::max(1, most * eighths / 8));
  return counts;
}

std::vector<Value> register_limits(const Target& target, int threads) {
  std::vector<Value> limits{0};
  for (const int registers : {40, 56, 72, 96, 168})
    if (occupancy(target, threads, {.registers = registers}, 0).blocks != 0) limits.emplace_back(registers);
  return limits;
}

} // namespace

VariantSpace::VariantSpace(Settings current, std::string key, LaunchGroup group, bool bounds_only, int toolkit)
    : current_(std::move(current)), key_(std::move(key)), group_(std::move(group)) {
  const int threads = group_.common.block_size();
  const bool can_spill_to_shared = group_.typical.shared_bytes == 0 && toolkit >= 13;
  std::vector<Value> hints;
  for (const std::string_view name : params::hint_names)
    if (name == "none" || (!bounds_only && (name != "spill_to_shared" || can_spill_to_shared)))
      hints.emplace_back(std::string(name));
  space_.axes = {{"baked", bounds_only ? std::vector<Value>{"block"} : baking_strategies(group_.common)},
                 {"min_blocks", resident_blocks(current_.target(), threads)},
                 {"max_registers", register_limits(current_.target(), threads)},
                 {"hint", hints}};
  space_.allows = [](const tuning::Point& point) { return point[min_blocks] == 0 || point[max_registers] == 0; };
}

params::Variant VariantSpace::variant(const tuning::Point& point) const {
  const auto choice = [&](Position axis) { return space_.axes[axis].value(point.at(axis)); };
  params::Variant made = group_.common;
  const std::string strategy = choice(baked).text();
  if (strategy == "integers") std::erase_if(made.arguments, std::mem_fn(&params::Scalar::is_float));
  if (strategy == "arguments") made.grid = {};
  // The bounds for one problem's size are not those for another.
  if (strategy == "block" && group_.is_alone) made = {.threads = made.threads};
  made.bakes = strategy != "block" || made == params::Variant{.threads = made.threads};
  made.min_blocks = choice(min_blocks).as<int>();
  made.max_registers = choice(max_registers).as<int>();
  made.hint = static_cast<params::Hint>(std::ranges::find(params::hint_names, choice(hint).text()) -
                                        params::hint_names.begin());
  return made;
}

int VariantSpace::resident_blocks_with(const Resources& resources) const {
  return occupancy(current_.target(), group_.common.block_size(), resources,
                   static_cast<int>(group_.typical.shared_bytes))
      .blocks;
}

Settings VariantSpace::settings(const tuning::Point& point) const {
  if (point.empty()) return current_;
  return Settings(current_).apply_text(override_text({{key_ + ".variants", '[' + variant(point).json() + ']'}}),
                                       "a candidate");
}

} // namespace kiln::rtc::attach
