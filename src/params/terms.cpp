#include "src/params/terms.hpp"

#include "src/json/encoding.hpp"
#include "src/params/decimal.hpp"
#include "src/params/names.hpp"
#include "src/params/range.hpp"
#include "src/support/text.hpp"

#include <algorithm>

namespace kiln::params {
namespace {

/// A lone unknown word is more likely a value of the wrong type than an expression, and is reported as one.
struct UnknownName : expr::Fault {
  using expr::Fault::Fault;
};

std::optional<SlotId> find_visible(const ProgramData& program, std::string_view name, const Owner& owner) {
  const std::optional<SlotId> outer = program.find(name);
  if (owner.kernel == no_kernel) return outer;
  const std::optional<SlotId> own = program.find_in(owner.kernel, name);
  // In `"items": "2 * items"` the name can only mean the program's constant.
  const bool is_itself = own && owner.slot && (own == owner.slot || own == program.shape_of(*owner.slot));
  const bool gives_way = is_itself || (own && is_optional(program.slots[*own].role));
  return own && !(gives_way && outer) ? own : outer;
}

/// `mode.fast` is the position of that name among the enum's values.
std::optional<std::int64_t> find_enumerator(const ProgramData& program, std::string_view name, const Owner& owner) {
  const std::size_t dot = name.rfind('.');
  if (dot == std::string_view::npos) return std::nullopt;
  const std::optional<SlotId> slot = find_visible(program, name.substr(0, dot), {.kernel = owner.kernel});
  if (!slot || program.declaration(*slot).type != Type::enumeration) return std::nullopt;
  const NameIndex& positions = program.declaration(*slot).literal_values;
  const auto found = positions.find(name.substr(dot + 1));
  return found == positions.end() ? std::nullopt : std::optional(static_cast<std::int64_t>(found->second));
}

void require_readable(const ProgramData& program, SlotId slot, const Owner& owner) {
  const Role role = program.slots[slot].role;
  const Type type = program.declaration(slot).type;
  const bool in_blocks = owner.slot && program.slots[*owner.slot].role == Role::blocks;
  if (role == Role::sm_count && !in_blocks) throw expr::Fault("only 'blocks', which is never baked, may use sm_count");
  if (role == Role::blocks && owner.slot && !in_blocks)
    throw expr::Fault(program.key(slot) + " is never baked, so only an assert or another 'blocks' may use it");
  if (role == Role::math || is_budget(role)) throw expr::Fault(program.key(slot) + " cannot be read");
  if (!is_integer(type) && type != Type::boolean && type != Type::enumeration)
    throw expr::Fault(program.key(slot) + " is " + with_article(type) + ", but expressions take integers and bools" +
                      (type == Type::f32 ? R"(; with no "type", a default like 4.0 is a float)" : ""));
}

expr::Node look_up(const ProgramData& program, std::string_view name, const Owner& owner) {
  if (const std::optional<SlotId> slot = find_visible(program, name, owner)) {
    require_readable(program, *slot, owner);
    return {.op = expr::Op::variable, .value = static_cast<std::int64_t>(*slot)};
  }
  if (const std::optional<std::int64_t> position = find_enumerator(program, name, owner)) return {.value = *position};
  throw UnknownName(program.unknown(name, owner.kernel));
}

bool has_leading_zero(std::string_view number) {
  if (number.starts_with('-') || number.starts_with('+')) number.remove_prefix(1);
  return number.size() > 1 && number[0] == '0' && is_digit(number[1]);
}

} // namespace

expr::Expression read_expression(const ProgramData& program, std::string_view text, const Owner& owner,
                                 const Location& where) {
  try {
    return expr::parse(text, [&](std::string_view name) { return look_up(program, name, owner); });
  } catch (const expr::Fault& fault) {
    if (!owner.slot) refuse(where, "asserts", "in the assert " + quote(text) + ": " + fault.what());
    const std::string key = program.key(*owner.slot);
    const bool is_stray_word =
        dynamic_cast<const UnknownName*>(&fault) != nullptr && std::ranges::all_of(trim(text), continues_identifier);
    const std::string opening =
        is_stray_word ? key + " is " + with_article(program.declaration(*owner.slot).type) + ", and cannot be "
                      : "in " + key + " = ";
    refuse(where, key, opening + quote(text) + ": " + fault.what());
  }
}

Value result_as(std::int64_t result, Type type) {
  if (type == Type::boolean) return result != 0;
  if (std::optional<Value> value = convert(result, type)) return *value;
  throw expr::Fault("the result " + std::to_string(result) + " overflows " + with_article(type));
}

void TermReader::fail(const Location& where, const std::string& rest) const {
  const std::string key = program_.key(slot_);
  refuse(where, key, key + rest);
}

void TermReader::wrong_type(const Location& where, const std::string& given, const std::string& advice) const {
  const std::string wanted =
      is_shape(program_.slots[slot_].role) ? "one to three ints" : with_article(program_.declaration(slot_).type);
  fail(where, " is " + wanted + ", and cannot be " + given + advice);
}

std::optional<Value> TermReader::number(const json::Node& node, Type type) const {
  const std::string_view text = trim(node.text);
  if (const std::optional<double> special = is_floating(type) ? special_float(text) : std::nullopt)
    return convert(*special, type);
  const std::optional<Decimal> decimal = Decimal::parse(text);
  if (!decimal || (!is_floating(type) && has_leading_zero(text))) return std::nullopt;
  const std::string given = std::string(text.substr(0, 40));
  if (type == Type::f32 && program_.declaration(slot_).has_implied_type && !decimal->fits_a_float())
    fail(document_.at(node), " is a float only for want of a type, and a float cannot hold " + given +
                                 R"(; in the defaults, declare it with "type": "double", or with "float" to round)");
  if (std::optional<Value> value = decimal->as(type)) return value;
  if (type == Type::boolean) wrong_type(document_.at(node), given, "; write true or false");
  if (!is_floating(type) && decimal->has_fraction()) wrong_type(document_.at(node), given, ", which has a fraction");
  fail(document_.at(node), " = " + given + " overflows the range of " + with_article(type));
}

Term TermReader::computed(const json::Node& node, Type type) const {
  Term term{.where = document_.at(node)};
  const Owner owner{.kernel = program_.slots[slot_].kernel, .slot = slot_};
  term.expression = read_expression(program_, node.text, owner, term.where);
  try {
    // What needs no name is settled now, whichever target it is for.
    const auto result = expr::evaluate(*term.expression, [](SlotId) { return std::nullopt; });
    if (result) term.literal = result_as(*result, type);
  } catch (const expr::Fault& fault) {
    fail(term.where, " = " + quote(node.text) + ": " + fault.what());
  }
  return term;
}

Term TermReader::scalar(const json::Node& node) const {
  using json::Kind;
  const Type type = element_of(program_.declaration(slot_).type);
  Term term{.where = document_.at(node)};
  const bool is_string = node.kind == Kind::string;
  if (is_choice(type)) {
    if (is_string) term.literal = tidy_spaces(node.text);
  } else if (const std::optional<bool> truth = node.kind == Kind::number ? std::nullopt : bool_in(node)) {
    if (type == Type::boolean) term.literal = *truth;
  } else if (is_string || (node.kind == Kind::number && type != Type::boolean)) {
    term.literal = number(node, type);
    if (!term.literal && !is_floating(type) && !trim(node.text).empty()) return computed(node, type);
  }
  if (term.literal) return term;

  std::string advice;
  if (type == Type::boolean) advice = "; write true or false";
  if (is_floating(type) && is_string)
    advice = node.text.find(',') != std::string::npos ? "; write a decimal point, not a comma"
                                                      : "; write a number: only integers and bools take expressions";
  wrong_type(term.where, node.describe(), advice);
}

Term TermReader::list(const json::Node& node) const {
  Term term{.where = document_.at(node)};
  if (node.children.empty()) wrong_type(term.where, "an empty list");
  for (const json::Node& item : node.children) term.items.push_back(scalar(item));
  return term;
}

Term TermReader::value(const json::Node& node) const {
  const Type type = program_.declaration(slot_).type;
  const bool is_list = node.kind == json::Kind::array;
  if (is_list && is_shape(program_.slots[slot_].role)) {
    if (node.children.size() > 3) wrong_type(document_.at(node), "a list of " + std::to_string(node.children.size()));
    return node.children.size() == 1 ? scalar(node.children[0]) : list(node);
  }
  if (!is_array(type)) return scalar(node);
  if (!is_list) wrong_type(document_.at(node), node.describe(), "; write a list");
  Term term = list(node);
  if (std::optional<Value> literal = literal_value(term, type)) return {term.where, std::move(literal)};
  return term;
}

Term TermReader::value(const Value& given) const {
  if (const auto* text = std::get_if<std::string>(&given.data()))
    return value(json::Node{.kind = json::Kind::string, .text = *text});
  const bool is_list = is_array(type_of(given));
  const bool is_extents = is_list && is_shape(program_.slots[slot_].role);
  const Type type = is_extents ? Type::i32_array : program_.declaration(slot_).type;
  const std::optional<Value> converted = convert(given, type, Rounding::nearest);
  if (!converted || (type_of(given) == Type::boolean && type != Type::boolean)) wrong_type({}, quote(given.text()));
  if (!is_list) return {.literal = converted};

  const std::vector<Value> elements = elements_of(*converted);
  if (elements.empty() || (is_extents && elements.size() > 3))
    wrong_type({}, "a list of " + std::to_string(elements.size()));
  if (!is_extents) return {.literal = converted};
  Term shape;
  for (const Value& extent : elements) shape.items.push_back({.literal = extent});
  return shape;
}

} // namespace kiln::params
