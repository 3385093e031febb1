#pragma once

#include "src/source/tree.hpp"

namespace kiln::rtc {

struct Unit;

/// Warns of macros that give a constant's name a value of their own.
class HiddenConstants {
public:
  explicit HiddenConstants(const params::Resolved& resolved);

  [[nodiscard]] std::vector<Diagnostic> warnings_for(const source::Tree& tree, const Unit& unit);

private:
  /// Remembered, since many sources share a header.
  const std::vector<const source::Directive*>& definitions_in(const source::File& file);

  std::set<std::string_view> names_;
  std::map<const source::File*, std::vector<const source::Directive*>> definitions_;
};

} // namespace kiln::rtc
