#include "rtc/tune/output/json_edit.hpp"

#include "rtc/tune/output/text.hpp"
#include "src/json/reader.hpp"

namespace kiln::tuning {
namespace {

constexpr std::string_view blank = " \t\r\n";
constexpr std::string_view line_ends = "\r\n";

const json::Node* find_dotted(const json::Node& object, std::string_view name) {
  for (const json::Node& child : object.children) {
    if (child.key == name) return &child;
    if (!name.starts_with(child.key + ".")) continue;
    const std::string_view rest = name.substr(child.key.size() + 1);
    if (child.kind == json::Kind::object) {
      if (const json::Node* found = find_dotted(child, rest)) return found;
    } else if (const std::size_t extent = std::string_view("xyz").find(rest); rest.size() == 1 && extent < 3) {
      if (extent < child.children.size()) return &child.children[extent];
      if (extent == 0) return &child;
    }
  }
  return nullptr;
}

/// Between an object's last value and its closing brace there is only white space, comments and perhaps a comma.
bool holds_comma(std::string_view gap) {
  for (std::size_t at = gap.find_first_of(",/"); at < gap.size(); at = gap.find_first_of(",/", at)) {
    if (gap[at] == ',') return true;
    at = gap[at + 1] == '/' ? gap.find_first_of(line_ends, at) : gap.find("*/", at + 2) + 2;
  }
  return false;
}

std::string indent_at(const std::string& text, std::size_t offset) {
  const std::size_t line = text.find_last_of(line_ends, offset) + 1;
  return text.substr(line, text.find_first_not_of(" \t", line) - line);
}

void append_member(std::string& text, const json::Node& object, const std::string& member) {
  const std::size_t open = object.begin.offset;
  const std::size_t close = object.end - 1;
  const std::size_t after_content = text.find_last_not_of(blank, close - 1) + 1;
  const std::string line_end = line_end_of(text);
  const bool on_one_line = text.find_first_of(line_ends, open) > close;

  if (object.children.empty()) {
    const std::string outer = line_end + indent_at(text, open);
    text.replace(after_content, close - after_content, outer + "  " + member + outer);
    return;
  }
  const json::Node& last = object.children.back();
  const bool has_comma = holds_comma(std::string_view(text).substr(last.end, close - last.end));
  text.insert(after_content, (on_one_line ? " " : line_end + indent_at(text, last.key_begin.offset)) + member);
  if (!has_comma) text.insert(last.end, ",");
}

} // namespace

std::string line_end_of(const std::string& text) {
  for (const char* end : {"\r\n", "\r"})
    if (text.find(end) != std::string::npos) return end;
  return "\n";
}

std::string with_member(std::string text, const std::string& file, const std::vector<std::string>& path,
                        const std::string& literal) {
  const json::Node root = json::parse(text, file);
  const json::Node* node = &root;
  for (std::size_t depth = 0; depth < path.size(); ++depth) {
    if (node->kind != json::Kind::object)
      throw InputError(
          Diagnostic{.where = node->begin.in(file), .message = "expected an object, not " + node->describe()});
    const bool is_last = depth + 1 == path.size();
    const json::Node* child = is_last ? find_dotted(*node, path[depth]) : node->find(path[depth]);
    if (child == nullptr) {
      append_member(text, *node, json_literal(path[depth]) + ": " + (is_last ? literal : "{}"));
      return is_last ? text : with_member(std::move(text), file, path, literal);
    }
    node = child;
  }
  return text.replace(node->begin.offset, node->end - node->begin.offset, literal);
}

} // namespace kiln::tuning
