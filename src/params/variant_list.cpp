#include "src/params/variant_list.hpp"

#include "src/json/encoding.hpp"
#include "src/params/decimal.hpp"
#include "src/params/keys.hpp"
#include "src/params/model.hpp"
#include "src/support/lists.hpp"
#include "src/support/text.hpp"
#include "src/target/limits.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <cmath>

namespace kiln::params {
namespace {

/// Nothing unless the text is a number that the type holds.
template <class T> std::optional<T> number_in(std::string_view text) {
  const std::optional<Decimal> number = Decimal::parse(trim(text));
  const std::optional<Value> value = number ? number->as(type_of(T{})) : std::nullopt;
  return value ? std::optional(std::get<T>(value->data())) : std::nullopt;
}

class VariantReader {
public:
  VariantReader(const Document& document, const std::string& key) : document_(document), key_(key) {}

  [[nodiscard]] VariantList::Entry entry(const json::Node& node) const {
    VariantList::Entry made{.where = document_.at(node)};
    const std::vector<json::Node>& members = document_.members(node, "an entry of " + key_);
    document_.allow_only(node, keys::variant, "a variant");
    if (node.find("threads") == nullptr)
      refuse(made.where, key_, R"(a variant needs "threads", the block that it serves)");
    for (const json::Node& member : members) {
      if (member.key == "threads") made.variant.threads = extents(member, 1024);
      if (member.key == "grid") made.variant.grid = extents(member, std::numeric_limits<int>::max());
      if (member.key == "bake") made.variant.bakes = document_.boolean(member);
      if (member.key == "min_blocks") made.variant.min_blocks = number(member, member.key, 0, 1024);
      if (member.key == "max_registers") made.variant.max_registers = number(member, member.key, 0, 1024);
      if (member.key == "hint") made.variant.hint = hint(member);
      if (member.key == "arguments")
        for (const json::Node& each : document_.members(member)) made.arguments.push_back(argument(each));
    }
    return made;
  }

private:
  [[nodiscard]] int number(const json::Node& node, const std::string& name, int least, int most) const {
    const std::optional<int> value = number_in<int>(node.text);
    if (!value || *value < least || *value > most)
      document_.wrong_kind(node, name, fmt::format("a whole number from {} to {}", least, most));
    return *value;
  }

  [[nodiscard]] Extents extents(const json::Node& node, int most) const {
    const auto given = node.kind == json::Kind::array ? std::span(node.children) : std::span(&node, 1);
    Extents all{1, 1, 1};
    if (given.empty() || given.size() > all.size()) document_.wrong_kind(node, {}, "one to three extents");
    for (std::size_t axis = 0; axis < given.size(); ++axis) all.at(axis) = number(given[axis], node.key, 1, most);
    return all;
  }

  [[nodiscard]] Hint hint(const json::Node& node) const {
    const auto* found = std::ranges::find(hint_names, lower_case(trim(document_.string(node))));
    if (found == hint_names.end())
      refuse(document_.at(node), key_,
             fmt::format("{} is no hint; there are {}", quote(node.text), fmt::join(hint_names, ", ")));
    return static_cast<Hint>(found - hint_names.begin());
  }

  [[nodiscard]] VariantList::Argument argument(const json::Node& node) const {
    const std::vector<std::string_view> parts = split(node.key, '+');
    const auto position = number_in<std::uint32_t>(parts.front());
    const auto offset = number_in<std::uint32_t>(parts.size() == 2 ? parts.back() : "0");
    if (parts.size() > 2 || position.value_or(0) == 0 || !offset)
      refuse(document_.at_key(node), key_,
             quote(node.key) + R"( names no argument; write "3" for the third, or "3+8" for its member at byte 8)");
    const std::optional<bool> flag = bool_in(node);
    if (!flag && node.kind != json::Kind::number && node.kind != json::Kind::string)
      document_.wrong_kind(node, "argument " + node.key, "a number");
    return {
        {*position - 1, *offset}, flag ? (*flag ? "1" : "0") : std::string(trim(node.text)), document_.at_key(node)};
  }

