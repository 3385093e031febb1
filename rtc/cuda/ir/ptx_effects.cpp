#include "rtc/cuda/ir/ptx_effects.hpp"

#include "rtc/cuda/ir/ptx_fusion.hpp"
#include "rtc/cuda/ir/ptx_statements.hpp"
#include "src/support/text.hpp"

#include <deque>
#include <set>

namespace kiln::rtc::cuda {
namespace {

/// Of a function that no unit's PTX defines.
std::string effect_of_call(std::string_view name) {
  if (name == "__assertfail") return "";
  if (name == "vprintf") return "it prints";
  if (name == "malloc" || name == "free" || has(name, "device_malloc")) return "it uses the device's heap";
  return "it calls " + source_name(name) + ", whose effects kiln cannot undo";
}

void add_instructions(const Ptx::Declaration& function, Effects& effects) {
  if (function.node.calls_indirectly) effects.lasting = "it calls through a pointer, which may lead anywhere";
  for (const Statement& statement : statements_in(function.body)) {
    const std::string_view opcode = statement.opcode;
    if (opcode.starts_with("sust.") || opcode.starts_with("sured."))
      effects.lasting = "it writes a surface, which kiln cannot restore";
    if (opcode.starts_with("multimem.") || (has(opcode, ".bulk.tensor.") && has(opcode, ".global.shared")))
      effects.lasting = "it writes through a descriptor, to memory that kiln cannot find";
    if (opcode.starts_with("ld.") && has_any(opcode, {".volatile", ".acquire", ".relaxed"}) && !has(opcode, ".shared"))
      effects.polls = true;
    if (opcode.starts_with("atom.") && !has(opcode, ".shared")) effects.has_atomics = true;
  }
}

} // namespace

Effects effects_of(const std::vector<ModuleUnit>& units, const std::string& kernel) {
  std::deque<Ptx> all;
  for (const ModuleUnit& unit : units) all.emplace_back(unit.ir);
  Effects effects;
  follow_names(kernel, [&](std::string_view name) {
    Ptx::Words next;
    const Ptx::Declaration* declared = nullptr;
    bool is_defined = false;
    // Several units may have a private function of one name, and any of them may be meant.
    for (const Ptx& ptx : all) {
      const Ptx::Declaration* own = ptx.find(name);
      if (own == nullptr) continue;
      declared = own;
      if (own->is_variable() || own->body.empty()) continue;
      is_defined = true;
      add_instructions(*own, effects);
      if (name == kernel) effects.may_round_otherwise = !loosely_fused_products(*own).empty();
      std::ranges::copy(own->names(), std::back_inserter(next));
    }
    if (declared == nullptr || is_defined) return next;
    if (declared->is_variable()) effects.variables.push_back({std::string(name), declared->has(".global")});
    if (declared->has(".func") && !effect_of_call(name).empty()) effects.lasting = effect_of_call(name);
    return next;
  });
  return effects;
}

} // namespace kiln::rtc::cuda
