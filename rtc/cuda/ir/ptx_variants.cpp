#include "rtc/cuda/ir/ptx_variants.hpp"

#include "rtc/cuda/ir/ptx_integers.hpp"
#include "src/support/digest.hpp"
#include "src/support/edits.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

// A variant runs only where a launch has its values. So whatever is not understood here stays as it is, and is right.
namespace kiln::rtc::cuda {
namespace {

using params::Scalar;

/// One register that an `ld.param` fills from a parameter of the kernel.
struct ParameterLoad {
  Scalar scalar;
  bool is_signed;
  std::string_view destination;
  std::string_view end; ///< Of the statement.
};

std::optional<std::uint32_t> offset_in(std::string_view word) {
  constexpr std::uint64_t beyond_any_parameter = 1U << 20U;
  const std::uint64_t number = literal_in(word).value_or(beyond_any_parameter);
  return number < beyond_any_parameter ? std::optional<std::uint32_t>(number) : std::nullopt;
}

class ParameterLoads {
public:
  ParameterLoads(const Ptx::Declaration& entry, const std::vector<Statement>& statements)
      : sizes_(entry.sizes()), writes_(writes_in(statements)) {
    std::uint32_t count = 0;
    for (auto word = std::ranges::find(entry.head, "("); word != entry.head.end() && *word != ")"; ++word)
      if (starts_identifier(word->front()) || word->front() == '$') addresses_[*word] = {count++, 0};
    if (count != sizes_.size()) return;
    for (const Statement& statement : statements) {
      if (statement.is_guarded || statement.operands.size() < 2) continue;
      if (statement.opcode.starts_with("ld.param"))
        add_load(statement);
      else
        follow_address(statement);
    }
  }

  std::vector<ParameterLoad> all;

private:
  /// nvcc reads a struct through a register that holds its address.
  void follow_address(const Statement& statement) {
    const auto& [is_guarded, block, opcode, operands, end] = statement;
    const bool adds = opcode == "add.s64" && operands.size() == 3;
    if ((!adds && opcode != "mov.b64" && opcode != "mov.u64") ||
        std::ranges::any_of(operands, [](const Ptx::Words& operand) { return operand.size() != 1; }))
      return;
    const auto from = addresses_.find(operands[1][0]);
    const std::optional<std::uint32_t> more = adds ? offset_in(operands[2][0]) : 0;
    if (from != addresses_.end() && more && writes_[operands[0][0]] == 1)
      addresses_[operands[0][0]] = {from->second.parameter, from->second.offset + *more};
  }

  void add_load(const Statement& load) {
    const Ptx::Words& address = load.operands[1]; // [NAME] or [NAME+8]
    const std::optional<std::uint32_t> offset = address.size() == 3                        ? 0
                                                : address.size() == 5 && address[2] == "+" ? offset_in(address[3])
                                                                                           : std::nullopt;
    const std::string_view type = load.opcode.substr(load.opcode.rfind('.'));
    const auto base = offset ? addresses_.find(address[1]) : addresses_.end();
    if (base == addresses_.end() || bits_in_type(type) == 0) return;
    Scalar scalar{base->second.parameter, base->second.offset + *offset, bits_in_type(type) / 8,
                  type == ".f32" || type == ".f64"};
    for (const std::string_view word : load.operands[0]) {
      if (word == "{" || word == "," || word == "}") continue;
      if (word != "_" && std::uint64_t{scalar.offset} + scalar.bytes <= sizes_[scalar.parameter])
        all.push_back({scalar, type[1] == 's', word, load.end});
      scalar.offset += scalar.bytes;
    }
  }

  std::vector<std::uint64_t> sizes_;
  std::unordered_map<std::string_view, Scalar> addresses_; ///< By a parameter's or a register's name.
  Writes writes_;
};

/// The bits of each family of registers, such as `%r<12>`; 0 where its declarations differ.
std::map<std::string_view, std::uint32_t> register_widths(const std::vector<Statement>& statements) {
  std::map<std::string_view, std::uint32_t> widths;
  for (const Statement& statement : statements) {
    if (statement.opcode != ".reg" || statement.operands.empty()) continue;
    if (const Ptx::Words& words = statement.operands[0]; words.size() == 5 && words[2] == "<")
      if (const auto [own, is_new] = widths.try_emplace(words[1], bits_in_type(words[0]));
          own->second != bits_in_type(words[0]))
        own->second = 0;
  }
  return widths;
}

/// Nothing unless the variant has all of its bytes.
std::optional<std::uint64_t> value_of(const ParameterLoad& load, const params::Variant& variant) {
  const Scalar& read = load.scalar;
  for (const params::BakedScalar& known : variant.arguments) {
    if (known.parameter != read.parameter || read.offset < known.offset ||
        read.offset + read.bytes > known.offset + known.bytes)
      continue;
    return extended(known.bits >> (8 * (read.offset - known.offset)), 8 * read.bytes, load.is_signed);
  }
  return std::nullopt;
}

class Specialiser {
public:
  explicit Specialiser(const Ptx::Declaration& entry)
      : entry_(entry), statements_(statements_in(entry.body)), writes_(writes_in(statements_)) {}

