#include "rtc/cuda/ir/ptx_variants.hpp"

#include "rtc/cuda/ir/ptx_statements.hpp"
#include "src/support/digest.hpp"
#include "src/support/edits.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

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

std::optional<std::uint32_t> decimal_in(std::string_view word) {
  const auto number = leading_number<std::uint32_t>(word);
  return std::to_string(number) == word ? std::optional(number) : std::nullopt;
}

/// 32 for `.u32`; 0 for any word that is no such type.
std::uint32_t bits_in_type(std::string_view type) {
  const std::uint32_t bits =
      type.size() > 2 && has("bsuf", type.substr(1, 1)) ? decimal_in(type.substr(2)).value_or(0) : 0;
  return bits == 8 || bits == 16 || bits == 32 || bits == 64 ? bits : 0;
}

class ParameterLoads {
public:
  ParameterLoads(const Ptx::Declaration& entry, const std::vector<Statement>& statements) : sizes_(entry.sizes()) {
    std::uint32_t count = 0;
    for (auto word = std::ranges::find(entry.head, "("); word != entry.head.end() && *word != ")"; ++word)
      if (starts_identifier(word->front()) || word->front() == '$') addresses_[*word] = {count++, 0};
    if (count != sizes_.size()) return;
    for (const Statement& statement : statements)
      if (!statement.operands.empty() && !statement.operands[0].empty() && statement.operands[0][0] != "[")
        for (const std::string_view word : statement.operands[0]) ++writes_[word];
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
    const auto& [is_guarded, opcode, operands, end] = statement;
    const bool adds = opcode == "add.s64" && operands.size() == 3;
    if ((!adds && opcode != "mov.b64" && opcode != "mov.u64") ||
        std::ranges::any_of(operands, [](const Ptx::Words& operand) { return operand.size() != 1; }))
      return;
    const auto from = addresses_.find(operands[1][0]);
    const std::optional<std::uint32_t> more = adds ? decimal_in(operands[2][0]) : 0;
    if (from != addresses_.end() && more && writes_[operands[0][0]] == 1)
      addresses_[operands[0][0]] = {from->second.parameter, from->second.offset + *more};
  }

  void add_load(const Statement& load) {
    const Ptx::Words& address = load.operands[1]; // [NAME] or [NAME+8]
    const std::optional<std::uint32_t> offset = address.size() == 3                        ? 0
                                                : address.size() == 5 && address[2] == "+" ? decimal_in(address[3])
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
  std::unordered_map<std::string_view, int> writes_;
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
    const unsigned unused = 64 - (8 * read.bytes);
    const std::uint64_t at_the_top = known.bits >> (8 * (read.offset - known.offset)) << unused;
    return load.is_signed ? static_cast<std::uint64_t>(static_cast<std::int64_t>(at_the_top) >> unused)
                          : at_the_top >> unused;
  }
  return std::nullopt;
}

/// Each load is followed by a move of its value, and the assembler drops it.
void bake_arguments(const Ptx::Declaration& entry, const std::vector<Statement>& statements,
                    const params::Variant& variant, std::vector<Edit>& edits) {
  std::map<std::string_view, std::uint32_t> widths = register_widths(statements);
  std::map<const char*, std::string> moves;
  for (const ParameterLoads loads(entry, statements); const ParameterLoad& load : loads.all) {
    const std::uint32_t bits = widths[load.destination.substr(0, load.destination.find_last_not_of("0123456789") + 1)];
    if (const std::optional<std::uint64_t> value = value_of(load, variant); value && bits > 8)
      moves[load.end.data()] +=
          fmt::format(" mov.b{} {}, {:#x};", bits, load.destination, *value & (~std::uint64_t{0} >> (64 - bits)));
  }
  for (const auto& [end, text] : moves) edits.push_back(replacing(entry.text, {end, 1}, ';' + text));
}

void bake_extents(const Ptx::Declaration& entry, const std::vector<Statement>& statements, std::string_view name,
                  const params::Extents& extents, std::vector<Edit>& edits) {
  for (const Statement& statement : statements) {
    if (!statement.opcode.starts_with("mov.") || statement.operands.size() != 2 || statement.operands[1].size() != 1)
      continue;
    const std::string_view word = statement.operands[1][0];
    if (word.size() == name.size() + 1 && word.starts_with(name) && has("xyz", word.substr(name.size())))
      edits.push_back(replacing(entry.text, word, std::to_string(extents.at(word.back() - 'x'))));
  }
}

/// Gives a qualifier to each access of the form `PLAIN[.v4].f32`, which has none of its own.
void qualify(const Ptx::Declaration& entry, const std::vector<Statement>& statements, std::string_view plain,
             std::string_view qualifier, std::vector<Edit>& edits) {
  for (const Statement& statement : statements) {
    if (!statement.opcode.starts_with(plain)) continue;
    const std::string_view rest = statement.opcode.substr(plain.size());
    if (bits_in_type(rest.starts_with(".v2.") || rest.starts_with(".v4.") ? rest.substr(3) : rest) != 0)
      edits.push_back(replacing(entry.text, rest, std::string(qualifier) + std::string(rest)));
  }
}

void give_hint(const Ptx::Declaration& entry, const std::vector<Statement>& statements, params::Hint hint,
               std::vector<Edit>& edits) {
  const auto open_with = [&](const char* text) {
    edits.push_back(replacing(entry.text, entry.body.substr(0, 1), text));
  };
  switch (hint) {
  case params::Hint::none: break;
  case params::Hint::no_unroll: open_with(".pragma \"nounroll\"; {"); break;
  case params::Hint::spill_to_shared: open_with("{ .pragma \"enable_smem_spilling\";"); break;
  case params::Hint::prefetch:
    for (const char* plain : {"ld.global", "ld.global.nc"}) qualify(entry, statements, plain, ".L2::256B", edits);
    break;
  case params::Hint::streaming_stores: qualify(entry, statements, "st.global", ".cs", edits); break;
  }
}

} // namespace

params::Parameters parameters_of(const Ptx::Declaration& entry) {
  params::Parameters parameters{entry.sizes()};
  const std::vector<Statement> statements = statements_in(entry.body);
  // The opcodes do not depend on the build's folder, as symbols do.
  Digest code;
  for (const Statement& statement : statements) code = code.then(statement.opcode);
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
  const std::vector<Statement> statements = statements_in(entry.body);
  std::vector<Edit> edits;
  bake_extents(entry, statements, "%ntid.", variant.threads, edits);
  if (variant.bakes && variant.grid[0] != 0) bake_extents(entry, statements, "%nctaid.", variant.grid, edits);
  if (variant.bakes) bake_arguments(entry, statements, variant, edits);
  give_hint(entry, statements, variant.hint, edits);
  return apply_edits(entry.text, edits);
}

} // namespace kiln::rtc::cuda
