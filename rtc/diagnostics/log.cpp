#include "rtc/diagnostics/log.hpp"

#include "src/source/lexer.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <utility>

namespace kiln::rtc {
namespace {

/// Takes `separator` and a number off the end of `text`; 0 if they are not there.
int take_number(std::string_view& text, char separator) {
  const std::size_t at = text.find_last_not_of("0123456789");
  int number = 0;
  if (at == std::string_view::npos || text[at] != separator ||
      std::from_chars(text.data() + at + 1, text.data() + text.size(), number).ec != std::errc{})
    return 0;
  text = text.substr(0, at);
  return number;
}

/// `file(3)`, `file:3` or `file:3:7`. Anything else, such as a tool's name, is no place.
Location place_in(std::string_view text) {
  const bool edg = text.ends_with(')');
  text.remove_suffix(edg ? 1 : 0);
  const int last = take_number(text, edg ? '(' : ':');
  const int first = edg ? 0 : take_number(text, ':');
  if (last == 0 && first == 0) return {};
  return first == 0 ? Location{std::string(text), last} : Location{std::string(text), first, last};
}

struct Heading {
  Location where;
  std::string_view kind; ///< "error", "warning" or "note".
  std::string message;
};

std::optional<Heading> heading_in(std::string_view line) {
  if (line.starts_with(' ')) return std::nullopt; // A quoted line of source.
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kinds{{{"catastrophic error", "error"},
                                                                                {"internal error", "error"},
                                                                                {"fatal error", "error"},
                                                                                {"fatal", "error"},
                                                                                {"error", "error"},
                                                                                {"warning", "warning"},
                                                                                {"note", "note"}}};
  for (std::size_t at = 0; at < line.size(); at = std::min(line.find(' ', at), line.size()) + 1) {
    const std::string_view before = trim(line.substr(0, at));
    if (at > 0 && !before.ends_with(':') && !before.starts_with("ptxas")) continue;
    for (const auto& [word, kind] : kinds) {
      const std::size_t colon = line.find(':', at);
      if (!line.substr(at).starts_with(word) || colon == std::string_view::npos) continue;
      const std::string_view number = trim(line.substr(at + word.size(), colon - at - word.size()));
      if (!number.empty() && !number.starts_with('#')) continue;
      std::string message(trim(line.substr(colon + 1)));
      for (const std::string_view noise : {"#error directive: ", "#error "})
        if (message.starts_with(noise)) message.erase(0, noise.size());
      // Without the source, clang's back end puts the place after the kind.
      if (const std::size_t end = message.find(": "); at == 0 && end != std::string::npos)
        if (const Location place = place_in(message.substr(0, end)); place.column != 0)
          return Heading{place, kind, message.substr(end + 2)};
      return Heading{place_in(before.substr(0, before.size() - 1)), kind, std::move(message)};
    }
  }
  return std::nullopt;
}

/// EDG's `instantiation of "f" at line 9 of file`, which names no file when it is the error's own.
std::optional<Note> context_after(std::string_view line, const Location& error) {
  const std::size_t start = line.find("instantiation of ");
  const std::size_t place = line.rfind(" at line ");
  if (start == std::string_view::npos || place == std::string_view::npos || place < start) return std::nullopt;
  Note note{{error.file}, "in the " + std::string(line.substr(start, place - start))};
  const std::string_view rest = trim(line.substr(place + std::string_view(" at line ").size()));
  note.where.line = leading_number(rest);
  if (const std::size_t of = rest.find(" of "); of != std::string_view::npos) note.where.file = rest.substr(of + 4);
  return note;
}

/// g++'s `file:9:3:   required from here`, which comes before its error.
std::optional<Note> context_before(std::string_view line) {
  const std::size_t at = line.find(":   required from ");
  if (at == std::string_view::npos) return std::nullopt;
  return Note{place_in(line.substr(0, at)), std::string(trim(line.substr(at + 1)))};
}

std::vector<Diagnostic> errors_in(std::string_view log) {
  std::vector<Diagnostic> errors = parse_log(log);
  std::erase_if(errors, [](const Diagnostic& each) { return each.level != Level::error; });
  return errors;
}

/// `f` for `int a::f<b>(c)`, and for EDG's `a::f< ::b> `.
std::string_view last_name(std::string_view function) {
  std::string_view last;
  int depth = 0;
  for (const std::string_view word : source::tokenize(function)) {
    if (depth == 0 && word == "(") break;
    depth += static_cast<int>(word == "<") - static_cast<int>(word == ">");
    if (depth == 0 && source::is_word(word)) last = word;
  }
  return last;
}

} // namespace

std::string missing_header(std::string_view message) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> forms{{{"cannot open source file \"", "\""},
                                                                                {"could not open source file \"", "\""},
                                                                                {"'", "' file not found"},
                                                                                {"", ": No such file or directory"}}};
  for (const auto& [before, after] : forms)
    if (const std::size_t end = message.rfind(after);
        message.starts_with(before) && end != message.npos && end > before.size())
      return std::string(message.substr(before.size(), end - before.size()));
  return "";
}

