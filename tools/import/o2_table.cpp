#include "tools/import/o2_table.hpp"

#include "src/json/encoding.hpp"
#include "src/params/document.hpp"
#include "src/params/model.hpp"
#include "src/params/names.hpp"
#include "src/support/text.hpp"
#include "tools/import/csv.hpp"

#include <algorithm>

namespace kiln::o2 {
namespace {

using params::refuse;

constexpr std::size_t largest_table = std::size_t{1} << 20U;
constexpr std::size_t most_rows = 2000;

std::optional<Part> part_named(std::string_view text) {
  const std::string name = lower_case(trim(text.substr(0, text.find(':'))));
  if (name == "core") return Part::core;
  if (name == "lb") return Part::launch_bounds;
  if (name == "par") return Part::parameters;
  return std::nullopt;
}

std::string column_key(std::string_view name) {
  return replace_all(replace_all(lower_case(trim(name)), " ", "_"), "-", "_");
}

void add_row(Table& table, Row row) {
  if (table.rows.size() == most_rows)
    refuse(row.where, row.name, "there are more than the limit of " + std::to_string(most_rows) + " rows");
  if (const std::string fault = params::identifier_fault(row.name); !fault.empty())
    refuse(row.where, row.name, quote(row.name) + " cannot name a row: " + fault);
  if (const auto earlier = std::ranges::find(table.rows, row.name, &Row::name); earlier != table.rows.end())
    refuse(row.where, row.name, "duplicate row " + quote(row.name), {{earlier->where, "it is first given here"}});
  table.rows.push_back(std::move(row));
}

Cell json_cell(const params::Document& document, const json::Node& node, const std::string& row) {
  Cell cell{.where = document.at(node)};
  for (const json::Node& item : node.kind == json::Kind::array ? std::span(node.children) : std::span(&node, 1)) {
    if (item.kind == json::Kind::array || item.kind == json::Kind::object)
      document.wrong_kind(item, row, "a number, a name or a list of those");
    cell.items.emplace_back(trim(item.text));
  }
  return cell;
}

Table json_table(std::string_view text, const std::string& file) {
  const params::Document document(text, file);
  Table table;
  for (const json::Node& group : document.root().children) {
    if (group.key == "$schema") continue;
    const std::optional<Part> part = part_named(group.key);
    if (!part)
      refuse(document.at_key(group), group.key,
             "unknown key " + quote(group.key) + "; O2's table has CORE, LB and PAR");
    for (const json::Node& entry : document.members(group)) {
      Row row{.part = *part, .name = entry.key, .where = document.at_key(entry)};
      for (const json::Node& node : document.members(entry)) {
        const std::string column = column_key(node.key);
        table.columns.emplace(column, Column{node.key, document.at_key(node)});
        if (!is_kept(column)) continue;
        Cell cell = json_cell(document, node, row.name);
        if (node.kind == json::Kind::null || cell.items.empty() || cell.items == std::vector<std::string>{""}) continue;
        if (!row.cells.emplace(column, std::move(cell)).second)
          refuse(document.at_key(node), row.name, "duplicate column " + quote(node.key));
      }
      add_row(table, std::move(row));
    }
  }
  return table;
}

class CsvReader {
public:
  explicit CsvReader(const std::string& file) : file_(file) {}

  Table read(std::string_view text) {
    int number = 0;
    for (const std::string_view line : csv::split_lines(text)) {
      ++number;
      if (trim(line).starts_with('#') || trim(line).starts_with("//")) continue;
      if (header_.empty())
        look_for_header(line, number);
      else
        read_record(csv::split_record(line, number, separator_));
    }
    if (header_.empty())
      refuse({.file = file_}, "",
             "no line is a header like 'Architecture,default,AMPERE,...', so this is not O2's table");
    return std::move(table_);
  }

private:
  [[nodiscard]] Location at(const csv::Field& field) const { return {file_, field.line, field.column}; }

  static bool is_header(const csv::Record& record) {
    return std::any_of(record.begin() + 1, record.end(),
                       [](const csv::Field& field) { return lower_case(field.text) == "default"; });
  }

  /// A spreadsheet may leave columns before the names, and the header's corner may be empty.
  [[nodiscard]] std::size_t column_of_names() const {
    auto corner = std::ranges::find(header_, "architecture");
    if (corner == header_.end()) corner = std::ranges::find_if_not(header_, &std::string::empty);
    if (is_kept(*corner) && corner != header_.begin()) --corner;
    return static_cast<std::size_t>(corner - header_.begin());
  }

  void look_for_header(std::string_view line, int number) {
    for (const char separator : {',', ';', '\t', '|'}) {
      const csv::Record record = csv::split_record(line, number, separator);
      if (!is_header(record)) continue;
      separator_ = separator;
      for (const csv::Field& field : record) header_.push_back(column_key(field.text));
      names_ = column_of_names();
      for (std::size_t i = 0; i < record.size(); ++i)
        if (i != names_ && !header_[i].empty() &&
            !table_.columns.emplace(header_[i], Column{record[i].text, at(record[i])}).second)
          refuse(at(record[i]), record[i].text, "duplicate column " + quote(record[i].text));
      return;
    }
  }

