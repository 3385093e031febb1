#pragma once

#include <string_view>
#include <vector>

namespace kiln::rtc::cuda {

/// Cuts PTX into words (`ld.shared::cta.f64`, `%fd1`, `.loc`), strings with their quotes, and single signs.
class PtxTokens {
public:
  explicit PtxTokens(std::string_view text) : rest_(text) { take(); }

  /// Empty at the end.
  [[nodiscard]] std::string_view peek() const { return next_; }
  /// Of the token that `peek()` gives.
  [[nodiscard]] int line() const { return line_; }
  std::string_view take();
  /// The rest of the line, for a directive that ends there.
  std::vector<std::string_view> take_line();

private:
  void skip_blanks_and_comments();
  [[nodiscard]] std::size_t token_length() const;

  std::string_view rest_;
  std::string_view next_;
  int line_ = 1;
};

} // namespace kiln::rtc::cuda
