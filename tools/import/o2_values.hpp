#pragma once

#include "tools/import/o2_table.hpp"

#include <kiln/target.hpp>

#include <cstdint>
#include <optional>
#include <set>

// What the cells of O2's table mean on one target. Texts are JSON values for a defaults file.
namespace kiln::o2 {

struct Place {
  std::string selector{}; ///< Empty for the unconditional defaults.
  std::string column{};
  Target target; ///< One that the selector matches.
};

struct Amount {
  std::string text{};
  std::optional<std::int64_t> number{}; ///< Empty unless it is an integer.
  bool is_type = false;
};

struct Launch {
  Amount threads{};
  Amount min_blocks{"0", 0};
  std::string blocks = R"("1 * sm_count")";
};

/// Each call throws InputError for a cell that has no meaning, and notes the changes that it makes.
class Values {
public:
  Values(const Table& table, std::vector<Diagnostic>& notices);

  /// A row of launch bounds that only lends its cell to others.
  [[nodiscard]] bool is_group(const Row& row) const { return groups_.contains(&row); }
  [[nodiscard]] bool is_kernel(const Row& row) const { return row.part == Part::launch_bounds && !is_group(row); }

  /// A constant's or a group's value; nothing if neither the column nor `default` has one.
  [[nodiscard]] std::optional<Amount> constant(const Row& row, const Place& place, int depth = 0);
  /// Without a `min_blocks` that the place cannot hold.
  [[nodiscard]] Launch launch(const Row& row, const Place& place, int depth = 0);

private:
  [[nodiscard]] const Row* referred_row(std::string_view item) const;
  [[nodiscard]] Amount amount(const Row& row, const Cell& cell, std::size_t index, const Place& place, int depth);
  [[nodiscard]] Amount count(const Row& row, const Cell& cell, std::size_t index, const Place& place, int depth);
  [[nodiscard]] Launch from_cell(const Row& row, const Cell& cell, const Place& place, int depth);
  [[nodiscard]] Launch as_written(const Row& row, const Place& place, int depth);
  [[nodiscard]] Amount spare_threads(const Row& row, const Place& place, int depth);
  void notice(const Location& where, const Row& row, const std::string& message);

  std::map<std::string, const Row*, std::less<>> rows_;
  std::set<const Row*> groups_;
  std::map<std::pair<const Row*, std::string>, Launch> launches_;
  std::vector<Diagnostic>& notices_;
  std::set<std::string> noticed_;
};

[[nodiscard]] inline bool is_warp_size(const Row& row) { return row.name == "WARP_SIZE"; }
/// The place of the `default` column.
[[nodiscard]] Place default_place();

} // namespace kiln::o2
