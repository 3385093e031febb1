#include "rtc/tune/search/constraints.hpp"

#include <algorithm>

namespace kiln::tuning {
namespace {

constexpr int no_axis = -1;

/// For each slot, the last axis that its value may follow from.
std::vector<int> last_axes(const detail::SettingsData& state, const std::vector<Axis>& axes) {
  const detail::ProgramData& program = state.data();
  std::vector<int> last(program.slots.size(), no_axis);
  for (int at = 0; const Axis& axis : axes) {
    const params::SlotId slot = program.find(axis.name()).value();
    std::fill_n(&last[slot], params::is_shape(program.slots[slot].role) ? 4 : 1, at++);
  }
  state.choices.in_order([&](params::SlotId slot) {
    std::vector<params::SlotId> inputs;
    state.choices.add_inputs(slot, inputs);
    for (const params::SlotId input : inputs) last[slot] = std::max(last[slot], last[input]);
  });
  return last;
}

/// Gives the copy's index.
int copy_node(const expr::Expression& from, int index, expr::Expression& to) {
  expr::Node node = from.nodes[index];
  for (int* operand : {&node.first, &node.second, &node.third})
    if (*operand >= 0) *operand = copy_node(from, *operand, to);
  to.nodes.push_back(node);
  return static_cast<int>(to.nodes.size()) - 1;
}

std::vector<expr::Expression> conjuncts_of(const expr::Expression& whole) {
  std::vector<expr::Expression> parts;
  for (std::vector open{static_cast<int>(whole.nodes.size()) - 1}; !open.empty();) {
    const int index = open.back();
    open.pop_back();
    if (const expr::Node& node = whole.nodes[index]; node.op == expr::Op::logical_and)
      open.insert(open.end(), {node.second, node.first});
    else
      copy_node(whole, index, parts.emplace_back());
  }
  return parts;
}

} // namespace

Constraints::Constraints(const Settings& current, const std::vector<Axis>& axes) : axes_(axes), steps_{current} {
  const detail::SettingsData& state = detail::Access::impl(current);
  const std::vector<int> last = last_axes(state, axes);
  for (const params::AssertEntry& entry : state.data().asserts) {
    if (!state.evaluation().evaluate(entry.condition)) continue; // It waits for a value, as a whole.
    for (expr::Expression& part : conjuncts_of(entry.condition)) {
      int axis = no_axis;
      for (const params::SlotId slot : part.variables()) axis = std::max(axis, last[slot]);
      if (axis == no_axis) continue;
      parts_.resize(std::max<std::size_t>(parts_.size(), axis + 1));
      parts_[axis].push_back(std::move(part));
    }
  }
}

bool Constraints::holds(std::size_t axis, const Settings& settings) const try {
  const params::Evaluation& values = detail::Access::impl(settings).evaluation();
  return std::ranges::all_of(parts_[axis], [&](const expr::Expression& part) { return values.evaluate(part) != 0; });
} catch (const expr::Fault&) {
  return false;
}

std::optional<std::size_t> Constraints::first_breach(const Point& point) {
  passed_.erase(std::ranges::mismatch(passed_, point).in1, passed_.end());
  steps_.erase(steps_.begin() + std::ssize(passed_) + 1, steps_.end());
  for (std::size_t at = passed_.size(); at < parts_.size(); ++at) {
    Settings next = steps_.back();
    try {
      next.set(axes_[at].name(), axes_[at].value(point[at]));
    } catch (const InputError&) {
      return at;
    }
    if (!holds(at, next)) return at;
    passed_.push_back(point[at]);
    steps_.push_back(std::move(next));
  }
  return std::nullopt;
}

} // namespace kiln::tuning
