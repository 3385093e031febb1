#pragma once

#include "src/params/choices.hpp"

#include <map>

namespace kiln::params {

/// The value of every slot after the last layer. A slot that has none knows why.
class Evaluation {
public:
  /// The arguments must outlive it. An `sm_count` of 0 is unknown.
  Evaluation(const ProgramData& program, const Choices& choices, const Target& target, int sm_count);

  [[nodiscard]] const ProgramData& program() const { return program_; }
  [[nodiscard]] const Choices& choices() const { return choices_; }
  [[nodiscard]] const Target& target() const { return target_; }

  /// Whether a kernel runs on the target.
  [[nodiscard]] bool is_on(std::size_t kernel) const;
  /// Null unless the program is an application with code of this kernel for the target.
  [[nodiscard]] const BuiltKernel* built(std::size_t kernel) const;
  /// Whether a layer gives a bound of such a kernel another value than it was built with.
  [[nodiscard]] bool differs_from_built(SlotId slot) const;

  [[nodiscard]] bool is_known(SlotId slot) const { return cells_[slot].state == State::known; }
  [[nodiscard]] bool needs_device(SlotId slot) const { return cells_[slot].state == State::needs_device; }
  /// Whether the slot's own arithmetic failed.
  [[nodiscard]] bool has_failed(SlotId slot) const { return faults_.contains(slot); }
  /// Whether it is a `waves_per_simd` that comes from `min_blocks`.
  [[nodiscard]] bool is_converted(SlotId slot) const;
  /// False for an optional launch setting that nobody has named.
  [[nodiscard]] bool is_given(SlotId slot) const;
  /// Of a known integer, bool or enum; for a shape the product.
  [[nodiscard]] std::int64_t number(SlotId slot) const { return cells_[slot].number; }
  /// Of the slot's type; for a shape of several extents, their list.
  [[nodiscard]] std::optional<Value> value(SlotId slot) const;
  /// Why the slot has no value.
  [[nodiscard]] Diagnostic why_unknown(SlotId slot) const;

  /// Nothing if it reads a slot that is not known. Throws expr::Fault.
  [[nodiscard]] std::optional<std::int64_t> evaluate(const expr::Expression& expression) const;
  [[nodiscard]] std::optional<Value> evaluate(const Term& term, Type type) const;

  [[nodiscard]] Origin origin(SlotId slot) const;
  /// "NAME = VALUE, set here" for the slots and all that they are computed from.
  [[nodiscard]] std::vector<Note> notes(std::vector<SlotId> slots) const;
  /// The name under which users know a slot: `k.threads` for the only extent.
  [[nodiscard]] SlotId shown_slot(SlotId slot) const;

private:
  enum class State { known, unset, needs_device, failed };
  struct Cell {
    State state = State::known;
    SlotId cause = 0; ///< The slot at the root of any other state.
    std::int64_t number = 0;
  };

  [[nodiscard]] Cell compute(SlotId slot) const;
  [[nodiscard]] Cell from_term(SlotId slot, const Term& term) const;
  [[nodiscard]] Cell without_term(SlotId slot) const;
  [[nodiscard]] std::optional<std::int64_t> evaluate(const expr::Expression& expression, SlotId& blocker) const;
  [[nodiscard]] Note note(SlotId slot) const;

  const ProgramData& program_;
  const Choices& choices_;
  const Target& target_;
  int sm_count_;
  std::vector<std::optional<BuiltKernel>> built_; ///< Empty unless the program is an application.
  std::vector<bool> is_overridden_;               ///< For each slot, if the application holds its defaults.
  std::vector<Cell> cells_;
  std::map<SlotId, std::string> faults_;
};

} // namespace kiln::params
