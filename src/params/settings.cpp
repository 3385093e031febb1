#include "src/json/encoding.hpp"
#include "src/params/layer.hpp"
#include "src/params/names.hpp"
#include "src/params/state.hpp"
#include "src/support/floating_point.hpp"
#include "src/support/wire.hpp"
#include "src/target/limits.hpp"

#include <algorithm>

namespace kiln {
namespace {

using detail::SettingsData;
using params::Layer;
using params::Role;
using params::SlotId;
using State = std::shared_ptr<const SettingsData>;

State state_for(Program program, Target target, SettingsData::Layers layers) {
  const FloatingPointScope exact;
  params::Choices choices(detail::Access::impl(program), target);
  for (const auto& layer : layers) choices.apply(*layer, target);
  auto state = std::make_shared<const SettingsData>(std::move(program), std::move(target), std::move(layers),
                                                    std::move(choices));
  (void)state->evaluation();
  return state;
}

/// Whether nothing of a single value outlives a later one. Dropping it keeps a long run of `set` calls cheap.
bool is_superseded(const Layer& earlier, const Layer& later) {
  const auto is_single = [](const Layer& layer) {
    return layer.sections.size() == 1 && !layer.sections[0].layer.empty();
  };
  return is_single(earlier) && is_single(later) &&
         std::ranges::equal(earlier.sections[0].assignments, later.sections[0].assignments, {},
                            &params::Assignment::slot, &params::Assignment::slot);
}

/// A layer answers for the cycles that it closes and for its own arithmetic. The rest waits for the last layer.
void check_new_expressions(const SettingsData& state, const Layer& layer) {
  for (const params::Section& section : layer.sections)
    for (const params::Assignment& assignment : section.assignments)
      if (!assignment.term.literal && state.choices[assignment.slot].assignment == &assignment &&
          state.evaluation().has_failed(assignment.slot))
        throw InputError(state.evaluation().why_unknown(assignment.slot));
}

State with_layer(const SettingsData& before, Layer added, Digest input) {
  added.input = input;
  const auto layer = std::make_shared<const Layer>(std::move(added));
  params::Choices choices = before.choices;
  choices.apply(*layer, before.target);
  SettingsData::Layers layers = before.layers;
  std::erase_if(layers, [&](const auto& earlier) { return is_superseded(*earlier, *layer); });
  layers.push_back(layer);
  auto state =
      std::make_shared<const SettingsData>(before.program, before.target, std::move(layers), std::move(choices));
  check_new_expressions(*state, *layer);
  return state;
}

SlotId slot_named(const SettingsData& state, std::string_view name) {
  const std::optional<SlotId> slot = state.data().find(name);
  if (!slot) params::refuse({}, std::string(name), state.data().unknown(name));
  return *slot;
}

Parameter parameter_at(const params::Evaluation& evaluation, SlotId slot) {
  const detail::ProgramData& program = evaluation.program();
  const params::Declaration& declaration = program.declaration(slot);
  const auto evaluated = [&](const params::Term& term) -> std::optional<Value> {
    try {
      return evaluation.evaluate(term, declaration.type);
    } catch (const expr::Fault&) {
      return std::nullopt; // `check` reports it.
    }
  };
  const int kernel = program.slots[slot].kernel;
  Parameter parameter{.name = program.key(slot),
                      .kernel = kernel == params::no_kernel ? "" : program.kernels[kernel].name,
                      .type = std::string(spelling_of(declaration.type)),
                      .doc = declaration.doc,
                      .value = evaluation.value(slot),
                      .origin = evaluation.origin(slot),
                      .tune = declaration.tune,
                      .fixed = declaration.fixed || program.declaration(program.shape_of(slot)).fixed};
  if (is_shape(program.slots[slot].role) && evaluation.choices().extents(slot) > 1) parameter.type = "int[]";
  for (const params::Term& term : declaration.values) parameter.values.push_back(evaluated(term).value_or(term.text()));
  if (declaration.min) parameter.min = evaluated(*declaration.min);
  if (declaration.max) parameter.max = evaluated(*declaration.max);
  if (const auto step = declaration.step ? evaluated(*declaration.step) : std::nullopt)
    parameter.step = params::convert(*step, params::Type::i64).value_or(0).as<std::int64_t>();
  return parameter;
}

bool is_listed(const SettingsData& state, SlotId slot) {
  const detail::ProgramData& program = state.data();
  const Role role = program.slots[slot].role;
  if (!state.evaluation().is_given(slot)) return false;
  if (program.sources.application && !program.is_attached_setting(slot)) return false;
  if (program.sources.application && is_bound(role) && !state.evaluation().is_on(program.slots[slot].kernel))
    return false;
  if (role == Role::waves_per_simd) return state.target.backend() == Backend::hip;
  if (!is_extent(role)) return role <= Role::math || role == Role::constant;
  const SlotId shape = program.shape_of(slot);
  const std::size_t extents = state.choices.extents(shape);
  return (extents > 1 && slot - shape <= extents) || program.declaration(slot).where.line != 0;
}

} // namespace

Settings::Settings(Program program, Target target) : impl_(state_for(std::move(program), std::move(target), {})) {}

Settings& Settings::apply_file(const std::filesystem::path& overrides) {
  return apply_text(read_text_file(overrides, "override file"), overrides.string());
}

Settings& Settings::apply_text(std::string_view json, std::string_view name) {
  const FloatingPointScope exact;
  impl_ = with_layer(*impl_, params::read_overrides(impl_->data(), json, std::string(name)),
                     Digest::of("file").then(name).then(json));
  return *this;
}

Settings& Settings::set(std::string_view name, const Value& value) {
  const FloatingPointScope exact;
  impl_ = with_layer(*impl_, params::single_value(impl_->data(), name, value),
                     Digest::of("value").then(wire::pack(name, value.data())));
  return *this;
}

Settings& Settings::apply_assignment(std::string_view assignment) {
  const FloatingPointScope exact;
  impl_ =
      with_layer(*impl_, params::read_assignment(impl_->data(), assignment), Digest::of("assignment").then(assignment));
  return *this;
}

void Settings::check() const { (void)impl_->checked(); }

Value Settings::value(std::string_view name) const {
  const FloatingPointScope exact;
  const SlotId slot = slot_named(*impl_, name);
  const params::Evaluation& evaluation = impl_->evaluation();
  if (!evaluation.is_known(slot)) throw InputError(evaluation.why_unknown(slot));
  return is_shape(impl_->data().slots[slot].role) ? static_cast<int>(evaluation.number(slot)) : *evaluation.value(slot);
}

Parameter Settings::parameter(std::string_view name) const {
  const FloatingPointScope exact;
  return parameter_at(impl_->evaluation(), slot_named(*impl_, name));
}

std::vector<Parameter> Settings::parameters() const {
  const FloatingPointScope exact;
  const params::Evaluation& evaluation = impl_->evaluation();
  std::vector<Parameter> all;
  for (SlotId slot = 0; slot < impl_->data().slots.size(); ++slot)
    if (is_listed(*impl_, slot)) all.push_back(parameter_at(evaluation, slot));
  return all;
}

std::vector<Diagnostic> Settings::notices() const {
  std::vector<Diagnostic> all;
  if (!is_known(target()))
    all.push_back({.level = Level::notice,
                   .message = target().architecture() + " is newer than this kiln; its bounds are checked against " +
                              std::string(limits_of(target()).architecture) + "'s limits"});
  for (const Layer* layer : impl_->all_layers()) all.insert(all.end(), layer->notices.begin(), layer->notices.end());
  return all;
}

Settings Settings::for_target(Target target) const {
  Settings other = *this;
  other.impl_ = state_for(impl_->program, std::move(target), impl_->layers);
  return other;
}

Settings params::with_instance(const Settings& settings, std::size_t owner, const std::string& arguments) {
  const SettingsData& state = detail::Access::impl(settings);
  const KernelEntry& pattern = state.data().kernels.at(owner);
  if (const std::string fault = entry_fault(instance_name(pattern.entry, arguments)); !fault.empty())
    refuse(pattern.declared, pattern.name,
           quote(instance_name(pattern.name, arguments)) + " is not a C++ name: " + fault);
  auto extended = std::make_shared<SettingsData>(state.program, state.target, state.layers, state.choices);
  extended->asked = {owner, {arguments, pattern.declared}};
  Settings result = settings;
  detail::Access::replace(result, std::move(extended));
  return result;
}

Digest params::input_digest(const Settings& settings) {
  const SettingsData& state = detail::Access::impl(settings);
  const Sources& sources = state.data().sources;
  const auto [threads, blocks, block_bytes, bytes] = DeviceLimits::of(state.target);
  Digest digest =
      Digest::of(sources.text)
          .then(wire::pack(sources.defaults.native(), sources.folder.native(), sources.uses, sources.embedded,
                           state.target.name(), state.target.device_name(), threads, blocks, block_bytes, bytes));
  for (const auto& layer : state.layers) digest = digest.then(layer->input);
  return state.asked ? digest.then(wire::pack(state.asked->first, state.asked->second.arguments)) : digest;
}

const Program& Settings::program() const noexcept { return impl_->program; }

const Target& Settings::target() const noexcept { return impl_->target; }

} // namespace kiln
