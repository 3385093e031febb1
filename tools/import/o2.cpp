#include "tools/import/o2.hpp"

#include "src/json/encoding.hpp"
#include "src/params/decimal.hpp"
#include "src/params/model.hpp"
#include "src/params/names.hpp"
#include "src/support/text.hpp"
#include "tools/import/o2_values.hpp"

#include <algorithm>

namespace kiln::o2 {
namespace {

/// The kept columns' selectors, then every other architecture, where a default may still not fit.
std::vector<Place> places_in(const Table& table) {
  std::vector<Place> places;
  std::vector<Place> others;
  for (const Limits& limits : known_architectures()) {
    const std::string architecture(limits.architecture);
    const auto* mapping = std::ranges::find_if(mappings, [&](const Mapping& one) {
      return (one.selector == architecture || one.selector == limits.family) &&
             table.columns.contains(std::string(one.column));
    });
    if (mapping == mappings.end())
      others.push_back({architecture, "", Target(architecture)});
    else if (std::ranges::count(places, mapping->selector, &Place::selector) == 0)
      places.push_back({std::string(mapping->selector), std::string(mapping->column), Target(architecture)});
  }
  places.insert(places.end(), others.begin(), others.end());
  return places;
}

std::string json_member(const std::string& key, const std::string& value) { return '"' + key + "\": " + value; }

std::string json_line(const std::vector<std::string>& members) { return "{" + join(members, ", ") + "}"; }

std::string json_block(const std::vector<std::string>& members, std::size_t depth) {
  if (members.empty()) return "{}";
  const std::string indent = "\n" + std::string(2 * depth, ' ');
  return "{" + indent + "  " + join(members, "," + indent + "  ") + indent + "}";
}

class Importer {
public:
  explicit Importer(const Table& table)
      : table_(table), places_(places_in(table)), notices_(table.notices), values_(table, notices_) {}

  Imported run(const std::string& name) {
    report_columns();
    std::vector<std::string> constants;
    std::vector<std::string> kernels;
    for (const Row& row : table_.rows) {
      if (is_warp_size(row))
        report_warp_size(row);
      else if (values_.is_kernel(row))
        kernels.push_back(json_member(row.name, kernel(row)));
      else
        constants.push_back(json_member(row.name, constant(row)));
    }
    std::vector<std::string> targets;
    for (const Place& place : places_)
      if (const std::vector<std::string> members = section(place); !members.empty())
        targets.push_back(json_member(place.selector, json_block(members, 2)));
    const std::string defaults =
        json_block({json_member("format", "1"), json_member("name", '"' + name + '"'),
                    json_member("constants", json_block(constants, 1)), json_member("kernels", json_block(kernels, 1)),
                    json_member("targets", json_block(targets, 1))},
                   0);
    return {defaults + "\n", std::move(notices_)};
  }

  [[nodiscard]] const std::vector<Place>& places() const { return places_; }

private:
  void notice(const Location& where, const std::string& key, const std::string& message) {
    notices_.push_back({Level::notice, where, message, key});
  }

  void report_columns() {
    for (const auto& [key, column] : table_.columns)
      if (!is_kept(key))
        notice(column.where, column.name,
               "the column " + quote(column.name) + " is left out: it maps to no target of kiln");
  }

  void report_warp_size(const Row& row) {
    notice(row.where, row.name, "WARP_SIZE becomes warp_size, which comes from the target");
    for (const Place& place : places_) {
      const Cell* cell = row.cell(place.column);
      const auto stated = cell != nullptr ? params::Decimal::parse(cell->items.front()) : std::nullopt;
      const auto size = stated ? stated->as(params::Type::i32) : std::nullopt;
      if (size && *size != Value(0) && *size != Value(place.target.warp_size()))
        notice(cell->where, row.name,
               "WARP_SIZE is " + size->text() + " here, but warp_size is " + std::to_string(place.target.warp_size()) +
                   " on " + place.selector);
    }
  }

