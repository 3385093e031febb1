#include "src/params/evaluation.hpp"

#include "src/params/terms.hpp"

#include <algorithm>
#include <limits>

namespace kiln::params {
namespace {

constexpr int default_threads = 256;

/// 0 where the kernel has no such bound, or the binary does not record it.
int bound_in(const BuiltKernel& built, Role role) {
  if (role == Role::threads || role == Role::threads_x) return built.threads;
  if (role == Role::min_blocks) return built.min_blocks;
  return role == Role::max_registers ? built.max_registers : 0;
}

} // namespace

Evaluation::Evaluation(const ProgramData& program, const Choices& choices, const Target& target, int sm_count)
    : program_(program), choices_(choices), target_(target), sm_count_(sm_count), cells_(program.slots.size()) {
  if (const auto& application = program.sources.application) {
    for (const KernelEntry& kernel : program.kernels)
      built_.push_back(kernel.built ? application->built(*kernel.built, target) : std::nullopt);
    for (SlotId slot = 0; application->holds_defaults && slot < cells_.size(); ++slot)
      is_overridden_.push_back(choices.is_overridden(slot));
    if (application->holds_defaults) choices.spread(is_overridden_);
  }
  choices.in_order([&](SlotId slot) {
    try {
      cells_[slot] = compute(slot);
    } catch (const expr::Fault& fault) {
      cells_[slot] = {.state = State::failed, .cause = slot};
      faults_.emplace(slot, fault.what());
    }
  });
}

bool Evaluation::is_on(std::size_t kernel) const {
  const KernelEntry& entry = program_.kernels[kernel];
  return entry.has_settings ? entry.is_on(target_.backend()) : built_[kernel].has_value();
}

const BuiltKernel* Evaluation::built(std::size_t kernel) const {
  return kernel < built_.size() && built_[kernel] ? &*built_[kernel] : nullptr;
}

bool Evaluation::differs_from_built(SlotId slot) const {
  const auto [declaration, kernel, role] = program_.slots[slot];
  const BuiltKernel* own = built(kernel);
  if (own == nullptr || !is_bound(role) || choices_[slot].assignment == nullptr) return false;
  const bool is_amds = target_.backend() == Backend::hip;
  if (role == Role::waves_per_simd && !is_amds) return false;
  if (program_.kernels[kernel].has_settings) return is_overridden_[slot];
  // A code object does not record these, so even a 0 may change something.
  return (is_amds && role != Role::threads) || !own->is_uniform || number(slot) != bound_in(*own, role);
}

Evaluation::Cell Evaluation::compute(SlotId slot) const {
  const Term* term = choices_.term(slot);
  const Cell cell = term != nullptr ? from_term(slot, *term) : without_term(slot);
  if (program_.slots[slot].role != Role::waves_per_simd || cell.state != State::known) return cell;
  if (target_.backend() != Backend::hip) return {};
  if (cell.number != 0) return cell;
  const KernelEntry& kernel = program_.kernels[program_.slots[slot].kernel];
  const Cell& threads = cells_[kernel.slot(Role::threads)];
  const Cell& blocks = cells_[kernel.slot(Role::min_blocks)];
  if (threads.state != State::known) return threads;
  if (blocks.state != State::known) return blocks;
  const auto positive = [](const Cell& input) { return static_cast<int>(std::max<std::int64_t>(input.number, 0)); };
  return {.number = waves_per_simd(target_, positive(threads), positive(blocks))};
}

Evaluation::Cell Evaluation::from_term(SlotId slot, const Term& term) const {
  const Declaration& declaration = program_.declaration(slot);
  if (term.literal) {
    if (declaration.type == Type::enumeration)
      return {.number = static_cast<std::int64_t>(declaration.literal_values.at(term.literal->text()))};
    if (declaration.type == Type::u64) return {.number = static_cast<std::int64_t>(term.literal->as<std::uint64_t>())};
    if (!is_integer(declaration.type) && declaration.type != Type::boolean) return {};
    return {.number = static_cast<std::int64_t>(number_of(*term.literal))};
  }
  if (term.expression) {
    SlotId blocker = 0;
    const std::optional<std::int64_t> result = evaluate(*term.expression, blocker);
    if (!result) return cells_[blocker];
    return {.number = static_cast<std::int64_t>(number_of(result_as(*result, element_of(declaration.type))))};
  }
  for (const Term& item : term.items)
    if (const Cell element = from_term(slot, item); element.state != State::known) return element;
  return {};
}

Evaluation::Cell Evaluation::without_term(SlotId slot) const {
  const Slot& about = program_.slots[slot];
  if (is_shape(about.role)) {
    std::int64_t product = 1;
    for (const Cell& extent : std::span(cells_).subspan(slot + 1, 3)) {
      if (extent.state != State::known) return extent;
      product *= extent.number;
      if (std::abs(product) > std::numeric_limits<int>::max())
        throw expr::Fault("the product of the extents overflows an int");
    }
    return {.number = product};
  }
  if (is_bound(about.role) && !program_.kernels[about.kernel].has_settings) {
    if (!is_on(about.kernel)) return {.state = State::unset, .cause = slot};
    const int bound = bound_in(*built(about.kernel), about.role);
    if (bound != 0 || !is_extent(about.role)) return {.number = bound};
    return {.number = about.role == Role::threads_x ? limits_of(target_).threads_per_block : 1};
  }
  if (is_extent(about.role)) return {.number = about.role == Role::threads_x ? default_threads : 1};
  if (const LaunchSetting* setting = info_of(about.role).setting) return {.number = setting->unset.value_or(0)};
  if (about.role == Role::warp_size) return {.number = target_.warp_size()};
  if (about.role == Role::sm_count) return {sm_count_ > 0 ? State::known : State::needs_device, slot, sm_count_};
  if (is_budget(about.role) && about.kernel != no_kernel) return cells_[program_slot(about.role)];
  if (is_budget(about.role) || about.role == Role::constant) return {.state = State::unset, .cause = slot};
  return {};
}

std::optional<std::int64_t> Evaluation::evaluate(const expr::Expression& expression, SlotId& blocker) const {
  return expr::evaluate(expression, [this, &blocker](SlotId slot) -> std::optional<std::int64_t> {
    blocker = slot;
    if (!is_known(slot)) return std::nullopt;
    if (program_.declaration(slot).type == Type::u64 && number(slot) < 0)
      throw expr::Fault(program_.key(slot) + " overflows int64");
    return number(slot);
  });
}

std::optional<std::int64_t> Evaluation::evaluate(const expr::Expression& expression) const {
  SlotId blocker = 0;
  return evaluate(expression, blocker);
}

std::optional<Value> Evaluation::evaluate(const Term& term, Type type) const {
  if (term.literal) return term.literal;
  if (term.expression) {
    const std::optional<std::int64_t> result = evaluate(*term.expression);
    return result ? std::optional(result_as(*result, element_of(type))) : std::nullopt;
  }
  std::vector<Value> elements;
  for (const Term& item : term.items) {
    const std::optional<Value> element = evaluate(item, type);
    if (!element) return std::nullopt;
    elements.push_back(*element);
  }
  return array_of(elements, type);
}

bool Evaluation::is_given(SlotId slot) const {
  const SlotId shape = program_.shape_of(slot);
  return !is_optional(program_.slots[slot].role) || choices_[shape].assignment != nullptr ||
         program_.given.contains(shape);
}

std::optional<Value> Evaluation::value(SlotId slot) const {
  if (!is_known(slot)) return std::nullopt;
  const Slot& about = program_.slots[slot];
  if (is_shape(about.role) && choices_.extents(slot) > 1) {
    std::vector<int> extents(choices_.extents(slot));
    for (std::size_t axis = 0; axis < extents.size(); ++axis) extents[axis] = static_cast<int>(number(slot + 1 + axis));
    return extents;
  }
  const Type type = about.declaration->type;
  if (type == Type::i32) return static_cast<int>(number(slot));
  if (type == Type::boolean) return number(slot) != 0;
  if (const Term* term = choices_.term(slot)) return evaluate(*term, type);
  return about.kernel == no_kernel ? Value("default") : value(program_slot(Role::math));
}

} // namespace kiln::params
