#include "rtc/job/const_questions.hpp"

#include "rtc/backend/log.hpp"
#include "src/source/lexer.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::rtc {
namespace {

/// `::a::b` for a variable in a namespace, and `v` for `f(int)::v`.
std::string asked_name(const Use& use) {
  return use.name.find(")::") == std::string::npos ? "::" + use.name : use.name.substr(use.name.rfind(':') + 1);
}

/// One of the two fails.
std::string question_for(std::string_view name) {
  return fmt::format(R"( static_assert(kiln_const<decltype({0})>::kiln_value, "kiln: {0} is mutable.");)"
                     R"( static_assert(!kiln_const<decltype({0})>::kiln_value, "kiln: {0} is const.");)",
                     name);
}

} // namespace

ConstQuestions::ConstQuestions(const std::vector<Use>& uses) {
  for (const Use& use : uses) {
    if (!use.changes() || use.is_written || use.is_function) continue;
    if (const std::string name = asked_name(use); name.starts_with("::"))
      globals_.insert(name);
    else
      locals_.insert(name);
  }
}

std::string ConstQuestions::opening() const {
  if (empty()) return "";
  return "template <class kiln_type> struct kiln_const { static constexpr bool kiln_value = false; };\n"
         "template <class kiln_type> struct kiln_const<const kiln_type> { static constexpr bool kiln_value = true; "
         "};\n";
}

std::string ConstQuestions::ending() const {
  std::string text;
  for (const std::string& name : globals_) text += question_for(name) + "\n";
  return empty() ? text : text + "static_assert(false, \"no code is wanted\");\n";
}

std::vector<Edit> ConstQuestions::edits_for(const source::File& file) const {
  std::vector<Edit> edits;
  if (locals_.empty()) return edits;
  const std::string_view code = file.scan.code();
  for (std::size_t at = file.scan.find("static"); at != std::string::npos; at = file.scan.find("static", at + 1)) {
    const std::size_t end = code.find(';', at);
    if (end == std::string_view::npos) break;
    const std::string_view declaration = code.substr(at, end - at);
    for (const std::string_view word : source::tokenize(declaration.substr(0, declaration.find_first_of("={("))))
      if (locals_.contains(word)) edits.push_back({end + 1, end + 1, question_for(word)});
  }
  return edits;
}

void ConstQuestions::take_answers(std::string_view log, std::vector<Use>& uses) {
  const std::vector<Diagnostic> answers = parse_log(log);
  for (Use& use : uses) {
    const auto is = [&](std::string_view what) {
      const std::string words = fmt::format("kiln: {} is {}.", asked_name(use), what);
      return std::ranges::any_of(answers,
                                 [&](const Diagnostic& each) { return each.message.find(words) != std::string::npos; });
    };
    use.is_const = use.is_const || (is("const") && !is("mutable"));
  }
}

} // namespace kiln::rtc
