#pragma once

#include <kiln/error.hpp>

#include <array>
#include <map>

// ALICE O2's parameter table as it is written, whether in CSV or in JSON.
namespace kiln::o2 {

struct Mapping {
  std::string_view column;
  std::string_view selector;
};

inline constexpr auto mappings = std::to_array<Mapping>({
    {"default_cpu", "cpu"},
    {"turing", "sm_75"},
    {"ampere", "sm_80"},
    {"ampere", "sm_86"},
    {"ada", "sm_89"},
    {"hopper", "sm_90"},
    {"blackwell", "sm_100"},
    {"blackwell", "sm_120"},
    {"vega", "gfx906"},
    {"mi100", "gfx908"},
    {"mi210", "gfx90a"},
    {"mi300", "gfx942"},
    {"rdna", "rdna1"},
    {"rdna", "rdna2"},
    {"rdna", "rdna3"},
    {"rdna", "rdna4"},
});

/// Whether a column is `default` or maps to a target. The cells of the others are not read.
[[nodiscard]] bool is_kept(std::string_view column);

enum class Part { core, launch_bounds, parameters };

struct Cell {
  std::vector<std::string> items{}; ///< Numbers and names, without quotes. Never empty.
  Location where{};
};

struct Row {
  Part part = Part::core;
  std::string name{};
  Location where{};
  std::map<std::string, Cell> cells{}; ///< By column, in lower case. Empty cells are absent.

  [[nodiscard]] const Cell* cell(const std::string& column) const;
};

struct Column {
  std::string name{}; ///< As written.
  Location where{};
};

struct Table {
  std::map<std::string, Column> columns{}; ///< By name in lower case.
  std::vector<Row> rows{};
  std::vector<Diagnostic> notices{};
};

/// Tells the format from the content. Throws InputError.
[[nodiscard]] Table read_table(std::string_view bytes, const std::string& file);

} // namespace kiln::o2
