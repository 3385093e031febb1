#include "src/params/document.hpp"

#include "src/json/encoding.hpp"
#include "src/params/decimal.hpp"
#include "src/params/model.hpp"
#include "src/support/lists.hpp"
#include "src/support/text.hpp"

#include <algorithm>

namespace kiln::params {

using json::Kind;
using json::Node;

Document::Document(std::string_view bytes, std::string file)
    : file_(std::move(file)), text_(decode_text(bytes, file_).text), root_(json::parse(text_, file_)) {
  if (root_.kind != Kind::object) refuse(at(root_), "", "the file must hold an object, not " + root_.describe());
  check_format();
  for (const char* key : {"$schema", "doc"})
    if (const Node* text = root_.find(key)) (void)string(*text);
}

void Document::check_format() const {
  const Node* format = root_.find("format");
  if (format == nullptr) return;
  const std::optional<Decimal> number = Decimal::parse(trim(format->text));
  const std::optional<Value> version = number ? number->as(Type::u32) : std::nullopt;
  if (!version || *version == Value(0U)) wrong_kind(*format, {}, "1");
  if (*version != Value(1U))
    refuse(at(*format), "format", "format " + version->text() + " needs a newer kiln; this one reads format 1");
}

void Document::wrong_kind(const Node& node, std::string_view key, std::string_view wanted) const {
  const std::string name(key.empty() ? node.key : key);
  refuse(at(node), name, quote(name) + " takes " + std::string(wanted) + ", not " + node.describe());
}

const std::vector<Node>& Document::members(const Node& node, std::string_view key) const {
  if (node.kind != Kind::object) wrong_kind(node, key, "an object");
  return node.children;
}

const std::string& Document::string(const Node& node, std::string_view key) const {
  if (node.kind != Kind::string) wrong_kind(node, key, "a string");
  return node.text;
}

bool Document::boolean(const Node& node) const {
  const std::optional<bool> value = bool_in(node);
  if (!value) wrong_kind(node, {}, "true or false");
  return *value;
}

std::span<const Node> Document::list(const Node& node, std::size_t most) const {
  if (node.kind == Kind::string) return {&node, 1};
  if (node.kind != Kind::array) wrong_kind(node, {}, "a list");
  limit(node, node.children.size(), most, "entries in " + quote(node.key));
  return node.children;
}

std::vector<std::string> Document::strings(const Node& node) const {
  return transformed(list(node), [&](const Node& item) { return string(item, node.key); });
}

void Document::limit(const Node& node, std::size_t count, std::size_t most, std::string_view what) const {
  if (count > most)
    refuse(at(node), node.key, "there are more than the limit of " + std::to_string(most) + " " + std::string(what));
}

void Document::allow_only(const Node& object, Keys keys, std::string_view owner) const {
  for (const Node& member : members(object)) {
    if (std::ranges::find(keys, member.key) != keys.end()) continue;
    const std::vector<std::string> known(keys.begin(), keys.end());
    std::string advice = suggestion(member.key, known);
    if (advice.empty()) advice = "; the keys are " + join(known, ", ");
    refuse(at_key(member), member.key, "unknown key " + quote(member.key) + " in " + std::string(owner) + advice);
  }
}

std::optional<bool> bool_in(const Node& node) {
  const std::string word = lower_case(trim(node.text).substr(0, 6));
  if (word == "true" || word == "false") return word == "true";
  return std::nullopt;
}

} // namespace kiln::params
