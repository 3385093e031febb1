#include "rtc/job/dialect.hpp"

#include "rtc/backend/log.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace kiln::rtc {
namespace {

using source::ImplicitName;

constexpr std::string_view whole_library_header = "kiln/whole_library.hpp";

Backend backend_of(const Unit& unit) { return unit.view.settings.target().backend(); }

bool has_dialect(const Unit& unit) { return !unit.is_full(); }

bool is_older_standard(const std::string& option) {
  return has(option, "std") && has_any(option, {"++98", "++03", "++11", "++14"});
}

bool lacks_int128(const Unit& unit) {
  const auto asks = [](const std::string& option) { return has(option, "device-int128"); };
  return backend_of(unit) == Backend::cuda && std::ranges::none_of(unit.first().options, asks);
}

/// By a constant or an option.
bool is_defined_outside(const Unit& unit, std::string_view macro) {
  return std::ranges::count(unit.macros, macro, &emit::Macro::name) != 0 ||
         std::ranges::any_of(unit.closure->options.macros, [&](const auto& each) { return each.first == macro; });
}

template <class Fits> bool has_directive(const Unit& unit, const Fits& fits) {
  return std::ranges::any_of(*unit.closure,
                             [&](const auto* file) { return std::ranges::any_of(file->scan.directives(), fits); });
}

/// The name that an error says is not declared, or nothing.
std::string_view undeclared_in(std::string_view message) {
  const std::size_t quote = message.find_first_of("\"'");
  if (quote == std::string_view::npos ||
      !has_any(message, {"is undefined", "undeclared identifier", "unknown type name", "no template named",
                         "was not declared", "does not name a type", "has not been declared"}))
    return {};
  return message.substr(quote + 1, message.find(message[quote], quote + 1) - quote - 1);
}

/// What the compiler says, and the source's line, which an old NVRTC does not show.
std::string context_of(const Unit& unit, const Diagnostic& error) {
  const auto file = std::ranges::find(unit.closure->files, error.where.file, &source::File::path);
  if (file == unit.closure->files.end()) return error.log;
  const std::vector<std::string_view> lines = split((*file)->scan.code(), '\n');
  const auto line = static_cast<std::size_t>(error.where.line);
  return line == 0 || line > lines.size() ? error.log : error.log + std::string(lines[line - 1]);
}

bool lacks_standard_name(const Unit& unit, const Diagnostic& error) {
  if (has_any(error.message, {"namespace \"std\" has no member", "in namespace 'std'", "not a member of 'std'",
                              "more than one instance of overloaded"}))
    return true;
  if (has(error.message, "followed by \"::\"") || undeclared_in(error.message) == "std")
    return has(context_of(unit, error), "std::");
  // After `using namespace std`, or one of the C library's.
  const std::string_view name = undeclared_in(error.message);
  return !name.empty() && std::ranges::any_of(source::builtin_headers(), [&](const source::BuiltinHeader& header) {
    return (header.name == "kiln/libcudacxx.hpp" && has(header.text, fmt::format("::{},", name))) ||
           (header.name == "cstring" && has(header.text, fmt::format("::{};", name)));
  });
}

} // namespace

Dialect::Giver Dialect::proposed_giver(const Unit& unit, const ImplicitName& name) const {
  const auto defines_it = [&](const source::Directive& each) {
    return each.keyword == "define" && each.macro() == name.name;
  };
  const auto tests_it = [&](const source::Directive& each) { return each.tests() && has(each.rest, name.name); };
  const bool is_own = is_defined_outside(unit, name.name);
  const Giver kiln = proposes_names_ ? Giver::kiln : Giver::nobody;
  // The source includes the header, though perhaps too late for a directive. The full compilers read it first.
  if (unit.builtins->reached.contains(name.header))
    return is_own                                                             ? Giver::source
           : has_directive(unit, defines_it) || has_directive(unit, tests_it) ? kiln
                                                                              : Giver::nobody;
  // Code that was written for NVRTC often declares the integer types itself.
  if (name.header == "cstdint") return Giver::nobody;
  if (is_own || has_directive(unit, defines_it)) return Giver::source;
  // Only an `#if` would go wrong in silence. The host's headers are slow, and a function's name may be anyone's.
  const bool can_wait = backend_of(unit) == Backend::cpu || name.is_of_cmath() || name.name.starts_with("__builtin");
  return can_wait && !has_directive(unit, tests_it) ? Giver::nobody : kiln;
}

Dialect::Givers Dialect::givers(const Unit& unit) const {
  Givers all = corrected_;
  for (const source::File* file : *unit.closure)
    for (const ImplicitName* name : file->implicit_names())
      if (!all.contains(name)) all[name] = proposed_giver(unit, *name);
  return all;
}

bool Dialect::has_whole_library(const Unit& unit) const {
  const auto needs_it = [](const std::string& name) {
    return source::needs_host_library(name) || name.starts_with("Eigen/");
  };
  return other_library_ != (backend_of(unit) == Backend::hip && std::ranges::any_of(unit.closure->outside, needs_it));
}

std::set<std::string> Dialect::includes(const Unit& unit, const Givers& all) const {
  std::set<std::string> headers;
  for (const auto& [name, giver] : all) {
    if (giver == Giver::kiln ||
        (giver == Giver::source && proposes_names_ && unit.builtins->reached.contains(name->header)))
      headers.emplace(name->header);
    if (giver == Giver::kiln && name->is_of_cmath()) headers.emplace("cmath");
  }
  if (other_library_ && backend_of(unit) == Backend::cuda)
    headers.emplace(whole_library_header);
  else if (other_library_ && has_whole_library(unit)) // hipcc's own headers bring these along.
    headers.insert({"algorithm", "cmath", "cstdlib", "cstring"});
  return headers;
}

