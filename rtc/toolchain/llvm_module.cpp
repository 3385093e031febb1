#include "rtc/toolchain/llvm_module.hpp"

#include "rtc/toolchain/elf.hpp"
#include "src/support/edits.hpp"
#include "src/support/text.hpp"

#include <algorithm>
#include <set>

namespace kiln::rtc {
namespace {

constexpr std::size_t no_offset = std::string_view::npos;

/// Calls `visit` with the sign, the name and what follows it, for each `@symbol` and `%register` outside strings.
template <class Visit> void for_each_value(std::string_view line, const Visit& visit) {
  const auto continues = [](char c) { return continues_identifier(c) || c == '.' || c == '$' || c == '-'; };
  for (std::size_t at = 0; (at = line.find_first_of("@%\";", at)) != no_offset && line[at] != ';';) {
    const char sign = line[at];
    const std::size_t begin = sign == '"' ? at : at + 1;
    const bool is_quoted = line.substr(begin).starts_with('"');
    const std::string_view rest = line.substr(begin + (is_quoted ? 1 : 0));
    const std::string_view name(rest.begin(),
                                is_quoted ? std::ranges::find(rest, '"') : std::ranges::find_if_not(rest, continues));
    at = std::min(line.size(), begin + name.size() + (is_quoted ? 2 : 0));
    if (sign != '"') visit(sign, name, line.substr(at));
  }
}

/// The first symbol in a global's first line is its own.
void read_values(std::string_view line, LlvmModule::Global& global) {
  for_each_value(line, [&](char sign, std::string_view name, std::string_view after) {
    const bool is_called = after.starts_with('(');
    if (sign == '%')
      global.calls_indirectly = global.calls_indirectly || is_called;
    else if (global.symbol.empty())
      global.symbol = name;
    else
      (is_called || global.has(" alias") ? global.calls : global.mentions).push_back(name);
  });
}

LlvmModule::Global global_in(std::string_view line) {
  LlvmModule::Global global{.text = line, .is_function = !line.starts_with('@')};
  if (global.is_function) {
    global.head = line.substr(0, line.find('@'));
    global.is_defined = line.starts_with("define ");
    if (const std::size_t at = line.rfind(" #"); at != no_offset)
      global.attribute_group = split(line.substr(at + 2), ' ').front();
  } else {
    const std::string_view rest = line.substr(std::min(line.find(" = "), line.size() - 1) + 1).substr(1);
    const std::size_t kind = std::min({rest.find(" global "), rest.find(" constant "), rest.find(" alias ")});
    global.head = rest.substr(0, kind == no_offset ? 0 : rest.find(' ', kind + 1));
    global.is_defined = !global.head.starts_with(" external ");
  }
  read_values(line, global);
  return global;
}

} // namespace

LlvmModule::LlvmModule(std::string_view text) : text_(text) {
  constexpr std::string_view group = "attributes #";
  bool in_body = false;
  for (const std::string_view line : split(text, '\n')) {
    if (in_body) {
      Global& function = globals_.back();
      function.text = {function.text.begin(), line.end()};
      read_values(line, function);
      in_body = line != "}";
    } else if ((line.starts_with('@') && has(line, " = ")) || line.starts_with("define ") ||
               line.starts_with("declare ")) {
      globals_.push_back(global_in(line));
      by_symbol_.emplace(globals_.back().symbol, globals_.size() - 1);
      in_body = line.starts_with("define ");
    } else if (const std::size_t open = line.starts_with(group) ? line.find('{') : no_offset; open != no_offset) {
      groups_[split(line.substr(group.size()), ' ').front()] = line.substr(open + 1, line.rfind('}') - open - 1);
    }
  }
}

const LlvmModule::Global* LlvmModule::find(std::string_view symbol) const {
  const auto found = by_symbol_.find(symbol);
  return found == by_symbol_.end() ? nullptr : &globals_[found->second];
}

std::string_view LlvmModule::attributes(const Global& function) const {
  const auto found = groups_.find(function.attribute_group);
  return found == groups_.end() ? "" : found->second;
}

std::string LlvmModule::with_variables_exported(const std::function<std::string(const Global&)>& head_for,
                                                std::string_view suffix) const {
  std::vector<Edit> edits;
  std::set<std::string_view> exported;
  for (const Global& global : globals_) {
    if (global.is_function || !global.head.starts_with(" internal ")) continue;
    if (std::string head = head_for(global); !head.empty()) {
      edits.push_back(replacing(text_, global.head, std::move(head)));
      exported.insert(global.symbol);
    }
  }
  const auto rename = [&](std::string_view symbol) {
    if (exported.contains(symbol))
      edits.push_back(replacing(text_, symbol, std::string(symbol).append(".static.").append(suffix)));
  };
  for (const Global& global : globals_) {
    rename(global.symbol);
    std::ranges::for_each(global.mentions, rename);
  }
  return apply_edits(text_, edits);
}

std::string source_name_of_llvm(std::string_view symbol) {
  const std::size_t suffix = std::min({symbol.find(".static."), symbol.find(".intern."), symbol.find(".copy.")});
  return replace_all(demangle_symbol(symbol.substr(0, suffix)), "(anonymous namespace)::", "");
}

} // namespace kiln::rtc