  std::string constant(const Row& row) {
    if (values_.is_group(row))
      notice(row.where, row.name, row.name + " is a group, not a kernel, and becomes a constant");
    const std::optional<Amount> initial = values_.constant(row, default_place());
    std::vector<Amount> all;
    if (initial) all.push_back(*initial);
    for (const Place& place : places_)
      if (const std::optional<Amount> value = values_.constant(row, place)) all.push_back(*value);
    std::vector<std::string> types;
    for (const Amount& value : all) {
      if (value.is_type != all.front().is_type)
        params::refuse(row.where, row.name,
                       row.name + " mixes numbers and type names: " + all.front().text + " and " + value.text);
      if (value.is_type && std::ranges::count(types, value.text) == 0) types.push_back(value.text);
    }
    const bool is_integer = std::ranges::all_of(all, [](const Amount& value) { return value.number.has_value(); });
    if (initial && is_integer) return initial->text;

    std::vector<std::string> members{json_member("type", is_integer      ? "\"int\""
                                                         : types.empty() ? "\"float\""
                                                                         : "\"type\"")};
    if (initial)
      members.push_back(json_member("default", initial->text));
    else
      notice(row.where, row.name, row.name + " has no default, and stays unset where its column has no cell");
    if (!types.empty()) members.push_back(json_member("values", "[" + join(types, ", ") + "]"));
    return json_line(members);
  }

  std::string kernel(const Row& row) {
    const Launch launch = values_.launch(row, default_place());
    std::vector<std::string> members{json_member("threads", launch.threads.text)};
    if (launch.min_blocks.text != "0") members.push_back(json_member("min_blocks", launch.min_blocks.text));
    members.push_back(json_member("blocks", launch.blocks));
    return json_line(members);
  }

  /// The column's own cells, and whatever else differs from the defaults on this target.
  std::vector<std::string> section(const Place& place) {
    std::vector<std::string> members;
    for (const Row& row : table_.rows) {
      const bool has_cell = row.cell(place.column) != nullptr;
      if (is_warp_size(row)) continue;
      if (!values_.is_kernel(row)) {
        const std::optional<Amount> value = values_.constant(row, place);
        if (value && (has_cell || value->text != values_.constant(row, everywhere_)->text))
          members.push_back(json_member(row.name, value->text));
        continue;
      }
      const Launch usual = values_.launch(row, everywhere_);
      const Launch here = values_.launch(row, place);
      std::vector<std::string> changes;
      if (has_cell || here.threads.text != usual.threads.text)
        changes.push_back(json_member("threads", here.threads.text));
      if (here.min_blocks.text != usual.min_blocks.text)
        changes.push_back(json_member("min_blocks", here.min_blocks.text));
      if (here.blocks != usual.blocks) changes.push_back(json_member("blocks", here.blocks));
      if (!changes.empty()) members.push_back(json_member(row.name, json_line(changes)));
    }
    return members;
  }

  const Table& table_;
  const Place everywhere_ = default_place();
  std::vector<Place> places_;
  std::vector<Diagnostic> notices_;
  Values values_;
};

} // namespace

Imported import_table(std::string_view bytes, const std::string& file, const std::string& name) {
  if (const std::string fault = params::identifier_fault(name); !fault.empty())
    throw InputError(quote(name) + " cannot name a program: " + fault);
  const Table table = read_table(bytes, file);
  Importer importer(table);
  Imported imported = importer.run(name);
  try {
    const Program program = Program::from_text(imported.defaults, "");
    for (const Place& place : importer.places()) Settings(program, place.target).check();
  } catch (const InputError& error) {
    const Diagnostic& cause = error.diagnostic();
    const auto row = std::ranges::find(table.rows, split(cause.key, '.').front(), &Row::name);
    params::refuse(row != table.rows.end() ? row->where : Location{file}, cause.key, cause.message);
  }
  return imported;
}

} // namespace kiln::o2
