#include "src/params/changes.hpp"

#include <algorithm>

namespace kiln::params {
namespace {

/// Compares the values with those that the defaults' author gave.
class Comparison {
public:
  explicit Comparison(const Evaluation& evaluation)
      : now_(evaluation), program_(evaluation.program()), choices_(program_, evaluation.target()),
        then_(program_, choices_, evaluation.target(), 0) {
    std::vector<SlotId> read;
    for (const AssertEntry& entry : program_.asserts)
      std::ranges::copy(entry.condition.variables(), std::back_inserter(read));
    for (const Section& section : program_.defaults.sections) {
      for (const Assignment& one : section.assignments) {
        if (program_.slots[one.slot].role == Role::constant) one.term.add_variables(read);
        if (&section != &program_.defaults.sections.front()) read.push_back(one.slot);
      }
    }
    for (const SlotId slot : read) meant_to_vary_.insert(program_.shape_of(slot));
  }

  std::vector<Change> changes() && {
    for (const KernelEntry& kernel : program_.kernels) {
      if (!kernel.is_on(now_.target().backend())) continue;
      const SlotId threads = kernel.slot(Role::threads);
      if (!kernel.launch_must_give_threads) compare_shape(Change::Kind::threads, threads);
      compare_shape(Change::Kind::items_per_thread, kernel.slot(role_of(*launch_setting("items_per_thread"))));
      const SlotId shared = kernel.slot(Role::shared_bytes);
      if (!is_offered(shared) && now_.number(shared) < std::min<std::int64_t>(intended(shared), shared_needed(kernel)))
        add(Change::Kind::shared_bytes, shared, {intended(shared)}).written[0] = written(shared, intended(shared));
    }
    const bool has_macros = std::ranges::any_of(program_.kernels, &KernelEntry::defines);
    for (SlotId slot = 0; slot < program_.slots.size(); ++slot)
      if (program_.slots[slot].role == Role::constant) compare_constant(slot, has_macros);
    return std::move(changes_);
  }

private:
  /// By its long form, by a value for some targets, or by a constant or an assert that reads it.
  [[nodiscard]] bool is_offered(SlotId slot) const {
    return program_.declaration(slot).where.line != 0 || meant_to_vary_.contains(program_.shape_of(slot));
  }

  /// What the defaults make of a launch setting, given the other values as they are now.
  [[nodiscard]] int intended(SlotId slot) const try {
    const Term* term = choices_.term(slot);
    const std::optional<Value> value = term == nullptr ? std::nullopt : now_.evaluate(*term, Type::i32);
    return value ? value->as<int>() : static_cast<int>(then_.number(slot));
  } catch (const expr::Fault&) {
    return static_cast<int>(then_.number(slot));
  }

  /// Null unless the defaults compute it from other values.
  [[nodiscard]] const Term* formula_of(SlotId slot) const {
    const Term* term = choices_.term(slot);
    return term != nullptr && term->expression && !term->expression->variables().empty() ? term : nullptr;
  }

  [[nodiscard]] std::string written(SlotId slot, int value) const {
    return formula_of(slot) != nullptr ? '"' + formula_of(slot)->text() + '"' : std::to_string(value);
  }

  /// A plain number of bytes is taken to be so much for each thread.
  [[nodiscard]] std::int64_t shared_needed(const KernelEntry& kernel) const {
    const SlotId shared = kernel.slot(Role::shared_bytes);
    const SlotId threads = kernel.slot(Role::threads);
    if (formula_of(shared) != nullptr) return intended(shared);
    return intended(shared) * now_.number(threads) / std::max<std::int64_t>(1, then_.number(threads));
  }

  void compare_shape(Change::Kind kind, SlotId shape) {
    const std::vector<Term>& listed = program_.declaration(shape).values;
    if (std::ranges::any_of(listed, [](const Term& term) { return term.items.size() > 1; })) return;
    const bool is_open = is_offered(shape) || program_.kernels[program_.slots[shape].kernel].threads_at_launch;
    std::array<int, 3> before{};
    bool is_suspect = false;
    for (SlotId axis = 0; axis < 3; ++axis) {
      const SlotId extent = shape + 1 + axis;
      const auto value = static_cast<int>(now_.number(extent));
      before.at(axis) = program_.declaration(extent).where.line != 0 ? value : intended(extent);
      is_suspect |= value != before.at(axis) && (!is_open || (axis > 0 && before.at(axis) == 1));
    }
    if (!is_suspect || (kind == Change::Kind::items_per_thread && is_offered(shape))) return;
    Change& change = add(kind, shape, before);
    for (SlotId axis = 0; axis < 3; ++axis) change.written.at(axis) = written(shape + 1 + axis, before.at(axis));
    if (kind != Change::Kind::threads) return;
    const KernelEntry& kernel = program_.kernels[program_.slots[shape].kernel];
    const SlotId shared = kernel.slot(Role::shared_bytes);
    change.has_range = is_open;
    change.has_less_shared = !is_offered(shared) && now_.number(shared) < shared_needed(kernel);
  }

  void compare_constant(SlotId slot, bool has_macros) {
    const Declaration& declaration = program_.declaration(slot);
    if (!has_macros && !is_array(declaration.type)) return;
    const std::optional<Value> before = then_.value(slot);
    const std::optional<Value> value = now_.value(slot);
    if (!before || !value || before->text() == value->text()) return;
    if (has_macros) add(Change::Kind::macro, slot, {});
    const std::size_t length = elements_of(*before).size();
    if (elements_of(*value).size() < length && !declaration.min_length && declaration.values.empty() &&
        is_array(declaration.type))
      add(Change::Kind::length, slot, {static_cast<int>(length)});
  }

  Change& add(Change::Kind kind, SlotId slot, std::array<int, 3> before) {
    Change& change = changes_.emplace_back(Change{.kind = kind,
                                                  .key = program_.key(slot),
                                                  .before = before,
                                                  .is_in_entry = choices_[slot].assignment != nullptr,
                                                  .declared = then_.origin(slot).where});
    if (const int kernel = program_.slots[slot].kernel; kernel != no_kernel) {
      change.kernel = static_cast<std::size_t>(kernel);
      if (!change.is_in_entry) change.declared = program_.kernels[*change.kernel].declared;
    }
    return change;
  }

  const Evaluation& now_;
  const ProgramData& program_;
  const Choices choices_;
  const Evaluation then_;
  std::unordered_set<SlotId> meant_to_vary_;
  std::vector<Change> changes_;
};

} // namespace

std::vector<Change> changes_in(const Evaluation& evaluation) {
  for (SlotId slot = 0; slot < evaluation.program().slots.size(); ++slot)
    if (evaluation.choices().is_overridden(slot)) return Comparison(evaluation).changes();
  return {};
}

} // namespace kiln::params
