#pragma once

#include "rtc/backend/job.hpp"
#include "rtc/job/edits.hpp"
#include "src/source/tree.hpp"

namespace kiln::rtc {

/// PTX does not show whether a variable whose address escapes is const, so the compiler is asked, in a compile that
/// fails.
class ConstQuestions {
public:
  ConstQuestions() = default;
  explicit ConstQuestions(const std::vector<Use>& uses);

  [[nodiscard]] bool empty() const { return globals_.empty() && locals_.empty(); }
  /// To go before and after the source.
  [[nodiscard]] std::string opening() const;
  [[nodiscard]] std::string ending() const;
  /// A static local has no name outside its function. So each declaration that may be its own is asked.
  [[nodiscard]] std::vector<Edit> edits_for(const source::File& file) const;

  /// Sets `is_const` by the log of that compile.
  static void take_answers(std::string_view log, std::vector<Use>& uses);

private:
  std::set<std::string> globals_;
  std::set<std::string, std::less<>> locals_;
};

} // namespace kiln::rtc
