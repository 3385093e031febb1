#include "rtc/cuda/ir/ptx_fusion.hpp"

#include "rtc/cuda/ir/ptx_statements.hpp"
#include "src/support/edits.hpp"
#include "src/support/text.hpp"

#include <algorithm>
#include <set>
#include <span>

namespace kiln::rtc::cuda {
namespace {

/// With no rounding mode, which would forbid fusing it.
bool is_free(const Statement& statement, std::string_view operation) {
  if (!statement.opcode.starts_with(operation) || statement.operands.size() != 3) return false;
  const std::string_view rest = statement.opcode.substr(operation.size());
  return has_any(rest, {".f16", ".bf16", ".f32", ".f64"}) && !rest.starts_with(".r");
}

bool is_a_sum(const Statement& statement) { return is_free(statement, "add") || is_free(statement, "sub"); }

/// A product with it is exact. A literal is the number's bits in hex, after `0f` or `0d`.
bool is_a_power_of_two(const Ptx::Words& operand) {
  if (operand.size() != 1 || !(operand[0].starts_with("0f") || operand[0].starts_with("0d"))) return false;
  std::uint64_t bits = 0;
  std::from_chars(operand[0].begin() + 2, operand[0].end(), bits, 16);
  return bits << (operand[0][1] == 'f' ? 41U : 12U) == 0;
}

class DataFlow {
public:
  explicit DataFlow(const std::vector<Statement>& statements) : writes_(writes_in(statements)) {
    for (const Statement& statement : statements) {
      if (statement.operands.empty()) continue;
      bool reads_data = statement.opcode.starts_with("ld") && !statement.opcode.starts_with("ld.param");
      for (const Ptx::Words& operand : std::span(statement.operands).subspan(1))
        for (const std::string_view word : operand) {
          readers_[word].push_back(&statement);
          reads_data = reads_data || (word.starts_with('%') && !bakeable_.contains(word));
        }
      for (const std::string_view word : statement.operands[0])
        if (!reads_data && writes_[word] == 1) bakeable_.insert(word);
    }
  }

  /// Whether it can get to a sum unchanged.
  [[nodiscard]] bool reaches_a_sum(std::string_view result) {
    bool is_summed = false;
    follow_names(result, [&](std::string_view name) {
      Ptx::Words copies;
      for (const Statement* reader : readers_[name]) {
        is_summed = is_summed || is_a_sum(*reader);
        const std::string_view operation = reader->opcode.substr(0, reader->opcode.find('.'));
        if (operation == "mov" || operation == "selp" || operation == "neg")
          std::ranges::copy(reader->operands[0], std::back_inserter(copies));
      }
      return is_summed ? Ptx::Words() : copies;
    });
    return is_summed;
  }

  /// Its only reader is a sum in the same block, and no baking can work it out beforehand.
  [[nodiscard]] bool is_always_fused(const Statement& product) {
    const std::string_view result = product.operands[0][0];
    const std::vector<const Statement*>& readers = readers_[result];
    return writes_[result] == 1 && !bakeable_.contains(result) && readers.size() == 1 && is_a_sum(*readers[0]) &&
           readers[0]->block == product.block;
  }

private:
  Writes writes_;
  std::unordered_map<std::string_view, std::vector<const Statement*>> readers_;
  std::set<std::string_view> bakeable_{"%ntid.x", "%ntid.y", "%ntid.z", "%nctaid.x", "%nctaid.y", "%nctaid.z"};
};

} // namespace

Ptx::Words loosely_fused_products(const Ptx::Declaration& entry) {
  const std::vector<Statement> statements = statements_in(entry.body);
  DataFlow flow(statements);
  Ptx::Words opcodes;
  for (const Statement& each : statements)
    if (is_free(each, "mul") && each.operands[0].size() == 1 &&
        std::ranges::none_of(each.operands, is_a_power_of_two) && !flow.is_always_fused(each) &&
        flow.reaches_a_sum(each.operands[0][0]))
      opcodes.push_back(each.opcode);
  return opcodes;
}

std::string rounding_otherwise(const Ptx::Declaration& entry) {
  std::vector<Edit> edits;
  const Ptx::Words products = loosely_fused_products(entry);
  if (std::ranges::any_of(products, [](std::string_view opcode) { return has(opcode, "f16"); }))
    return std::string(entry.text);
  for (const std::string_view opcode : products)
    edits.push_back(replacing(entry.text, opcode.substr(0, opcode.find('.')), "mul.rz"));
  return apply_edits(entry.text, edits);
}

} // namespace kiln::rtc::cuda
