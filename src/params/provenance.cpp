// The part of Evaluation that says where values came from.
#include "src/json/encoding.hpp"
#include "src/params/evaluation.hpp"
#include "src/params/range.hpp"

#include <algorithm>
#include <set>

namespace kiln {

std::string Origin::text() const {
  std::string text = where.file.empty() ? layer : Location{where.file, where.line}.text();
  if (!selector.empty()) text += " (" + selector + ")";
  return expression.empty() ? text : text + " = " + expression;
}

namespace params {

SlotId Evaluation::shown_slot(SlotId slot) const {
  const SlotId shape = program_.shape_of(slot);
  return slot == shape + 1 && choices_.extents(shape) == 1 ? shape : slot;
}

bool Evaluation::is_converted(SlotId slot) const {
  if (program_.slots[slot].role != Role::waves_per_simd || !is_known(slot) || number(slot) == 0) return false;
  const Term* term = choices_.term(slot);
  return term == nullptr || from_term(slot, *term).number == 0;
}

Origin Evaluation::origin(SlotId slot) const {
  const Slot& about = program_.slots[slot];
  if (is_converted(slot)) {
    Origin source = origin(program_.kernels[about.kernel].slot(Role::min_blocks));
    source.expression =
        "ceil_div(min_blocks * ceil_div(threads, warp_size), " + std::to_string(limits_of(target_).simds) + ")";
    return source;
  }
  if (const auto& [assignment, section] = choices_[slot]; assignment != nullptr) {
    const Term& term = assignment->term;
    const bool is_computed = (term.expression || !term.literal) && shown_slot(assignment->slot) == shown_slot(slot);
    return {term.where, section->layer, section->selector.text(), is_computed ? term.text() : ""};
  }
  if (about.role == Role::math && about.kernel != no_kernel) return origin(program_slot(Role::math));
  if (about.role == Role::constant) return {.where = about.declaration->where};
  if (about.role == Role::warp_size) return {.layer = "the target " + target_.name()};
  const bool is_as_built = is_bound(about.role) && !program_.kernels[about.kernel].has_settings;
  if (const BuiltKernel* own = is_as_built ? built(about.kernel) : nullptr)
    return {.layer = own->threads == 0 && about.role <= Role::threads_z ? "the build, with no bound" : "the build"};
  return {.layer = about.role == Role::sm_count ? "the device" : "built-in default"};
}

Note Evaluation::note(SlotId slot) const {
  const Origin from = origin(slot);
  const std::string key = program_.key(slot);
  const std::optional<Value> known = value(slot);
  if (!known && from.expression.empty()) return {from.where, key + " has no value"};
  std::string message = known ? equation(key, *known) : key + " = " + from.expression;
  if (known && !from.expression.empty()) message += " (" + from.expression + ")";
  if (!from.where.file.empty())
    message += ", set here";
  else
    message += from.layer == "built-in default" ? ", the built-in default" : ", set by " + from.layer;
  return {from.where, from.selector.empty() ? message : message + " for " + from.selector};
}

std::vector<Note> Evaluation::notes(std::vector<SlotId> slots) const {
  constexpr std::size_t most_notes = 40;
  std::vector<Note> result;
  std::set<SlotId> seen;
  std::set<SlotId> noted;
  for (std::size_t next = 0; next < slots.size() && result.size() < most_notes; ++next) {
    const SlotId slot = slots[next];
    if (!seen.insert(slot).second) continue;
    // A shape's note has its extents, so one gets its own only to show its expression.
    const SlotId shape = program_.shape_of(slot);
    const bool is_covered = shape != slot && noted.contains(shape) && origin(slot).expression.empty();
    if (!is_covered && noted.insert(shown_slot(slot)).second) result.push_back(note(shown_slot(slot)));
    const Role role = program_.slots[slot].role;
    if (role == Role::waves_per_simd && !is_converted(slot)) {
      if (const Term* term = choices_.term(slot)) term->add_variables(slots);
    } else if (role != Role::math) {
      choices_.add_inputs(slot, slots);
    }
  }
  return result;
}

Diagnostic Evaluation::why_unknown(SlotId slot) const {
  const SlotId cause = cells_[slot].cause;
  const std::string key = program_.key(shown_slot(cause));
  const std::string asked = program_.key(shown_slot(slot));
  Diagnostic diagnostic{.where = origin(cause).where, .key = key};
  if (cells_[slot].state == State::failed) {
    const Term* term = choices_.term(cause);
    std::vector<SlotId> inputs;
    choices_.add_inputs(cause, inputs);
    diagnostic.message = key + (term != nullptr ? " = " + quote(term->text()) : "") + ": " + faults_.at(cause);
    diagnostic.notes = notes(inputs);
  } else if (needs_device(slot)) {
    diagnostic = {.where = origin(slot).where, .message = asked + " needs a device's sm_count", .key = asked};
  } else {
    diagnostic.message = key + " has no default, and nobody has set it";
    if (slot != cause) diagnostic.notes.push_back({origin(slot).where, asked + " needs it"});
  }
  return diagnostic;
}

} // namespace params
} // namespace kiln
