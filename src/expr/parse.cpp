#include "src/expr/expression.hpp"
#include "src/expr/operators.hpp"
#include "src/json/encoding.hpp"
#include "src/support/text.hpp"

#include <algorithm>
#include <charconv>

namespace kiln::expr {
namespace {

constexpr bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; }

std::int64_t integer_literal(std::string_view word) {
  std::string digits = lower_case(replace_all(std::string(word), "'", ""));
  for (int i = 0; i < 2 && digits.ends_with('l'); ++i) digits.pop_back();
  const int base = digits.starts_with("0x") ? 16 : digits.starts_with("0b") ? 2 : 10;
  if (base == 10 && digits.size() > 1 && digits[0] == '0' && is_digit(digits[1]))
    throw Fault(quote(word) + " would be octal in C++; drop the leading zero");
  std::int64_t value = 0;
  const char* last = digits.data() + digits.size();
  const auto [end, error] = std::from_chars(digits.data() + (base == 10 ? 0 : 2), last, value, base);
  if (error == std::errc::result_out_of_range) throw Fault(quote(word) + " overflows int64");
  if (error != std::errc{} || end != last) throw Fault(quote(word) + " is not an integer");
  return value;
}

class Parser {
public:
  Parser(std::string_view text, const Lookup& lookup) : rest_(text), lookup_(lookup) {}

  std::vector<Node> all() {
    conditional(0);
    if (!rest().empty()) unexpected("an operator");
    return std::move(nodes_);
  }

private:
  std::string_view rest() {
    while (!rest_.empty() && is_blank(rest_.front())) rest_.remove_prefix(1);
    return rest_;
  }

  bool sees(std::string_view token) {
    if (!rest().starts_with(token.front()) || !rest_.starts_with(token)) return false;
    return !starts_identifier(token[0]) || rest_.size() == token.size() || !continues_identifier(rest_[token.size()]);
  }

  bool take(std::string_view token) {
    const bool found = sees(token);
    if (found) rest_.remove_prefix(token.size());
    return found;
  }

  void expect(std::string_view token) {
    if (!take(token)) unexpected(quote(token));
  }

  [[noreturn]] void unexpected(const std::string& wanted) {
    if (rest().empty()) throw Fault("expected " + wanted + " at the end");
    const char* advice = sees(",") ? "; a number has no comma" : sees("=") ? "; equality is ==" : "";
    throw Fault("expected " + wanted + " before " + quote(rest_) + advice);
  }

  int add(Node node) {
    if (nodes_.size() == most_nodes)
      throw Fault("there are more than the limit of " + std::to_string(most_nodes) + " operands and operators");
    nodes_.push_back(node);
    return static_cast<int>(nodes_.size()) - 1;
  }

  int conditional(int depth) {
    const int condition = binary(1, depth);
    if (!take("?")) return condition;
    const int yes = conditional(depth + 1);
    expect(":");
    return add({.op = Op::choose, .first = condition, .second = yes, .third = conditional(depth + 1)});
  }

  int binary(int least_precedence, int depth) {
    int left = unary(depth);
    while (!rest().empty()) {
      const auto* next = std::ranges::find_if(
          binary_operators, [&](const Spelling& one) { return one.text.front() == rest_.front() && sees(one.text); });
      if (next == binary_operators.end() || next->precedence < least_precedence) break;
      refuse_increment();
      take(next->text);
      left = add({.op = next->op, .first = left, .second = binary(next->precedence + 1, depth)});
    }
    return left;
  }

  void refuse_increment() {
    if (sees("++") || sees("--")) throw Fault(quote(rest_.substr(0, 2)) + " would change a value");
  }

  int unary(int depth) {
    if (depth > deepest_nesting)
      throw Fault("the nesting is deeper than the limit of " + std::to_string(deepest_nesting));
    if (!rest().empty() && continues_identifier(rest_.front()) && !sees("not")) return operand(depth);
    refuse_increment();
    if (take("+")) return unary(depth + 1);
    for (const Spelling& one : unary_operators)
      if (take(one.text)) return add({.op = one.op, .first = unary(depth + 1)});
    if (!take("(")) return operand(depth);
    const int inner = conditional(depth + 1);
    expect(")");
    return inner;
  }

  int operand(int depth) {
    if (rest().empty() || !continues_identifier(rest_[0])) unexpected("a number or a name");
    const bool is_number = is_digit(rest_[0]);
    const auto* end = std::ranges::find_if_not(
        rest_, [&](char c) { return continues_identifier(c) || c == '.' || (is_number && c == '\''); });
    const std::string_view word(rest_.begin(), end);
    rest_.remove_prefix(word.size());
    if (is_number) return add({.value = integer_literal(word)});
    if (word == "true" || word == "false") return add({.value = word == "true" ? 1 : 0});
    if (sees("::")) throw Fault("a kernel's parameter is named with a dot, not with '::'");
    return take("(") ? call(word, depth + 1) : add(lookup_(word));
  }

  int call(std::string_view name, int depth) {
    const auto* function = std::ranges::find(functions, name, &Spelling::text);
    if (function == functions.end())
      throw Fault("there is no function " + quote(name) + "; there are min, max and ceil_div");
    int result = conditional(depth);
    int count = 1;
    for (; take(","); ++count)
      result = add({.op = function->op, .first = result, .second = conditional(depth + count)});
    expect(")");
    if (count < 2 || (count > 2 && function->op == Op::ceil_div)) throw Fault(std::string(name) + " takes two values");
    return result;
  }

  std::string_view rest_;
  const Lookup& lookup_;
  std::vector<Node> nodes_;
};

} // namespace

std::vector<std::size_t> Expression::variables() const {
  std::vector<std::size_t> found;
  for (const Node& node : nodes)
    if (node.op == Op::variable) found.push_back(static_cast<std::size_t>(node.value));
  return found;
}

Expression parse(std::string_view text, const Lookup& lookup) {
  Expression expression{.text = std::string(trim(text)), .nodes = Parser(text, lookup).all()};
  std::ranges::replace_if(expression.text, is_blank, ' ');
  return expression;
}

} // namespace kiln::expr
