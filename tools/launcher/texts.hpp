#pragma once

#include "src/emit/attached.hpp"
#include "tools/launcher/probe_compiles.hpp"

namespace kiln::launcher {

/// A source and its own headers.
class Texts {
public:
  /// Adds those that an `#include` names under any `#if`, since other values may lead there. `folders` are where the
  /// flags have the compiler look.
  Texts(Headers headers, const std::vector<std::string>& folders, std::string generated);

  [[nodiscard]] const std::map<std::string, std::string>& by_path() const { return texts_; }
  [[nodiscard]] bool includes_generated(const std::string& name) const;

  /// The keys of all values that the compiler could come to read, whatever the others are: each whose name these texts
  /// or the flags spell, whole or in pieces that `##` could join.
  [[nodiscard]] std::vector<std::string> reads(const std::vector<emit::Baked>& values, const Arguments& flags,
                                               bool has_wrapper) const;

  /// Throws InputError where a source would keep its own value of a macro, or ignore a false one.
  void check_macros(const std::vector<emit::Baked>& values, const Command& command,
                    const std::vector<Target>& targets) const;

private:
  /// kiln's own headers name every value.
  [[nodiscard]] bool holds_values(const std::string& path) const;

  std::map<std::string, std::string> texts_;
  std::set<std::string> compilers_;
  std::string generated_;
};

} // namespace kiln::launcher
