#pragma once

#include <kiln/error.hpp>

namespace kiln::o2 {

struct Imported {
  std::string defaults{};            ///< The text of a defaults file.
  std::vector<Diagnostic> notices{}; ///< Each change made, and each column left out.
};

/// Turns the bytes of ALICE O2's parameter table, CSV or JSON, into the program `name`. Throws InputError.
[[nodiscard]] Imported import_table(std::string_view bytes, const std::string& file, const std::string& name);

} // namespace kiln::o2
