#include "tools/import/o2_values.hpp"

#include "src/json/encoding.hpp"
#include "src/params/decimal.hpp"
#include "src/params/model.hpp"
#include "src/params/names.hpp"
#include "src/support/text.hpp"

#include <algorithm>

namespace kiln::o2 {
namespace {

using params::refuse;

constexpr int longest_chain = 16;

std::string in_quotes(const std::string& name) { return '"' + name + '"'; }

Amount plain_number(std::int64_t number) { return {std::to_string(number), number}; }

const Cell* cell_at(const Row& row, const Place& place) {
  const Cell* own = row.cell(place.column);
  return own != nullptr ? own : row.cell("default");
}

std::optional<Amount> number_in(const std::string& item) {
  if (const std::string word = lower_case(item); word == "true" || word == "false")
    return plain_number(word == "true" ? 1 : 0);
  const std::optional<params::Decimal> decimal = params::Decimal::parse(item);
  if (!decimal) return std::nullopt;
  if (const std::optional<Value> whole = decimal->as(params::Type::i32)) return plain_number(whole->as<int>());
  const std::optional<Value> real = decimal->has_fraction() ? decimal->as(params::Type::f32) : std::nullopt;
  return real ? std::optional(Amount{real->text()}) : std::nullopt;
}

void limit_chain(const Row& row, int depth) {
  if (depth > longest_chain)
    refuse(row.where, row.name,
           row.name + " is in a cycle of references, or in a chain of more than " + std::to_string(longest_chain));
}

} // namespace

Place default_place() { return {"", "default", Target("cpu")}; }

Values::Values(const Table& table, std::vector<Diagnostic>& notices) : notices_(notices) {
  for (const Row& row : table.rows) rows_.emplace(row.name, &row);
  for (const Row& row : table.rows) {
    for (const auto& [column, cell] : row.cells) {
      const Row* lender = referred_row(cell.items.front());
      if (lender == nullptr || lender->part != Part::launch_bounds) continue;
      // O2 names a kernel after its class, or CLASS_variant if the class has several; a macro is in capitals.
      const auto next = rows_.lower_bound(lender->name + "_");
      const bool has_variants = next != rows_.end() && next->first.starts_with(lender->name + "_");
      if (has_variants || std::ranges::none_of(lender->name, [](char c) { return c >= 'a' && c <= 'z'; }))
        groups_.insert(lender);
    }
  }
}

const Row* Values::referred_row(std::string_view item) const {
  for (const std::string_view prefix : {"GPUCA_LB_", "GPUCA_PAR_", "GPUCA_", ""})
    if (item.starts_with(prefix))
      if (const auto found = rows_.find(item.substr(prefix.size())); found != rows_.end()) return found->second;
  return nullptr;
}

void Values::notice(const Location& where, const Row& row, const std::string& message) {
  if (noticed_.insert(message).second) notices_.push_back({Level::notice, where, message, row.name});
}

Amount Values::amount(const Row& row, const Cell& cell, std::size_t index, const Place& place, int depth) {
  const std::string& item = cell.items[index];
  if (std::optional<Amount> number = number_in(item)) return *number;
  const Row* other = referred_row(item);
  if (item == "GPUCA_WARP_SIZE" || (other != nullptr && is_warp_size(*other)))
    return {in_quotes("warp_size"), place.target.warp_size()};
  if (other != nullptr && is_kernel(*other))
    return {in_quotes(other->name + ".threads"), launch(*other, place, depth + 1).threads.number};
  if (other != nullptr) {
    const std::optional<Amount> value = constant(*other, place, depth + 1);
    if (value && !value->number) return *value; // Only an integer can be an expression.
    return {in_quotes(other->name), value ? *value->number : 0};
  }
  if (!item.starts_with("GPUCA_") && row.part != Part::launch_bounds && params::type_name_fault(item).empty())
    return {.text = in_quotes(params::tidy_spaces(item)), .is_type = true};

  std::vector<std::string> known;
  known.reserve(rows_.size());
  for (const auto& [name, each] : rows_)
    known.push_back((each->part == Part::core         ? "GPUCA_"
                     : each->part == Part::parameters ? "GPUCA_PAR_"
                                                      : "GPUCA_LB_") +
                    name);
  refuse(cell.where, row.name,
         row.name + ": " + quote(item) + " is neither an int nor the name of a row" + suggestion(item, known));
}

Amount Values::count(const Row& row, const Cell& cell, std::size_t index, const Place& place, int depth) {
  Amount result = amount(row, cell, index, place, depth);
  if (result.number.value_or(-1) < 0)
    refuse(cell.where, row.name,
           row.name + ": " + quote(cell.items[index]) + " is not a whole number of threads or blocks");
  return result;
}

std::optional<Amount> Values::constant(const Row& row, const Place& place, int depth) {
  limit_chain(row, depth);
  if (is_group(row)) return as_written(row, place, depth).threads;
  const Cell* cell = cell_at(row, place);
  if (cell == nullptr) return std::nullopt;
  if (cell->items.size() > 1) refuse(cell->where, row.name, row.name + " is a constant, and cannot be a list");
  return amount(row, *cell, 0, place, depth);
}

Launch Values::from_cell(const Row& row, const Cell& cell, const Place& place, int depth) {
  if (cell.items.size() > 3)
    refuse(cell.where, row.name, row.name + ": a cell holds at most [threads, min_blocks, forced_blocks]");
  Launch result;
  // A cell that only names another row takes all of that row's cell.
  if (const Row* other = cell.items.size() == 1 ? referred_row(cell.items[0]) : nullptr;
      other != nullptr && other->part == Part::launch_bounds) {
    result = is_group(*other) ? as_written(*other, place, depth + 1) : launch(*other, place, depth + 1);
    if (is_kernel(*other)) result.min_blocks.text = in_quotes(other->name + ".min_blocks");
  }
  result.threads = count(row, cell, 0, place, depth);
  if (cell.items.size() > 1) {
    result.min_blocks = count(row, cell, 1, place, depth);
    const std::string factor = result.min_blocks.number == 0 ? "1" : replace_all(result.min_blocks.text, "\"", "");
    result.blocks = in_quotes(factor + " * sm_count");
  }
  if (cell.items.size() > 2)
    if (const Amount forced = count(row, cell, 2, place, depth); forced.number != 0) result.blocks = forced.text;
  return result;
}

/// For a row whose cells give no thread count here.
Amount Values::spare_threads(const Row& row, const Place& place, int depth) {
  constexpr int o2_default = 256;
  if (const Cell* cell = row.cell("default"); cell != nullptr && !place.selector.empty())
    if (const Amount usual = count(row, *cell, 0, default_place(), depth); usual.number != 0)
      return plain_number(*usual.number);
  const Row* general = referred_row("THREAD_COUNT_DEFAULT");
  if (general == nullptr || general->part == Part::launch_bounds) return plain_number(o2_default);
  const std::optional<Amount> value = constant(*general, place, depth + 1);
  return value && value->number > 0 ? Amount{in_quotes(general->name), value->number} : plain_number(o2_default);
}

Launch Values::as_written(const Row& row, const Place& place, int depth) {
  limit_chain(row, depth);
  const std::pair key(&row, place.selector);
  if (const auto known = launches_.find(key); known != launches_.end()) return known->second;
  const Cell* cell = cell_at(row, place);
  Launch result = cell != nullptr ? from_cell(row, *cell, place, depth) : Launch{};
  if (result.threads.number.value_or(0) == 0) {
    const Cell* usual = row.cell("default");
    const Launch inherited = usual != nullptr ? from_cell(row, *usual, place, depth) : Launch{};
    if (cell != nullptr && cell->items.size() == 1) result = inherited;
    result.threads = inherited.threads.number > 0 ? inherited.threads : spare_threads(row, place, depth);
    const std::string taken = "; it takes " + replace_all(result.threads.text, "\"", "");
    const bool is_own =
        !place.selector.empty() && (row.cell(place.column) != nullptr ||
                                    (cell != nullptr && count(row, *cell, 0, default_place(), depth).number != 0));
    if (cell != nullptr && (is_own || place.selector.empty()))
      notice(cell->where, row,
             row.name + (is_own ? " on " + place.selector : "") + ": a thread count of 0 is ignored" + taken);
    else if (place.selector.empty())
      notice(row.where, row, row.name + " has no default thread count" + taken);
  }
  if (const int most = limits_of(place.target).threads_per_block; result.threads.number > most)
    refuse(cell != nullptr ? cell->where : row.where, row.name,
           row.name + " has " + std::to_string(*result.threads.number) + " threads, but a block holds " +
               std::to_string(most));
  return launches_[key] = result;
}

Launch Values::launch(const Row& row, const Place& place, int depth) {
  Launch result = as_written(row, place, depth);
  if (place.target.backend() == Backend::cpu) return result;
  const std::int64_t threads = *result.threads.number;
  const int room = occupancy(place.target, static_cast<int>(threads), {}, 0).blocks;
  if (result.min_blocks.number <= room) return result;
  notice(cell_at(row, place)->where, row,
         row.name + " on " + place.selector + ": min_blocks = " + std::to_string(*result.min_blocks.number) +
             " is dropped, and still sizes the grid; a multiprocessor holds " + std::to_string(room) + " of " +
             std::to_string(threads) + " threads");
  result.min_blocks = plain_number(0);
  return result;
}

} // namespace kiln::o2
