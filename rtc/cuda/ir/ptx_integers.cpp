#include "rtc/cuda/ir/ptx_integers.hpp"

#include "src/support/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>

namespace kiln::rtc::cuda {
namespace {

__extension__ using Wide = unsigned __int128;

struct IntegerType {
  std::uint32_t bits = 0; ///< 0 if it is none.
  bool is_signed = false;

  [[nodiscard]] std::uint64_t of(std::uint64_t value) const { return extended(value, bits, is_signed); }
  [[nodiscard]] Wide widened(std::uint64_t value) const {
    return is_signed ? static_cast<Wide>(static_cast<std::int64_t>(of(value))) : Wide{of(value)};
  }
};

/// Takes it off the end of the opcode.
IntegerType take_type(std::string_view& opcode) {
  const std::string_view type = opcode.substr(std::min(opcode.rfind('.'), opcode.size()));
  opcode.remove_suffix(type.size());
  return type.starts_with(".f") ? IntegerType() : IntegerType{bits_in_type(type), type.starts_with(".s")};
}

std::optional<std::uint64_t> arithmetic(std::string_view operation, IntegerType type, std::uint64_t a,
                                        std::uint64_t b) {
  if (operation == "add") return a + b;
  if (operation == "sub") return a - b;
  if (operation == "and") return a & b;
  if (operation == "mul.lo") return a * b;
  if (operation == "mul.wide") return type.of(a) * type.of(b);
  if (operation == "mul.hi") return static_cast<std::uint64_t>(type.widened(a) * type.widened(b) >> type.bits);
  const std::uint64_t count = extended(b, 32, false);
  if (operation == "shl" && count < type.bits) return a << count;
  if (operation == "shr" && count < type.bits) return static_cast<std::uint64_t>(type.widened(a) >> count);
  // Where both are positive, signed and unsigned agree.
  if (operation == "div" && static_cast<std::int64_t>(type.of(a)) >= 0 && static_cast<std::int64_t>(type.of(b)) > 0)
    return type.of(a) / type.of(b);
  return std::nullopt;
}

/// From `$n` into `$q`, after Granlund and Montgomery, "Division by invariant integers using multiplication", 1994.
std::string quotient_by(std::uint64_t divisor, IntegerType type) {
  const std::uint32_t bits = type.bits;
  const auto log = static_cast<std::uint32_t>(std::bit_width(divisor - 1));
  const auto low = [&](Wide value) { return extended(static_cast<std::uint64_t>(value), bits, false); };
  if (divisor == 1 || (!type.is_signed && std::has_single_bit(divisor)))
    return fmt::format("shr.u{} $q, $n, {};", bits, log);
  const Wide power = Wide{1} << (bits + log - 1);
  const Wide factor = (power / divisor) + 1;
  if (type.is_signed)
    return fmt::format("mul.hi.s{0} $q, $n, {1:#x}; add.s{0} $q, $q, $n; shr.s{0} $q, $q, {2}; shr.u{0} $t, $n, {3}; "
                       "add.s{0} $q, $q, $t;",
                       bits, low(factor), log - 1, bits - 1);
  if ((factor * divisor) - power <= Wide{1} << (log - 1))
    return fmt::format("mul.hi.u{0} $q, $n, {1:#x}; shr.u{0} $q, $q, {2};", bits, low(factor), log - 1);
  // The factor needs one more bit than a register has.
  return fmt::format("mul.hi.u{0} $t, $n, {1:#x}; sub.u{0} $q, $n, $t; shr.u{0} $q, $q, 1; add.u{0} $q, $q, $t; "
                     "shr.u{0} $q, $q, {2};",
                     bits, low(((((Wide{1} << log) - divisor) << bits) / divisor) + 1), log - 1);
}

} // namespace

std::optional<std::uint64_t> literal_in(std::string_view word) {
  const bool is_hex = word.starts_with("0x");
  if (!is_hex && word.size() > 1 && word.front() == '0') return std::nullopt;
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(word.begin() + (is_hex ? 2 : 0), word.end(), number, is_hex ? 16 : 10);
  return error == std::errc() && end == word.end() ? std::optional(number) : std::nullopt;
}

std::uint32_t bits_in_type(std::string_view type) {
  const std::uint64_t bits =
      type.size() > 2 && has("bsuf", type.substr(1, 1)) ? literal_in(type.substr(2)).value_or(0) : 0;
  return bits == 8 || bits == 16 || bits == 32 || bits == 64 ? static_cast<std::uint32_t>(bits) : 0;
}

std::uint64_t extended(std::uint64_t value, std::uint32_t bits, bool is_signed) {
  const std::uint32_t unused = 64 - bits;
  return is_signed ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value << unused) >> unused)
                   : value << unused >> unused;
}

std::optional<std::uint64_t> KnownIntegers::value_of(const Ptx::Words& operand) const {
  if (operand.size() == 2 && operand[0] == "-") {
    const std::optional<std::uint64_t> size = literal_in(operand[1]);
    return size ? std::optional(-*size) : std::nullopt;
  }
  if (operand.size() != 1) return std::nullopt;
  const auto known = values.find(operand[0]);
  return known != values.end() ? known->second : literal_in(operand[0]);
}

std::optional<std::uint64_t> KnownIntegers::result_of(const Statement& statement) const {
  std::string_view operation = statement.opcode;
  const IntegerType type = take_type(operation);
  if (type.bits == 0 || statement.is_guarded || statement.operands.size() < 2 || statement.operands[0].size() != 1)
    return std::nullopt;
  std::vector<std::uint64_t> inputs;
  for (auto operand = statement.operands.begin() + 1; operand != statement.operands.end(); ++operand) {
    const std::optional<std::uint64_t> value = value_of(*operand);
    if (!value) return std::nullopt;
    inputs.push_back(*value);
  }
  if (inputs.size() == 3 && operation == "mad.lo") return (inputs[0] * inputs[1]) + inputs[2];
  if (inputs.size() == 2) return arithmetic(operation, type, inputs[0], inputs[1]);
  if (inputs.size() == 1 && operation == "mov") return inputs[0];
  const IntegerType result = take_type(operation);
  return inputs.size() == 1 && operation == "cvt" && result.bits != 0 ? std::optional(result.of(type.of(inputs[0])))
                                                                      : std::nullopt;
}

std::string KnownIntegers::without_division(const Statement& statement) const {
  std::string_view operation = statement.opcode;
  const IntegerType type = take_type(operation);
  if ((operation != "div" && operation != "rem") || type.bits < 32 || statement.is_guarded ||
      statement.operands.size() != 3)
    return "";
  const std::uint64_t divisor = type.of(value_of(statement.operands[2]).value_or(0));
  if (static_cast<std::int64_t>(divisor) <= 0) return "";
  const std::string result = fmt::to_string(fmt::join(statement.operands[0], ""));
  const std::string last =
      operation == "div" ? fmt::format("mov.b{} {}, $q;", type.bits, result)
                         : fmt::format("mul.lo.u{0} $q, $q, {1:#x}; sub.u{0} {2}, $n, $q;", type.bits, divisor, result);
  return fmt::format("{{ .reg .b{0} $n, $q, $t; mov.b{0} $n, {1}; {2} {3} }}", type.bits,
                     fmt::join(statement.operands[1], ""), quotient_by(divisor, type), last);
}

} // namespace kiln::rtc::cuda
