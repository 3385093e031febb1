#include "rtc/plan/key_fields.hpp"

#include "src/params/launch_settings.hpp"
#include "src/support/build_info.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"
#include "src/support/wire.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::rtc {
namespace {

/// Of a list, its length as a word and then its elements.
std::string bytes_of(const Value& value) {
  std::string bytes;
  const auto append = [&]<class T>(const T& held) {
    if constexpr (std::is_arithmetic_v<T>) {
      bytes.append(reinterpret_cast<const char*>(&held), sizeof held);
    } else {
      bytes += wire::pack(std::uint64_t{held.size()});
      bytes.append(reinterpret_cast<const char*>(held.data()), held.size() * sizeof held[0]);
    }
  };
  std::visit(append, value.data());
  return bytes;
}

/// Readable where it is short. The digest is of the bits, since two NaNs have one text.
std::string describe(const params::Constant& constant) {
  constexpr std::size_t longest_shown = 60;
  if (!constant.value) return "not set";
  std::string text = constant.value->text();
  if (text.size() > longest_shown || text.find("nan") != std::string::npos)
    text = text.substr(0, longest_shown) + " #" + Digest::of(bytes_of(*constant.value)).hex();
  return text + " (" + constant.type + (constant.enumerators.empty() ? "" : " " + join(constant.enumerators, " ")) +
         ")";
}

/// Release 1.0 named its five settings always, and in this order. Any other appears only where it is set.
std::string describe(const params::Kernel& kernel, const emit::View& view) {
  constexpr std::array always{"threads", "min_blocks", "waves_per_simd", "shared_bytes", "items_per_thread"};
  std::string text;
  const auto add = [&](const params::LaunchSetting& setting) {
    text.append(text.empty() ? "" : ", ").append(setting.name).append(" ");
    text += kernel.bounded_in_ptx && view.hides(kernel, setting) ? "late" : setting.text(kernel);
  };
  for (const char* name : always) add(*params::launch_setting(name));
  for (const params::LaunchSetting& setting : params::baked_settings)
    if (std::ranges::count(always, setting.name) == 0 && !setting.is_at_default(kernel)) add(setting);
  return kernel.threads_at_launch ? text + ", threads at launch" : text;
}

std::string quoted_list(const std::vector<std::string>& items) {
  std::vector<std::string> quoted(items.size());
  std::ranges::transform(items, quoted.begin(), string_literal);
  return join(quoted, " ");
}

/// Which file each name leads to: the same files can be wired together in more than one way.
Digest wiring(const source::Closure& closure) {
  Digest digest;
  for (const source::File* file : closure)
    for (auto link = closure.links.lower_bound({file, ""}); link != closure.links.end() && link->first.first == file;
         ++link)
      digest = digest.then(file->path).then(link->first.second).then(link->second->path);
  for (const source::File* file : closure.pre_includes) digest = digest.then(file == nullptr ? "" : file->path);
  for (const auto& [name, file] : closure.served) digest = digest.then(name).then(file->path);
  return digest;
}

} // namespace

std::vector<KeyField> launches_in(const emit::View& view) {
  std::vector<KeyField> launches;
  launches.reserve(view.kernels.size());
  for (const std::size_t index : view.kernels) {
    const params::Kernel& kernel = view.resolved.kernels[index];
    launches.push_back({std::string(launch_field) + kernel.name, describe(kernel, view)});
  }
  return launches;
}

