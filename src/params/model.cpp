#include "src/params/model.hpp"

#include "src/json/encoding.hpp"
#include "src/support/lists.hpp"
#include "src/support/text.hpp"

#include <algorithm>

namespace kiln::params {
namespace {

/// Of the roles from `math` on.
constexpr auto other_role_names =
    std::to_array<std::string_view>({"math", "budget.registers", "budget.spill_bytes", "budget.stack_bytes",
                                     "budget.shared_bytes", "budget.fp64", "warp_size", "sm_count"});

std::optional<std::size_t> index_of(const NameIndex& index, std::string_view name) {
  const auto found = index.find(name);
  return found == index.end() ? std::nullopt : std::optional(found->second);
}

/// The keys that an unknown one is compared with. Of the kernels, only the one that it names or nearly names.
std::vector<std::string> likely_keys(const ProgramData& program, std::string_view key, int own_kernel) {
  const std::vector<std::string> kernel_names = transformed(program.kernels, &KernelEntry::name);
  const std::string_view head = key.substr(0, key.find_first_of(".:/"));
  const std::string near = suggestion(head, kernel_names);
  const std::vector<bool> is_likely = transformed(kernel_names, [&](const std::string& name) {
    return near.ends_with("'" + name + "'?") || (key.starts_with(name) && key.size() > name.size());
  });

  std::vector<std::string> keys;
  for (SlotId slot = 0; slot < program.slots.size(); ++slot) {
    const int kernel = program.slots[slot].kernel;
    if (kernel == no_kernel || kernel == own_kernel) keys.push_back(program.declaration(slot).name);
    if (kernel != no_kernel && is_likely[kernel]) keys.push_back(program.key(slot));
  }
  return keys;
}

} // namespace

std::string role_name(Role role) {
  const auto [setting, axis] = info_of(role);
  if (setting == nullptr) return std::string(other_role_names.at(program_slot(role)));
  return std::string(setting->name) + std::array{"", ".x", ".y", ".z"}.at(axis);
}

std::optional<Role> role_named(std::string_view name) {
  const auto after = [](Role first, std::ptrdiff_t steps) {
    return static_cast<Role>(static_cast<int>(first) + steps);
  };
  if (const auto* other = std::ranges::find(other_role_names, name); other != other_role_names.end())
    return after(Role::math, other - other_role_names.begin());
  const LaunchSetting* setting = launch_setting(name.substr(0, name.find('.')));
  if (setting == nullptr) return std::nullopt;
  const std::string_view axis = name.substr(setting->name.size());
  if (axis.empty()) return role_of(*setting);
  if (!setting->is_shape() || axis.size() != 2 || axis[1] < 'x' || axis[1] > 'z') return std::nullopt;
  return after(role_of(*setting), axis[1] - 'x' + 1);
}

std::string Term::text() const {
  if (literal) return literal->text();
  if (expression) return expression->text;
  return "[" + join(transformed(items, &Term::text), ", ") + "]";
}

void Term::add_variables(std::vector<SlotId>& variables) const {
  if (expression) std::ranges::copy(expression->variables(), std::back_inserter(variables));
  for (const Term& item : items) item.add_variables(variables);
}

void Declaration::add_variables(std::vector<SlotId>& variables) const {
  for (const std::optional<Term>* bound : {&min, &max, &step})
    if (*bound) (*bound)->add_variables(variables);
  for (const Term& value : values) value.add_variables(variables);
}

void refuse(const Location& where, const std::string& key, const std::string& message, std::vector<Note> notes) {
  throw InputError(Diagnostic{.where = where, .message = message, .key = key, .notes = std::move(notes)});
}

} // namespace kiln::params

