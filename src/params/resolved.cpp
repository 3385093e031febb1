#include "src/params/resolved.hpp"

#include "src/params/changes.hpp"
#include "src/params/names.hpp"
#include "src/params/state.hpp"
#include "src/support/digest.hpp"
#include "src/support/text.hpp"

#include <algorithm>
#include <set>

namespace kiln::params {
namespace {

using detail::Access;

Constant constant_at(const Evaluation& evaluation, SlotId slot) {
  const Declaration& declaration = evaluation.program().declaration(slot);
  Constant constant{.name = declaration.name,
                    .key = evaluation.program().key(slot),
                    .type = std::string(spelling_of(declaration.type)),
                    .value = evaluation.value(slot),
                    .declared = declaration.where};
  if (declaration.type == Type::enumeration)
    for (const Term& value : declaration.values) constant.enumerators.push_back(value.text());
  return constant;
}

void add_variants(Kernel& kernel, const VariantList& list, const Evaluation& evaluation) {
  if (!kernel.built || list.entries.empty()) return;
  const Application& application = *evaluation.program().sources.application;
  BuiltKernel built = *kernel.built;
  // A constant may change the source's bound, so the build checks the blocks.
  if (application.holds_defaults) built = {.obstacle = built.obstacle};
  kernel.variants = variants_for(list, application.parameters(kernel.in_application, evaluation.target()), built,
                                 evaluation.target());
  kernel.variants_set = list.where;
}

Kernel kernel_of(const Evaluation& evaluation, std::size_t index) {
  const KernelEntry& entry = evaluation.program().kernels[index];
  const auto number = [&](Role role) { return static_cast<int>(evaluation.number(entry.slot(role))); };
  const auto limit = [&](Role role) {
    return evaluation.is_known(entry.slot(role)) ? std::optional(number(role)) : std::nullopt;
  };
  const Backend backend = evaluation.target().backend();
  const std::string math = evaluation.value(entry.slot(Role::math))->text();
  Kernel kernel{.name = entry.name,
                .key = entry.name,
                .owner = index,
                .form = entry.instances ? Form::pattern : Form::plain,
                .entry = entry.entry,
                .source = entry.source,
                .declared = entry.declared,
                .source_declared = entry.source_declared,
                .on_backend = evaluation.is_on(index),
                .threads_at_launch = entry.threads_at_launch,
                .launch_must_give_threads = entry.launch_must_give_threads,
                .math = math == "fast"     ? Math::fast
                        : math == "strict" ? Math::strict
                                           : Math::standard,
                .defines = entry.defines,
                .has_settings = entry.has_settings,
                .compiler = backend == Backend::cpu ? CompilerKind::rtc : entry.compiler,
                .late_bounds = entry.late_bounds,
                .bounded_in_ptx = entry.late_bounds && backend == Backend::cuda,
                .link = evaluation.program().link_for(entry, backend),
                .options = evaluation.program().options_for(entry, backend),
                .budget = {limit(Role::budget_registers), limit(Role::budget_spill_bytes),
                           limit(Role::budget_stack_bytes), limit(Role::budget_shared_bytes)}};
  for (const LaunchSetting& setting : launch_settings) {
    const SlotId slot = entry.slot(role_of(setting));
    if (!setting.is_resolved() || !evaluation.is_given(slot)) continue;
    if (evaluation.differs_from_built(slot)) kernel.changed.push_back(setting.name);
    if (setting.is_optional) kernel.given.push_back(setting.name);
    const auto at = [&](SlotId offset) { return static_cast<int>(evaluation.number(slot + offset)); };
    if (setting.is_shape())
      kernel.*setting.extents = {at(1), at(2), at(3)};
    else
      kernel.*setting.number = at(0);
  }
  if (const BuiltKernel* built = evaluation.built(index)) kernel.built = *built;
  kernel.in_application = entry.built.value_or(0);
  if (const VariantList* list = evaluation.choices().variants(index)) add_variants(kernel, *list, evaluation);
  if (evaluation.program().sources.application) kernel.written_source = std::exchange(kernel.source, "");
  if (backend == Backend::cpu) kernel.max_registers = 0;
  if (const std::optional<int> fp64 = limit(Role::budget_fp64)) kernel.budget.fp64 = *fp64 != 0;
  for (SlotId slot = entry.slot(Role::warp_size); slot < entry.end; ++slot)
    kernel.constants.push_back(constant_at(evaluation, slot));
  return kernel;
}

/// Whether the wrapper is sure to have it.
bool is_in_wrapper(const Evaluation& evaluation, SlotId slot) {
  const Slot& about = evaluation.program().slots[slot];
  const LaunchSetting* setting = info_of(about.role).setting;
  if (!evaluation.is_known(slot)) return false;
  if (setting == nullptr) return true;
  const KernelEntry& kernel = evaluation.program().kernels[about.kernel];
  const bool is_late = kernel.late_bounds && setting->late != Late::never;
  const bool is_chosen_at_launch = kernel.threads_at_launch && role_of(*setting) == Role::threads;
  return kernel.has_settings && setting->is_baked() && evaluation.is_given(slot) && !is_late && !is_chosen_at_launch;
}

std::optional<Assert> baked_assert(const Evaluation& evaluation, const AssertEntry& entry) {
  const ProgramData& program = evaluation.program();
  std::set<std::size_t> kernels;
  for (const SlotId slot : entry.condition.variables()) {
    if (!is_in_wrapper(evaluation, slot)) return std::nullopt;
    if (program.slots[slot].kernel != no_kernel) kernels.insert(program.slots[slot].kernel);
  }
  const auto in_wrapper = [&](SlotId slot) {
    const int kernel = program.slots[slot].kernel;
    return (kernel == no_kernel ? "" : program.kernels[kernel].name + "::") +
           replace_all(program.declaration(slot).name, ".", "_");
  };
  std::string condition = expr::to_cpp(entry.condition, in_wrapper);
  if (!expr::gives_bool(entry.condition.nodes.back().op)) condition = "(" + condition + ") != 0LL";
  return Assert{condition, entry.message, entry.declared, {kernels.begin(), kernels.end()}};
}

void note_same_threads(const Evaluation& evaluation, Resolved& resolved) {
  const ProgramData& program = evaluation.program();
  if (std::ranges::none_of(program.kernels, &KernelEntry::threads_at_launch)) return;
  for (std::size_t index = 0; index < program.kernels.size(); ++index) {
    std::vector<SlotId> inputs;
    for (const Role extent : {Role::threads_x, Role::threads_y, Role::threads_z})
      evaluation.choices().add_inputs(program.kernels[index].slot(extent), inputs);
    for (const SlotId input : inputs) {
      if (program.slots[program.shape_of(input)].role != Role::threads) continue;
      const auto other = static_cast<std::size_t>(program.slots[input].kernel);
      resolved.kernels[index].same_threads.push_back(other);
      resolved.kernels[other].same_threads.push_back(index);
    }
  }
}

std::vector<std::string> selector_texts(const Settings& settings, bool devices_only) {
  std::vector<std::string> texts;
  std::set<std::string> seen{""};
  for (const Layer* layer : Access::impl(settings).all_layers()) {
    for (const Section& section : layer->sections) {
      const std::string text(devices_only ? section.selector.device_pattern() : section.selector.text());
      if (seen.insert(lower_case(text)).second) texts.push_back(text);
    }
  }
  return texts;
}

} // namespace

std::string Kernel::identifier() const { return name == key ? key : key + "_" + Digest::of(name).hex().substr(0, 12); }

bool Resolved::lists_instances(const Kernel& pattern) const {
  return std::ranges::count(std::span(kernels).subspan(entry_count), pattern.owner, &Kernel::owner) != 0;
}

void add_instance(Resolved& resolved, std::size_t owner, const Instance& instance, Form form) {
  Kernel kernel = resolved.kernels[owner];
  kernel.name = instance_name(kernel.key, instance.arguments);
  kernel.entry = instance_name(kernel.entry, instance.arguments);
  kernel.form = form;
  kernel.declared = instance.declared;
  // One that is listed may be asked for too, by a module that lacks it.
  if (form == Form::asked)
    std::erase_if(resolved.kernels, [&](const Kernel& listed) { return listed.name == kernel.name; });
  resolved.kernels.push_back(std::move(kernel));
}

std::vector<std::string> kernel_names(const Program& program) {
  std::vector<std::string> names = program.kernels();
  for (const KernelEntry& entry : Access::impl(program).kernels)
    if (entry.instances)
      for (const Instance& instance : *entry.instances) names.push_back(instance_name(entry.name, instance.arguments));
  return names;
}

Resolved make_resolved(const Evaluation& evaluation) {
  const ProgramData& program = evaluation.program();
  Resolved resolved{.defines = program.defines};
  for (std::size_t i = 0; i < program.constants.size(); ++i)
    resolved.constants.push_back(constant_at(evaluation, program_slot(Role::constant) + i));
  resolved.kernels.reserve(resolved.entry_count = program.kernels.size());
  for (std::size_t at = 0; at < resolved.entry_count; ++at) resolved.kernels.push_back(kernel_of(evaluation, at));
  for (std::size_t at = 0; at < resolved.entry_count; ++at)
    if (const auto& instances = program.kernels[at].instances)
      for (const Instance& instance : *instances) add_instance(resolved, at, instance, Form::listed);
  for (const AssertEntry& entry : program.asserts)
    if (std::optional<Assert> baked = baked_assert(evaluation, entry)) resolved.asserts.push_back(std::move(*baked));
  if (!program.sources.application) resolved.changes = changes_in(evaluation);
  note_same_threads(evaluation, resolved);
  return resolved;
}

const Resolved& resolve(const Settings& settings) { return Access::impl(settings).resolved(); }

std::int64_t blocks_for(const Settings& settings, std::size_t kernel, int sm_count) {
  const detail::SettingsData& state = Access::impl(settings);
  const SlotId slot = state.data().kernels.at(state.resolved().kernels.at(kernel).owner).slot(Role::blocks);
  const bool needs_device = state.checked().needs_device(slot) || state.data().declaration(slot).has_range();
  const Evaluation& evaluation = state.checked(needs_device ? sm_count : 0);
  if (!evaluation.is_known(slot)) throw InputError(evaluation.why_unknown(slot));
  return evaluation.number(slot);
}

std::vector<Note> value_notes(const Settings& settings, const std::vector<std::string>& keys) {
  const detail::SettingsData& state = Access::impl(settings);
  std::vector<SlotId> slots;
  for (const std::string& key : keys)
    if (const std::optional<SlotId> slot = state.data().find(key)) slots.push_back(*slot);
  return state.evaluation().notes(slots);
}

std::vector<TunedRecord> tuned_records(const Settings& settings) {
  std::vector<TunedRecord> records;
  for (const auto& layer : Access::impl(settings).layers)
    for (const auto& [selector, record] : layer->tuned)
      if (selector.matches(settings.target())) records.push_back(record);
  return records;
}

std::vector<std::string> selectors(const Settings& settings) { return selector_texts(settings, false); }

std::vector<std::string> device_selectors(const Settings& settings) { return selector_texts(settings, true); }

std::set<std::string> keys_by_target(const Settings& defaults) {
  const detail::SettingsData& state = Access::impl(defaults);
  const ProgramData& program = state.data();
  std::vector<bool> varies(program.slots.size());
  for (SlotId slot = 0; slot < varies.size(); ++slot)
    varies[slot] = program.slots[slot].role == Role::warp_size || program.slots[slot].role == Role::waves_per_simd;
  for (const Section& section : program.defaults.sections)
    for (const Assignment& assignment : section.assignments)
      if (section.selector.rank() != Selector::Rank::unconditional) varies[assignment.slot] = true;
  state.choices.spread(varies);
  std::set<std::string> keys;
  for (SlotId slot = 0; slot < varies.size(); ++slot)
    if (varies[slot]) keys.insert(program.key(slot));
  return keys;
}

std::vector<std::string> keys_read(const Settings& settings) {
  const ProgramData& program = Access::impl(settings).data();
  std::vector<SlotId> slots;
  for (const Declaration& declaration : program.declarations) declaration.add_variables(slots);
  for (const AssertEntry& entry : program.asserts)
    std::ranges::copy(entry.condition.variables(), std::back_inserter(slots));
  for (const Layer* layer : Access::impl(settings).all_layers())
    for (const Section& section : layer->sections)
      for (const Assignment& assignment : section.assignments) assignment.term.add_variables(slots);
  std::vector<std::string> keys;
  for (const SlotId slot : std::set(slots.begin(), slots.end())) keys.push_back(program.key(slot));
  return keys;
}

} // namespace kiln::params