  const Document& document_;
  const std::string& key_;
};

template <class Real, class Bits> std::optional<std::uint64_t> bits_of_real(std::string_view text) {
  const std::optional<Real> real = number_in<Real>(text);
  return real ? std::optional<std::uint64_t>(std::bit_cast<Bits>(*real)) : std::nullopt;
}

/// The IR does not say whether an integer is signed.
std::optional<std::uint64_t> bits_of(std::string_view text, const Scalar& scalar) {
  if (scalar.is_float)
    return scalar.bytes == sizeof(float) ? bits_of_real<float, std::uint32_t>(text)
                                         : bits_of_real<double, std::uint64_t>(text);
  const std::uint64_t most = ~std::uint64_t{0} >> (64 - (8 * scalar.bytes));
  if (const auto positive = number_in<std::uint64_t>(text)) return *positive <= most ? positive : std::nullopt;
  const auto negative = number_in<std::int64_t>(text);
  if (!negative || ~static_cast<std::uint64_t>(*negative) > most / 2) return std::nullopt;
  return static_cast<std::uint64_t>(*negative) & most;
}

BakedScalar baked_scalar(const VariantList::Argument& given, const Parameters& parameters, const std::string& key) {
  const auto scalar = std::ranges::find(parameters.scalars, given.place.name(), &Scalar::name);
  if (scalar == parameters.scalars.end()) {
    const std::vector<std::string> names = transformed(parameters.scalars, &Scalar::name);
    refuse(given.where, key,
           fmt::format("{} has a value for argument {}, but the kernel {}", key, given.place.name(),
                       given.place.parameter < parameters.sizes.size()
                           ? "reads no scalar there"
                           : fmt::format("has {} parameters", parameters.sizes.size())),
           {{.message = "it reads " + (names.empty() ? "none" : abridge(names, 20)) +
                        "; if it has changed, delete its variants and tune again"}});
  }
  const std::optional<std::uint64_t> bits = bits_of(given.value, *scalar);
  if (!bits)
    refuse(given.where, key,
           fmt::format("{} has {} for argument {}, which is {} of {} bits", key, quote(given.value), scalar->name(),
                       scalar->is_float ? "a floating-point number" : "an integer", 8 * scalar->bytes));
  return {*scalar, *bits};
}

std::string beyond_the_hardware(const Variant& variant, const Target& target) {
  constexpr std::uint32_t tallest_grid = 65535;
  const Limits limits = limits_of(target);
  if (variant.block_size() > limits.threads_per_block || std::cmp_greater(variant.threads[2], limits.block_extent[2]))
    return "such a block";
  if (std::max(variant.grid[1], variant.grid[2]) > tallest_grid) return "such a grid";
  if (variant.max_registers > limits.registers_per_thread) return "so many registers";
  return variant.min_blocks > occupancy(target, variant.block_size(), {}, 0).blocks ? "so many resident blocks" : "";
}

std::string json_of(const Extents& extents) {
  const std::size_t count = extents[2] != 1 ? 3 : extents[1] != 1 ? 2 : 1;
  return count == 1 ? std::to_string(extents[0])
                    : fmt::format("[{}]", fmt::join(std::span(extents).first(count), ", "));
}

std::string json_of(const BakedScalar& scalar) {
  const unsigned unused = 64 - (8 * scalar.bytes);
  if (!scalar.is_float) return std::to_string(static_cast<std::int64_t>(scalar.bits << unused) >> unused);
  return unused == 0 ? fmt::to_string(std::bit_cast<double>(scalar.bits))
                     : fmt::to_string(std::bit_cast<float>(static_cast<std::uint32_t>(scalar.bits)));
}

} // namespace

std::string Scalar::name() const {
  return std::to_string(parameter + 1) + (offset == 0 ? "" : fmt::format("+{}", offset));
}

std::string Variant::json() const {
  std::string text = R"({"threads": )" + json_of(threads);
  if (grid[0] != 0) text += R"(, "grid": )" + json_of(grid);
  std::vector<std::string> values;
  values.reserve(arguments.size());
  for (const BakedScalar& each : arguments) values.push_back(fmt::format(R"("{}": {})", each.name(), json_of(each)));
  if (!values.empty()) text += R"(, "arguments": {)" + join(values, ", ") + '}';
  if (!bakes) text += R"(, "bake": false)";
  if (min_blocks != 0) text += fmt::format(R"(, "min_blocks": {})", min_blocks);
  if (max_registers != 0) text += fmt::format(R"(, "max_registers": {})", max_registers);
  if (hint != Hint::none) text += fmt::format(R"(, "hint": "{}")", hint_names.at(static_cast<std::size_t>(hint)));
  return text + '}';
}

VariantList read_variants(const Document& document, const json::Node& list, const std::string& key) {
  if (list.kind != json::Kind::array) document.wrong_kind(list, key, "a list of variants");
  document.limit(list, list.children.size(), most_variants, "variants");
  VariantList read{key, document.at_key(list)};
  for (const json::Node& node : list.children) read.entries.push_back(VariantReader(document, key).entry(node));
  return read;
}

std::vector<Variant> variants_for(const VariantList& list, const Parameters& parameters, const BuiltKernel& built,
                                  const Target& target) {
  std::vector<Variant> variants;
  for (const auto& [given, arguments, where] : list.entries) {
    const auto require = [&, &at = where](const std::string& fault, const std::string& context) {
      if (!fault.empty()) refuse(at, list.key, list.key + context + fault);
    };
    require(built.obstacle.empty() ? parameters.obstacle : built.obstacle, " cannot be set: ");
    require(beyond_the_hardware(given, target),
            " has a variant that cannot run: " + target.name() + " does not allow ");
    require(built.why_not_threads(given.block_size()), fmt::format(" has a block of {}, but ", given.block_size()));
    Variant& variant = variants.emplace_back(given);
    for (const VariantList::Argument& argument : arguments) {
      const BakedScalar baked = baked_scalar(argument, parameters, list.key);
      if (std::ranges::count(variant.arguments, baked.name(), &Scalar::name) != 0)
        refuse(argument.where, list.key, "duplicate key: argument " + baked.name() + " is set twice");
      variant.arguments.push_back(baked);
    }
    std::ranges::sort(variant.arguments, {}, [](const Scalar& own) { return std::pair(own.parameter, own.offset); });
  }
  return variants;
}

} // namespace kiln::params