  void read_record(const csv::Record& record) {
    if (std::ranges::equal(record, header_, {}, [](const csv::Field& field) { return column_key(field.text); })) return;
    const csv::Field name = names_ < record.size() ? record[names_] : csv::Field{.line = record[0].line};
    Row row{.name = name.text, .where = at(name)};
    for (std::size_t i = 0; i < record.size(); ++i) {
      if (record[i].unclosed) refuse(at(record[i]), row.name, "this cell has no closing quote on its line");
      if (i == names_ || record[i].text.empty()) continue;
      const bool has_column = i < header_.size() && !header_[i].empty();
      if (!has_column && i > names_) refuse(at(record[i]), row.name, "this cell stands under no column of the header");
      if (has_column && is_kept(header_[i])) row.cells.emplace(header_[i], csv_cell(record[i], row.name));
    }
    if (row.name.empty() && !row.cells.empty()) refuse(row.where, "", "this row has cells, but no name");
    if (row.cells.empty() && part_named(row.name)) {
      part_ = part_named(row.name);
    } else if (row.cells.empty() && (!part_ || !params::identifier_fault(row.name).empty())) {
      if (row.name.ends_with(':'))
        refuse(row.where, row.name, "unknown part " + quote(row.name) + "; there are CORE:, LB: and PAR:");
      if (!row.name.empty())
        table_.notices.push_back({Level::notice, row.where, quote(row.name) + " has no cells, and is left out"});
    } else {
      if (!part_) refuse_partless(row);
      row.part = *part_;
      add_row(table_, std::move(row));
    }
  }

  [[noreturn]] void refuse_partless(const Row& row) const {
    std::vector<Note> notes;
    if (!table_.notices.empty()) notes.push_back({table_.notices.back().where, "this line names no part"});
    refuse(row.where, row.name, quote(row.name) + " stands above the first of CORE:, LB: and PAR:", notes);
  }

  [[nodiscard]] Cell csv_cell(const csv::Field& field, const std::string& row) const {
    Cell cell{.where = at(field)};
    const std::string& text = field.text;
    if (text.starts_with('[') != text.ends_with(']'))
      refuse(cell.where, row,
             quote(text) + R"( is half of a list; a cell that holds the separator needs quotes: "[256, 2]")");
    if (!text.starts_with('[')) {
      cell.items = {unquoted_item(with_decimal_point(text, cell.where, row))};
      return cell;
    }
    const std::string list = replace_all(text.substr(1, text.size() - 2), ";", ",");
    for (const std::string_view item : split(list, ',')) cell.items.push_back(unquoted_item(item));
    if (cell.items.size() > 1 && cell.items.back().empty()) cell.items.pop_back();
    return cell;
  }

  /// Where fields end at semicolons, numbers have a decimal comma. Three digits after a mark could be thousands.
  [[nodiscard]] std::string with_decimal_point(std::string text, const Location& where, const std::string& row) const {
    const std::size_t mark = text.find_first_not_of("-0123456789");
    if (mark == std::string::npos || (text[mark] != ',' && text[mark] != '.')) return text;
    if (!std::ranges::all_of(text.substr(mark + 1), is_digit) || (text[mark] == '.' && separator_ != ';')) return text;
    if (text.size() - mark == 4 || separator_ == ',')
      refuse(where, row,
             quote(text) + " is ambiguous; write a number with no thousands separator, and a list in brackets");
    text[mark] = '.';
    return text;
  }

  static std::string unquoted_item(std::string_view item) {
    item = trim(item);
    return std::string(item.size() >= 2 && item.starts_with('"') && item.ends_with('"')
                           ? trim(item.substr(1, item.size() - 2))
                           : item);
  }

  const std::string& file_;
  Table table_;
  std::vector<std::string> header_;
  std::size_t names_ = 0; // The column of the rows' names.
  char separator_ = ',';
  std::optional<Part> part_;
};

bool looks_like_json(std::string_view text) {
  for (const std::string_view line : csv::split_lines(text))
    if (const std::string_view start = trim(line); !start.empty() && !start.starts_with("//"))
      return start.starts_with('{') || start.starts_with("/*") || start.starts_with("```json");
  return false;
}

} // namespace

bool is_kept(std::string_view column) {
  return column == "default" || std::ranges::count(mappings, column, &Mapping::column) != 0;
}

const Cell* Row::cell(const std::string& column) const {
  const auto found = cells.find(column);
  return found == cells.end() ? nullptr : &found->second;
}

Table read_table(std::string_view bytes, const std::string& file) {
  if (bytes.size() > largest_table) refuse({.file = file}, "", "the table is larger than the limit of 1 MiB");
  const std::string text = decode_text(bytes, file).text;
  Table table = looks_like_json(text) ? json_table(text, file) : CsvReader(file).read(text);
  if (table.rows.empty()) refuse({.file = file}, "", "the table has no rows");
  return table;
}

} // namespace kiln::o2
