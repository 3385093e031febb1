#pragma once

#include "src/params/model.hpp"

namespace kiln::params {

/// The assignment that gives each slot its value on one target. It points into the layers.
class Choices {
public:
  struct Choice {
    const Assignment* assignment = nullptr; ///< Null if no layer sets the slot. For a shape, of its latest extent.
    const Section* section = nullptr;
  };

  /// With the defaults applied. Throws as `apply` does.
  Choices(const ProgramData& program, const Target& target) : program_(&program), chosen_(program.slots.size()) {
    apply(program.defaults, target);
  }

  /// Throws InputError if two matches of equal rank disagree.
  void apply(const Layer& layer, const Target& target);

  [[nodiscard]] const Choice& operator[](SlotId slot) const { return chosen_[slot]; }
  /// Null for a shape, and where no layer sets the slot.
  [[nodiscard]] const Term* term(SlotId slot) const;
  /// Null if no layer gives the kernel a list.
  [[nodiscard]] const VariantList* variants(std::size_t kernel) const;
  /// How many of a shape's extents were given.
  [[nodiscard]] std::size_t extents(SlotId shape) const;
  /// Adds the slots that a slot's value is computed from.
  void add_inputs(SlotId slot, std::vector<SlotId>& inputs) const;
  /// Visits every slot, each after its inputs. Throws InputError for a cycle.
  void in_order(const std::function<void(SlotId)>& visit) const;
  /// Marks each slot that is computed from one that is marked.
  void spread(std::vector<bool>& marks) const;
  /// Whether a layer after the defaults sets the slot.
  [[nodiscard]] bool is_overridden(SlotId slot) const;

private:
  void refuse_disagreement(const Choice& earlier, const Choice& later) const;
  [[noreturn]] void refuse_cycle(std::vector<SlotId> cycle) const;

  const ProgramData* program_;
  std::vector<Choice> chosen_;
  std::map<std::size_t, const Section*> variants_; ///< By kernel.
};

} // namespace kiln::params