CacheKey key_of(const Unit& unit, const std::vector<KeyField>& launches, bool assembly) {
  constexpr std::array math_names{"default", "fast", "strict"};
  const Settings& settings = unit.view.settings;
  CacheKey key;
  const auto add = [&](std::string name, std::string value) {
    key.fields.push_back({std::move(name), std::move(value)});
  };
  add("program", settings.program().name());
  add("target", settings.target().name());
  add("math", math_names.at(static_cast<std::size_t>(unit.first().math)));
  add("options", quoted_list(unit.options()));
  add("defines", unit.first().defines ? "true" : "false");
  if (unit.is_full()) add("compiler", "full");
  if (unit.relocatable) add("relocatable", "true");
  if (unit.debug_info) add("debug info", "true");
  if (!unit.kernels.empty())
    for (const params::SharedType& type : params::shared_types_of(settings.program())) add("shared type", type.name);
  if (unit.kernels.empty())
    for (const emit::Macro& macro : unit.macros) add("macro " + macro.name, macro.value);
  for (const std::size_t index : unit.kernels) {
    key.kernels.push_back(unit.kernel(index).name);
    add("kernel " + unit.kernel(index).name, unit.kernel(index).entry);
    if (const params::Kernel& kernel = unit.kernel(index); kernel.max_registers != 0 && !kernel.bounded_in_ptx)
      add("max_registers " + kernel.name, std::to_string(kernel.max_registers));
  }
  for (const std::size_t index : unit.others)
    add(std::string(other_kernel_field) + unit.kernel(index).name, unit.kernel(index).entry);
  key.fields.insert(key.fields.end(), launches.begin(), launches.end());
  for (const params::Constant* constant : unit.constants()) add("value " + constant->key, describe(*constant));
  for (const source::File* file : *unit.closure) add(std::string(file_field) + file->path, file->digest.hex());
  add("includes", wiring(*unit.closure).hex());
  key.digest = digest_of(key.fields);

  key.label = fmt::format("{} {} {} {}", settings.program().name(), settings.target().name(), unit.source().path,
                          join(key.kernels, ","));
  // The build's id covers the built-in headers.
  key.generated = Digest::of(build_info::id()).then(unit.wrapper).then(assembly ? "assembly" : "");
  // Without folders nobody asks which headers the toolkit's might find there.
  key.generated = key.generated.then(unit.has_folders ? "folders" : "").then(unit.shares_source ? "shares source" : "");
  key.generated = key.generated.then(unit.keeps_own_bounds ? "own bounds" : "");
  for (const std::string& folder : params::sources_of(settings.program()).system_folders())
    key.generated = key.generated.then(folder);
  if (unit.has_real_paths)
    for (const source::File* file : *unit.closure) key.generated = key.generated.then(unit.path_of(*file));
  for (const std::string& option : unit.options())
    if (names_host_compiler(option)) // It may name a program in PATH.
      key.generated = key.generated.then(environment("PATH").value_or(""));
  if (unit.kernels.empty()) key.kernels = {unit.source().path}; // For messages.
  return key;
}

CacheKey bounded_key(const CacheKey& front, const std::vector<const Unit*>& units) {
  CacheKey key{.label = "bounded " + front.label, .kernels = front.kernels, .fields = front.fields};
  for (const Unit* unit : units) {
    for (const std::size_t index : unit->kernels) {
      const params::Kernel& kernel = unit->kernel(index);
      if (!kernel.bounded_in_ptx) continue;
      key.fields.push_back(
          {"bounds " + kernel.name, fmt::format("threads {}, min_blocks {}", kernel.block_size(), kernel.min_blocks)});
      if (kernel.max_registers != 0)
        key.fields.push_back({"max_registers " + kernel.name, std::to_string(kernel.max_registers)});
    }
  }
  key.digest = digest_of(key.fields);
  key.generated = Digest::of(build_info::id());
  return key;
}

std::vector<std::string> names_after(std::string_view kind, const std::vector<KeyField>& fields) {
  std::vector<std::string> names;
  for (const KeyField& field : fields)
    if (field.name.starts_with(kind)) names.push_back(field.name.substr(kind.size()));
  return names;
}

bool names_host_compiler(std::string_view option) {
  return option.starts_with("-ccbin") || option.starts_with("--compiler-bindir");
}

bool reads_toolkit(const std::set<std::string>& outside, const Toolchain& toolchain) {
  std::error_code ignored;
  for (const std::filesystem::path folder : toolchain.header_dirs)
    for (const std::string& name : outside)
      if (std::filesystem::exists(folder / name, ignored) || std::filesystem::exists(folder / "cccl" / name, ignored))
        return true;
  return false;
}

} // namespace kiln::rtc
