#include "src/params/choices.hpp"

#include "src/json/encoding.hpp"
#include "src/support/text.hpp"

#include <algorithm>

namespace kiln::params {

void Choices::apply(const Layer& layer, const Target& target) {
  const Application* application = &layer == &program_->defaults ? program_->sources.application.get() : nullptr;
  const Target chosen_for = application != nullptr ? application->compiled_for(target) : target;
  std::vector<const Section*> matches;
  for (const Section& section : layer.sections)
    if (section.selector.matches(chosen_for)) matches.push_back(&section);
  std::ranges::sort(matches, {}, [](const Section* section) { return std::pair(section->selector.rank(), section); });

  const auto is_rival = [&](const Section* other, const Section* section) {
    const Section* first = layer.sections.data();
    return !std::less{}(other, first) && std::less{}(other, section) &&
           other->selector.rank() == section->selector.rank();
  };
  for (const Section* section : matches) {
    for (const Assignment& assignment : section->assignments) {
      const Choice choice{&assignment, section};
      if (is_rival(chosen_[assignment.slot].section, section)) refuse_disagreement(chosen_[assignment.slot], choice);
      chosen_[assignment.slot] = choice;
      if (!assignment.implied) chosen_[program_->shape_of(assignment.slot)] = choice;
    }
    for (const auto& [kernel, list] : section->variants)
      if (const Section* earlier = std::exchange(variants_[kernel], section); is_rival(earlier, section))
        refuse(list.where, list.key,
               quote(earlier->selector.text()) + " and " + quote(section->selector.text()) +
                   " both match and are equally specific, and both set " + list.key);
  }
}

const VariantList* Choices::variants(std::size_t kernel) const {
  const auto chosen = variants_.find(kernel);
  return chosen == variants_.end() ? nullptr : &chosen->second->variants.at(kernel);
}

void Choices::refuse_disagreement(const Choice& earlier, const Choice& later) const {
  const Term& a = earlier.assignment->term;
  const Term& b = later.assignment->term;
  if (replace_all(a.text(), " ", "") == replace_all(b.text(), " ", "")) return;
  const std::string key = program_->key(program_->shape_of(later.assignment->slot));
  const std::string first = quote(earlier.section->selector.text());
  refuse(b.where, key,
         first + " and " + quote(later.section->selector.text()) +
             " both match and are equally specific, but disagree on " + key + ": " + a.text() + " and " + b.text(),
         {{a.where, first + " sets it here"}});
}

const Term* Choices::term(SlotId slot) const {
  const Assignment* assignment = chosen_[slot].assignment;
  return assignment != nullptr && assignment->slot == slot ? &assignment->term : nullptr;
}

std::size_t Choices::extents(SlotId shape) const {
  std::size_t count = 3;
  while (count > 1 && (term(shape + count) == nullptr || chosen_[shape + count].assignment->implied)) --count;
  return count;
}

void Choices::add_inputs(SlotId slot, std::vector<SlotId>& inputs) const {
  const Slot& about = program_->slots[slot];
  const Term* given = term(slot);
  if (given != nullptr) given->add_variables(inputs);
  if (is_shape(about.role)) inputs.insert(inputs.end(), {slot + 1, slot + 2, slot + 3});
  if (about.role == Role::waves_per_simd) {
    const KernelEntry& kernel = program_->kernels[about.kernel];
    inputs.insert(inputs.end(), {kernel.slot(Role::threads), kernel.slot(Role::min_blocks)});
  }
  if (given == nullptr && about.kernel != no_kernel && (about.role == Role::math || is_budget(about.role)))
    inputs.push_back(program_slot(about.role));
}

// Depth first, with a stack of its own: a file may chain a hundred thousand constants.
void Choices::in_order(const std::function<void(SlotId)>& visit) const {
  enum class Mark : char { fresh, open, done };
  struct Frame {
    SlotId slot;
    std::size_t waiting_before;
  };
  std::vector<Mark> marks(chosen_.size(), Mark::fresh);
  std::vector<Frame> path;
  std::vector<SlotId> waiting;
  const auto enter = [&](SlotId slot) {
    if (marks[slot] == Mark::done) return;
    if (marks[slot] == Mark::open) {
      std::vector<SlotId> cycle;
      for (auto at = std::ranges::find(path, slot, &Frame::slot); at != path.end(); ++at) cycle.push_back(at->slot);
      refuse_cycle(std::move(cycle));
    }
    marks[slot] = Mark::open;
    path.push_back({slot, waiting.size()});
    add_inputs(slot, waiting);
  };
  for (SlotId root = 0; root < chosen_.size(); ++root) {
    for (enter(root); !path.empty();) {
      if (waiting.size() > path.back().waiting_before) {
        const SlotId input = waiting.back();
        waiting.pop_back();
        enter(input);
      } else {
        marks[path.back().slot] = Mark::done;
        visit(path.back().slot);
        path.pop_back();
      }
    }
  }
}

void Choices::spread(std::vector<bool>& marks) const {
  in_order([&](SlotId slot) {
    std::vector<SlotId> inputs;
    add_inputs(slot, inputs);
    if (std::ranges::any_of(inputs, [&](SlotId input) -> bool { return marks[input]; })) marks[slot] = true;
  });
}

bool Choices::is_overridden(SlotId slot) const {
  const std::vector<Section>& own = program_->defaults.sections;
  const Section* section = chosen_[slot].section;
  return section != nullptr && (std::less{}(section, own.data()) || std::less{}(&own.back(), section));
}

void Choices::refuse_cycle(std::vector<SlotId> cycle) const {
  constexpr std::size_t most_shown = 12;
  std::erase_if(cycle, [&](SlotId slot) { return term(slot) == nullptr; });
  // An override that closes the cycle is the likelier fault, so the error starts there.
  std::ranges::rotate(cycle, std::ranges::find_if(cycle, [&](SlotId slot) { return is_overridden(slot); }));

  const auto name_of_slot = [&](SlotId slot) {
    const SlotId shape = program_->shape_of(slot);
    return program_->key(shape != slot && extents(shape) == 1 ? shape : slot);
  };
  std::string chain;
  std::vector<Note> notes;
  for (const SlotId slot : std::span(cycle).first(std::min(cycle.size(), most_shown))) {
    chain += name_of_slot(slot) + " -> ";
    if (slot != cycle.front()) notes.push_back({term(slot)->where, name_of_slot(slot) + " = " + term(slot)->text()});
  }
  const std::string key = name_of_slot(cycle.front());
  refuse(term(cycle.front())->where, key,
         key + " depends on itself, in the cycle " + chain + (cycle.size() > most_shown ? "... -> " : "") + key, notes);
}

} // namespace kiln::params