std::string Dialect::before_prelude() const { return long_long_ ? "#define KILN_INT64_IS_LONG_LONG\n" : ""; }

std::string Dialect::after_prelude(const Unit& unit) const {
  if (!has_dialect(unit)) return "";
  const Givers all = givers(unit);
  const std::set<std::string> headers = includes(unit, all);
  if (headers.empty()) return "";
  std::string before;
  std::string after;
  for (const auto& [name, giver] : all) {
    if (giver == Giver::kiln && !name->is_macro) before += fmt::format("#define KILN_GIVES_{}\n", name->name);
    if (giver != Giver::source || !name->is_macro) continue;
    for (std::string* text : {&before, &after}) *text += fmt::format("#undef {}\n", name->name);
    for (const auto& [macro, value] : unit.closure->options.macros)
      if (macro == name->name) after += fmt::format("#define {} {}\n", macro, value);
  }
  for (const std::string& header : headers) before += "#include <" + header + ">\n";
  return before + after;
}

std::map<std::string_view, std::string_view> Dialect::apply(const Unit& unit, Job& job) const {
  if (!has_dialect(unit)) return {};
  if (cpp17_) std::ranges::replace_if(job.options, is_older_standard, "-std=c++17");
  if (lacks_int128(unit) && (int128_ || unit.closure->names("__SIZEOF_INT128__")))
    job.options.emplace_back("--device-int128");
  job.whole_library = has_whole_library(unit);
  // hiprtc's library includes built-in headers in turn.
  return source::BuiltinClosure(backend_of(unit), params::CompilerKind::rtc, includes(unit, givers(unit)),
                                job.whole_library && backend_of(unit) == Backend::hip)
      .headers;
}

bool Dialect::give_missing_names(const Unit& unit, const std::vector<Diagnostic>& errors) {
  bool gave = false;
  Givers known = givers(unit);
  for (const Diagnostic& error : errors) {
    const std::string_view missing = has(error.message, "register") ? "register" : undeclared_in(error.message);
    for (const ImplicitName* name : source::implicit_names_in(missing)) {
      if (known[name] == Giver::kiln || !given_.insert(name).second) continue;
      corrected_[name] = Giver::kiln;
      gave = true;
    }
  }
  return gave;
}

bool Dialect::leave_names_to_source(const Unit& unit, const std::vector<Diagnostic>& errors) {
  const std::size_t before = corrected_.size();
  Givers known = givers(unit);
  for (const Diagnostic& error : errors) {
    if (!undeclared_in(error.message).empty()) continue;
    // The line may be the source's own declaration of the name.
    for (const ImplicitName* name : source::implicit_names_in(context_of(unit, error)))
      if (known[name] == Giver::kiln || (name->is_macro && unit.builtins->reached.contains(name->header)))
        corrected_.emplace(name, Giver::source);
  }
  return corrected_.size() != before;
}

bool Dialect::correct(const Unit& unit, const std::vector<Diagnostic>& errors) {
  if (!has_dialect(unit)) return false;
  const auto turn_on = [&](bool& part, const auto& is_sign) {
    return !part && (part = std::ranges::any_of(errors, is_sign));
  };
  const bool is_amd = backend_of(unit) == Backend::hip;
  const auto is_too_new = [&](const Diagnostic& error) {
    return error.where.file.starts_with("<kiln>/") && std::ranges::any_of(unit.first().options, is_older_standard);
  };
  const auto wants_other_library = [&](const Diagnostic& error) {
    const std::string missing = missing_header(error.message);
    // What proposed it may be in a dead branch.
    if (has_whole_library(unit)) return missing.empty() && source::implicit_names_in(context_of(unit, error)).empty();
    return lacks_standard_name(unit, error) ||
           (is_amd && !missing.empty() && (source::needs_host_library(missing) || error.where.file.starts_with('/')));
  };
  // Behind an alias or a template, the error may be any.
  const auto wants_long_long = [&](const Diagnostic& error) {
    const auto is_named = [&](const char* type) { return unit.closure->names(type); };
    const bool is_mismatch = has_any(error.message, {"no instance of", "incompatible", "redeclaration", "cannot be"});
    return backend_of(unit) == Backend::cuda && missing_header(error.message).empty() &&
           undeclared_in(error.message).empty() &&
           (has_any(context_of(unit, error), {"int64_t", "intptr_t", "intmax_t", "int_fast"}) ||
            (is_mismatch && has(error.log, "long")) ||
            std::ranges::any_of(std::array{"int64_t", "uint64_t", "intptr_t", "uintptr_t"}, is_named));
  };
  const auto wants_int128 = [&](const Diagnostic& error) {
    return lacks_int128(unit) && has_any(error.message, {"int128", "128-BIT"});
  };
  // A name in a dead branch may have brought a header that clashes with the source's own `std`.
  const auto is_proposed = [&](const auto& each) {
    return each.second == Giver::kiln && !corrected_.contains(each.first);
  };
  const auto stop_proposing = [&] {
    return std::ranges::any_of(givers(unit), is_proposed) && std::exchange(proposes_names_, false);
  };
  // The order is that of how sure each sign is.
  return turn_on(cpp17_, is_too_new) || turn_on(int128_, wants_int128) || give_missing_names(unit, errors) ||
         turn_on(other_library_, wants_other_library) || leave_names_to_source(unit, errors) ||
         turn_on(long_long_, wants_long_long) || stop_proposing();
}

} // namespace kiln::rtc