std::vector<Diagnostic> parse_log(std::string_view log) {
  std::vector<Diagnostic> found;
  std::vector<Note> pending;
  for (const std::string_view line : split(log, '\n')) {
    std::optional<Heading> heading = heading_in(line);
    if (heading && heading->kind != "note") {
      found.push_back({.level = heading->kind == "error" ? Level::error : Level::warning,
                       .where = heading->where,
                       .message = heading->message,
                       .notes = std::exchange(pending, {})});
    } else if (auto before = context_before(line)) {
      pending.push_back(std::move(*before));
    } else if (!found.empty()) {
      if (heading) found.back().notes.push_back({heading->where, heading->message});
      if (auto after = context_after(line, found.back().where)) found.back().notes.push_back(std::move(*after));
    }
    if (!found.empty()) found.back().log.append(line).append("\n");
  }
  return found;
}

std::vector<std::string> missing_headers(std::string_view log) {
  std::vector<std::string> names;
  for (const Diagnostic& error : errors_in(log))
    if (std::string name = missing_header(error.message); !name.empty()) names.push_back(std::move(name));
  return names;
}

std::set<std::size_t> errors_in_numbered_files(std::string_view log, std::string_view prefix) {
  std::set<std::size_t> numbers;
  for (const Diagnostic& error : errors_in(log))
    if (const std::string_view file = error.where.file; file.starts_with(prefix))
      numbers.insert(leading_number<std::size_t>(file.substr(prefix.size())));
  return numbers;
}

bool has_only_generated_errors(std::string_view log) {
  return std::ranges::all_of(errors_in(log), [](const Diagnostic& error) {
    return error.where.file.empty() || error.where.file.starts_with('<') || error.where.file == "__nv_name_map";
  });
}

std::size_t distance_from_success(std::string_view log) {
  constexpr std::size_t far = SIZE_MAX - 1;
  return log.empty() ? SIZE_MAX : missing_headers(log).empty() ? errors_in(log).size() : far;
}

std::string host_call_errors(std::string_view log, const std::vector<std::string>& callers) {
  constexpr std::string_view from = "from a __host__ __device__ function(\"";
  const std::vector<Diagnostic> warnings = parse_log(log);
  std::string errors;
  for (const std::string& caller : callers) {
    const auto warning = std::ranges::find_if(warnings, [&](const Diagnostic& each) {
      const std::size_t at = each.message.find(from);
      return at != std::string::npos &&
             last_name(split(std::string_view(each.message).substr(at + from.size()), '"').front()) ==
                 last_name(caller);
    });
    const std::string place =
        warning == warnings.end() ? "" : fmt::format("{}({}): ", warning->where.file, warning->where.line);
    errors += fmt::format("{}error: a kernel reaches {}, which calls a function that only the host has, so nvcc would "
                          "drop the kernel's code; mark that one __device__, or keep the kernel from it (with Eigen, "
                          "assign inverse() to a matrix of its own)\n",
                          place, caller);
    if (warning != warnings.end()) errors += fmt::format("{}note: {}\n", place, warning->message);
  }
  return errors;
}

} // namespace kiln::rtc