  /// Each load is followed by a move of its value, and the assembler drops it.
  void bake_arguments(const params::Variant& variant) {
    std::map<std::string_view, std::uint32_t> widths = register_widths(statements_);
    std::map<const char*, std::string> moves;
    for (const ParameterLoads loads(entry_, statements_); const ParameterLoad& load : loads.all) {
      const std::string_view name = load.destination;
      const std::uint32_t bits = widths[name.substr(0, name.find_last_not_of("0123456789") + 1)];
      const std::optional<std::uint64_t> value = value_of(load, variant);
      if (!value || bits <= 8) continue;
      moves[load.end.data()] += fmt::format(" mov.b{} {}, {:#x};", bits, name, extended(*value, bits, false));
      learn(name, *value);
    }
    for (const auto& [end, text] : moves) replace({end, 1}, ';' + text);
  }

  /// `names` are the special registers that hold them.
  void bake_extents(const std::array<std::string_view, 3>& names, const params::Extents& extents) {
    for (std::size_t axis = 0; axis < names.size(); ++axis) {
      known_.values[names.at(axis)] = extents.at(axis);
      for (const Statement& statement : statements_)
        if (statement.opcode.starts_with("mov.") && statement.operands.size() == 2 &&
            statement.operands[1].size() == 1 && statement.operands[1][0] == names.at(axis))
          replace(statement.operands[1][0], std::to_string(extents.at(axis)));
    }
  }

  void replace_divisions() {
    for (const Statement& statement : statements_) {
      if (const std::optional<std::uint64_t> value = known_.result_of(statement))
        learn(statement.operands[0][0], *value);
      if (std::string text = known_.without_division(statement); !text.empty() && !statement.end.empty())
        replace({statement.opcode.begin(), statement.end.end()}, std::move(text));
    }
  }

  void give_hint(params::Hint hint) {
    const std::string_view brace = entry_.body.substr(0, 1);
    switch (hint) {
    case params::Hint::none: break;
    case params::Hint::no_unroll: replace(brace, ".pragma \"nounroll\"; {"); break;
    case params::Hint::spill_to_shared: replace(brace, "{ .pragma \"enable_smem_spilling\";"); break;
    case params::Hint::prefetch:
      for (const char* plain : {"ld.global", "ld.global.nc"}) qualify(plain, ".L2::256B");
      break;
    case params::Hint::streaming_stores: qualify("st.global", ".cs"); break;
    }
  }

  [[nodiscard]] std::string text() const { return apply_edits(entry_.text, edits_); }

private:
  void replace(std::string_view part, std::string text) {
    edits_.push_back(replacing(entry_.text, part, std::move(text)));
  }

  void learn(std::string_view name, std::uint64_t value) {
    if (writes_[name] == 1) known_.values[name] = value;
  }

  /// Gives a qualifier to each access of the form `PLAIN[.v4].f32`, which has none of its own.
  void qualify(std::string_view plain, std::string_view qualifier) {
    for (const Statement& statement : statements_) {
      if (!statement.opcode.starts_with(plain)) continue;
      const std::string_view rest = statement.opcode.substr(plain.size());
      if (bits_in_type(rest.starts_with(".v2.") || rest.starts_with(".v4.") ? rest.substr(3) : rest) != 0)
        replace(rest, std::string(qualifier) + std::string(rest));
    }
  }

  const Ptx::Declaration& entry_;
  std::vector<Statement> statements_;
  Writes writes_;
  KnownIntegers known_;
  std::vector<Edit> edits_;
};

} // namespace

params::Parameters parameters_of(const Ptx::Declaration& entry) {
  params::Parameters parameters{entry.sizes()};
  const std::vector<Statement> statements = statements_in(entry.body);
  Digest code;
  for (const Statement& statement : statements) {
    code = code.then(statement.opcode);
    // Not the symbols, which may depend on the build's folder.
    for (const Ptx::Words& operand : statement.operands)
      for (const std::string_view word : operand)
        if (is_digit(word.front()) || word.front() == '%') code = code.then(word);
  }
  parameters.code = code.hex().substr(0, 8);
  for (const ParameterLoads loads(entry, statements); const ParameterLoad& load : loads.all)
    parameters.scalars.push_back(load.scalar);
  // Where a union is read in several ways, the widest stands.
  std::ranges::sort(parameters.scalars, {}, [](const Scalar& scalar) {
    return std::tuple(scalar.parameter, scalar.offset, ~scalar.bytes, scalar.is_float);
  });
  std::vector<Scalar> apart;
  for (const Scalar& scalar : parameters.scalars)
    if (apart.empty() || apart.back().parameter != scalar.parameter ||
        apart.back().offset + apart.back().bytes <= scalar.offset)
      apart.push_back(scalar);
  parameters.scalars = std::move(apart);
  if (entry.has(".blocksareclusters")) parameters.obstacle = "its grid counts clusters";
  return parameters;
}

std::string specialised(const Ptx::Declaration& entry, const params::Variant& variant) {
  Specialiser kernel(entry);
  kernel.bake_extents({"%ntid.x", "%ntid.y", "%ntid.z"}, variant.threads);
  if (variant.bakes && variant.grid[0] != 0) kernel.bake_extents({"%nctaid.x", "%nctaid.y", "%nctaid.z"}, variant.grid);
  if (variant.bakes) kernel.bake_arguments(variant);
  kernel.replace_divisions();
  kernel.give_hint(variant.hint);
  return kernel.text();
}

} // namespace kiln::rtc::cuda
