#pragma once

#include <kiln/error.hpp>

#include <cstdint>
#include <string_view>

namespace kiln::bench {

/// Reads a text of words and numbers line by line. What is wrong is an InputError that points at the word.
class Lines {
public:
  Lines(std::string_view text, std::string file) : rest_(text), file_(std::move(file)) {}

  /// Moves to the next line that is not blank; false at the end.
  bool next();
  /// The same, skipping comments: everything from a % on.
  bool next_data();

  /// `what` names the thing expected: "the row".
  std::string_view word(std::string_view what);
  std::int64_t count(std::string_view what);
  /// Finite. Takes a plus sign and Fortran's exponent letter D.
  double real(std::string_view what);
  /// Fails if the line goes on. `form` says what such a line holds.
  void end(std::string_view form);

  [[nodiscard]] int line() const { return number_; }
  [[noreturn]] void fail(const std::string& message) const { fail_at(number_, column_, message); }
  [[noreturn]] void fail_at(int line, int column, const std::string& message) const;

private:
  bool at_line_end();

  std::string_view rest_;
  std::string file_;
  std::string_view line_;
  std::size_t at_ = 0;
  int number_ = 0;
  int column_ = 0;
};

} // namespace kiln::bench