namespace kiln::detail {

using params::Role;
using params::SlotId;

std::string ProgramData::key(SlotId slot) const {
  const int kernel = slots[slot].kernel;
  return kernel == params::no_kernel ? declaration(slot).name : kernels[kernel].name + "." + declaration(slot).name;
}

std::optional<SlotId> ProgramData::find(std::string_view key) const {
  if (const std::size_t dot = key.find('.'); dot != std::string_view::npos)
    if (const auto kernel = params::index_of(kernel_index, key.substr(0, dot)))
      return find_in(static_cast<int>(*kernel), key.substr(dot + 1));
  if (const auto role = params::role_named(key); role >= Role::math) return params::program_slot(*role);
  return params::index_of(constants, key);
}

std::optional<SlotId> ProgramData::find_in(int kernel, std::string_view member) const {
  if (const auto role = params::role_named(member); role && role < Role::warp_size)
    if (!is_optional(*role) || rival_of(*params::info_of(*role).setting, kernels[kernel]).empty())
      return kernels[kernel].slot(*role);
  return params::index_of(kernels[kernel].constants, member);
}

std::string ProgramData::rival_of(const params::LaunchSetting& setting, const params::KernelEntry& kernel) const {
  if (constants.contains(setting.name)) return "the constant " + std::string(setting.name);
  if (setting.declares(kernel.name)) return "the kernel's name";
  for (const char* axis : {"", "_x", "_y", "_z"})
    if (const std::string member = std::string(setting.name) + axis;
        setting.declares(member) && kernel.constants.contains(member))
      return "the constant " + kernel.name + "." + member;
  return "";
}

std::string ProgramData::unknown(std::string_view key, int kernel) const {
  const std::string message = "unknown parameter " + quote(key);
  if (key.ends_with(".variants") && kernel_index.contains(key.substr(0, key.rfind('.'))))
    return message + "; variants are for an attached application, and stand in an override file";
  if (kernel_index.contains(key))
    return message + "; that is a kernel, with parameters such as '" + std::string(key) + ".threads'";
  if (const auto outer = find(key.substr(key.rfind('.') + 1));
      outer && slots[*outer].role == Role::constant && key.find('.') != std::string_view::npos)
    return message + "; did you mean '" + declaration(*outer).name + "', which is program-wide?";
  if (kernel == params::no_kernel)
    for (std::size_t owner = 0; owner < kernels.size(); ++owner)
      if (const auto slot = find_in(static_cast<int>(owner), key))
        return message + "; did you mean '" + this->key(*slot) + "'?";
  // The keys of a library's kernels are long, and users type the part that they know.
  const std::string_view part = key.substr(0, key.find('.'));
  const auto has_part = [&](const params::KernelEntry& entry) { return has(entry.name, part) && entry.name != part; };
  if (sources.application && part != key && !kernel_index.contains(part) &&
      std::ranges::count_if(kernels, has_part) == 1)
    return message + "; did you mean '" + std::ranges::find_if(kernels, has_part)->name +
           std::string(key.substr(part.size())) + "'?";
  return message + suggestion(key, params::likely_keys(*this, key, kernel));
}

std::vector<std::string> ProgramData::options_for(const params::KernelEntry& kernel, Backend backend) const {
  std::vector<std::string> all = options.at(static_cast<std::size_t>(backend));
  std::ranges::copy(kernel.options.at(static_cast<std::size_t>(backend)), std::back_inserter(all));
  return all;
}

std::optional<std::vector<params::LinkedSource>> ProgramData::link_for(const params::KernelEntry& kernel,
                                                                       Backend backend) const {
  if (!link && !kernel.link) return std::nullopt;
  std::vector<params::LinkedSource> all = link.value_or(std::vector<params::LinkedSource>{});
  if (kernel.link) all.insert(all.end(), kernel.link->begin(), kernel.link->end());
  for (params::LinkedSource& linked : all)
    linked.options = options_for({.options = linked.own_options.value_or(kernel.options)}, backend);
  return all;
}

bool ProgramData::is_attached_setting(SlotId slot) const {
  const params::Role role = slots[slot].role;
  const params::LaunchSetting* setting = info_of(role).setting;
  return role == params::Role::constant || is_bound(role) ||
         (setting != nullptr && setting->is_baked() && kernels[slots[slot].kernel].has_settings);
}

SlotId ProgramData::shape_of(SlotId slot) const { return slot - params::info_of(slots[slot].role).axis; }

} // namespace kiln::detail
