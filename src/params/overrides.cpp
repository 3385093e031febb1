#include "src/json/encoding.hpp"
#include "src/params/decimal.hpp"
#include "src/params/keys.hpp"
#include "src/params/layer.hpp"
#include "src/params/terms.hpp"
#include "src/support/lists.hpp"
#include "src/support/text.hpp"

#include <algorithm>

namespace kiln::params {
namespace {

using json::Kind;
using json::Node;

std::string short_json(const Node& node) {
  if (node.kind == Kind::string) return string_literal(node.text.substr(0, 80));
  if (node.kind == Kind::object) return "VALUE";
  if (node.kind != Kind::array) return node.text.substr(0, 40);
  if (node.children.size() > 3) return "[...]";
  return "[" + join(transformed(node.children, short_json), ", ") + "]";
}

/// Collects `"NAME": VALUE` for the parameters that a file of the wrong shape tries to set.
void collect_intent(const ProgramData& program, const Node& object, const std::string& prefix,
                    std::vector<std::string>& members) {
  constexpr std::size_t most_shown = 4;
  if (object.kind != Kind::object) return;
  for (const Node& member : object.children) {
    if (members.size() == most_shown) return;
    const std::string key = prefix + member.key;
    const Node* given = member.find("default");
    if (program.find(key))
      members.push_back('"' + key + "\": " + short_json(given != nullptr ? *given : member));
    else if (member.key == "constants" || member.key == "kernels")
      collect_intent(program, member, prefix, members);
    else if (program.kernel_index.contains(key))
      collect_intent(program, member, key + ".", members);
  }
}

void refuse_wrong_shape(const ProgramData& program, const Document& document) {
  std::vector<std::string> intent;
  for (const Node& member : document.root().children) {
    if (std::ranges::count(keys::overrides, member.key) != 0) continue;
    const bool is_value = program.find(member.key) || program.kernel_index.contains(member.key);
    const bool is_selector = member.kind == Kind::object && Selector::is_valid(member.key);
    if (!is_value && !is_selector && std::ranges::count(keys::defaults, member.key) == 0) return;

    collect_intent(program, document.root(), "", intent);
    std::string shape = R"({"set": {)" + (intent.empty() ? R"("NAME": VALUE)" : join(intent, ", ")) + "}}";
    std::string cause = " belongs in a defaults file; an override file changes values only, under \"set\"";
    if (is_value) {
      cause = " must stand under \"set\" in an override file";
    } else if (is_selector) {
      cause = " must stand under \"targets\" in an override file";
      shape = R"({"targets": {)" + string_literal(member.key) + R"(: {"NAME": VALUE}}})";
    }
    refuse(document.at_key(member), member.key, quote(member.key) + cause, {{.message = "write " + shape}});
  }
}

void read_tuned(const Document& document, const Node& tuned, Layer& layer) {
  document.limit(tuned, document.members(tuned).size(), most_selectors, "selectors");
  for (const Node& record : tuned.children) {
    TunedRecord result{.where = document.at_key(record)};
    for (const Node& member : document.members(record)) {
      if (member.key == "device") result.device = document.string(member);
      if (member.key == "compiler") result.compiler = document.string(member);
      if (member.key == "source") result.source = document.string(member);
      if ((member.key == "gain" || member.key == "evaluations") && !Decimal::parse(trim(member.text)))
        document.wrong_kind(member, {}, "a number");
    }
    layer.tuned.emplace_back(read_selector(document, record), std::move(result));
  }
}

/// A shell may or may not have taken the quotes away.
Node unquoted(std::string_view text) {
  text = trim(text);
  if (text.size() >= 2 && text.starts_with('"') && text.ends_with('"')) text = text.substr(1, text.size() - 2);
  return {.kind = Kind::string, .text = std::string(text)};
}

/// `[a, b]` or `a, b`. The commas of a function's arguments do not divide it.
Node list_in(std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']')) text = trim(text.substr(1, text.size() - 2));
  Node list{.kind = Kind::array};
  while (!text.empty()) {
    std::size_t end = 0;
    for (int depth = 0; end < text.size() && (text[end] != ',' || depth > 0); ++end)
      depth += text[end] == '(' ? 1 : text[end] == ')' ? -1 : 0;
    list.children.push_back(unquoted(text.substr(0, end)));
    text = trim(text.substr(std::min(end + 1, text.size())));
  }
  return list;
}

Layer layer_of(const ProgramData& program, SlotId slot, Term term, const char* name) {
  Layer layer{.sections = {{.layer = name}}};
  assign(program, layer.sections.front(), slot, std::move(term), Authority::overrides);
  return layer;
}

} // namespace

Layer read_overrides(const ProgramData& program, std::string_view bytes, const std::string& file) {
  const Document document(bytes, file);
  const Node& root = document.root();
  refuse_wrong_shape(program, document);
  document.allow_only(root, keys::overrides, "an override file");
  Layer layer;
  if (const Node* set = root.find("set"))
    layer.sections.push_back(read_section(program, document, *set, Authority::overrides));
  if (const Node* targets = root.find("targets"))
    read_targets(program, document, *targets, layer, Authority::overrides);
  if (const Node* tuned = root.find("tuned")) read_tuned(document, *tuned, layer);
  return layer;
}

Layer read_assignment(const ProgramData& program, std::string_view assignment) {
  const std::size_t equals = assignment.find('=');
  const std::string name(trim(assignment.substr(0, equals)));
  if (equals == std::string_view::npos || name.empty())
    refuse({}, name, "--set takes NAME=VALUE, not " + quote(assignment));
  const SlotId slot = settable_slot(program, name, {}, Authority::overrides);
  const std::string_view text = trim(assignment.substr(equals + 1));
  const bool takes_list = is_array(program.declaration(slot).type) || is_shape(program.slots[slot].role);
  const Document no_file;
  return layer_of(program, slot, TermReader(program, no_file, slot).value(takes_list ? list_in(text) : unquoted(text)),
                  "--set");
}

Layer single_value(const ProgramData& program, std::string_view name, const Value& value) {
  const SlotId slot = settable_slot(program, std::string(name), {}, Authority::overrides);
  const Document no_file;
  return layer_of(program, slot, TermReader(program, no_file, slot).value(value), "set()");
}

} // namespace kiln::params
