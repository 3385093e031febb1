#include "rtc/compile/plan.hpp"

#include "rtc/compile/ingredients.hpp"
#include "rtc/compile/source_checks.hpp"
#include "src/support/text.hpp"

#include <algorithm>

namespace kiln::rtc {
namespace {

using Group = std::vector<std::size_t>;

// Fixed, not taken from the core count: the same settings must give the same binaries on every machine.
constexpr std::size_t fewest_kernels_to_split = 16;
constexpr std::size_t fewest_kernels_in_a_shard = 4;
constexpr std::size_t most_shards = 16;

bool share_a_binary(const params::Resolved& resolved, const params::Kernel& a, const params::Kernel& b) {
  if (a.math != b.math || a.options != b.options || a.defines != b.defines) return false;
  if (!a.defines) return true;
  // kiln writes the bounds into the function, so it has room for one pair.
  const bool one_function = source::unqualified(a.entry) == source::unqualified(b.entry);
  const bool same_bounds =
      a.block_size() == b.block_size() && a.min_blocks == b.min_blocks && a.waves_per_simd == b.waves_per_simd;
  return (!one_function || same_bounds) && emit::macros_of(resolved, a) == emit::macros_of(resolved, b);
}

std::vector<Group> group_kernels(const params::Resolved& resolved, const Group& own) {
  std::vector<Group> groups;
  for (const std::size_t index : own) {
    if (!resolved.kernels[index].on_backend) continue;
    const auto fits = std::ranges::find_if(groups, [&](const Group& group) {
      return std::ranges::all_of(group, [&](std::size_t other) {
        return share_a_binary(resolved, resolved.kernels[other], resolved.kernels[index]);
      });
    });
    (fits == groups.end() ? groups.emplace_back() : *fits).push_back(index);
  }
  return groups;
}

/// Shards of about equal size for a source of many kernels, so that it keeps several workers busy.
std::vector<Group> shard(const params::Resolved& resolved, const source::Closure& closure, const Group& group) {
  if (group.size() < fewest_kernels_to_split || closure.names("__COUNTER__")) return {group};
  std::map<std::string_view, std::size_t> sizes;
  for (const source::File* file : closure) {
    if (file->heads().may_hold_state) return {group};
    for (const source::Function& function : file->heads().functions)
      if (function.after_global != 0 && function.removable)
        sizes[function.name] += function.body_end - function.body_begin;
  }
  std::vector<std::pair<std::size_t, std::size_t>> by_size;
  for (const std::size_t index : group) {
    const auto size = sizes.find(source::unqualified(resolved.kernels[index].entry));
    if (size == sizes.end()) return {group}; // Made by a macro: every shard would compile it.
    by_size.emplace_back(size->second, index);
  }
  std::ranges::sort(by_size, std::greater{});
  std::vector<Group> shards(std::min(most_shards, group.size() / fewest_kernels_in_a_shard));
  std::vector<std::size_t> loads(shards.size());
  for (const auto& [size, index] : by_size) {
    const auto lightest = static_cast<std::size_t>(std::ranges::min_element(loads) - loads.begin());
    loads[lightest] += size;
    shards[lightest].push_back(index);
  }
  for (Group& kernels : shards) std::ranges::sort(kernels);
  return shards;
}

} // namespace

std::vector<const params::Constant*> Unit::constants() const {
  std::vector<const params::Constant*> all;
  all.reserve(view.resolved.constants.size());
  for (const params::Constant& constant : view.resolved.constants) all.push_back(&constant);
  for (const std::size_t index : view.kernels)
    for (const params::Constant& constant : kernel(index).constants) all.push_back(&constant);
  return all;
}

Plan::Plan(Request request, bool assembly)
    : settings_(std::move(request.settings)), resolved_(params::resolve(settings_)), assembly_(assembly),
      tree_(settings_.program()), conditionals_(resolved_) {
  for (auto& [path, text] : request.memory_files) tree_.add(path, std::move(text));
  const std::vector<bool> wanted = select(request.kernels);

  std::vector<Group> sources;
  std::multimap<const source::File*, std::size_t> places;
  for (std::size_t index = 0; index < resolved_.kernels.size(); ++index) {
    const params::Kernel& kernel = resolved_.kernels[index];
    kernel_names_.add(kernel.name, index);
    if (kernel.source.empty()) continue;
    const source::File* file = tree_.open(kernel.source);
    if (file == nullptr && wanted[index])
      throw InputError(Diagnostic{.where = kernel.source_declared,
                                  .message = "the source of " + kernel.name + " is missing: there is no file " +
                                             tree_.shown(kernel.source),
                                  .key = kernel.name + ".source",
                                  .kernels = {kernel.name}});
    auto [place, end] = places.equal_range(file);
    while (place != end && file != nullptr && !is_one_source(resolved_.kernels[sources[place->second].front()], kernel))
      ++place;
    if (place == end) {
      place = places.emplace(file, sources.size());
      sources.emplace_back();
    }
    sources[place->second].push_back(index);
  }
  for (const Group& own : sources)
    if (std::ranges::any_of(own, [&](std::size_t index) { return wanted[index]; })) add_source(own, wanted);
}

/// One file is two sources where links to it lie beside different headers.
bool Plan::is_one_source(const params::Kernel& a, const params::Kernel& b) {
  return a.source == b.source || tree_.closure(a.source, b.source_declared, b.options).links ==
                                     tree_.closure(b.source, b.source_declared, b.options).links;
}

std::vector<bool> Plan::select(const std::vector<std::string>& names) const {
  const auto& kernels = resolved_.kernels;
  std::vector<bool> wanted(kernels.size());
  for (std::size_t index = 0; names.empty() && index < kernels.size(); ++index)
    wanted[index] = kernels[index].on_backend && !kernels[index].source.empty();
  for (const std::string& name : names) {
    const auto kernel = std::ranges::find(kernels, name, &params::Kernel::name);
    if (kernel == kernels.end() || kernel->source.empty() || !kernel->on_backend)
      throw InputError(why_not_built(settings_, name));
    wanted[static_cast<std::size_t>(kernel - kernels.begin())] = true;
  }
  return wanted;
}

std::vector<std::size_t> Plan::visible_kernels(const source::Closure& closure, std::vector<std::size_t> own) {
  std::vector<std::size_t> visible = std::move(own);
  const auto add = [&](const std::vector<std::size_t>& more) {
    visible.insert(visible.end(), more.begin(), more.end());
  };
  for (const std::size_t index : std::vector(visible))
    if (const std::string& entry = resolved_.kernels[index].entry; entry.ends_with('>'))
      add(kernel_names_.find_in(entry));
  for (const auto& [macro, value] : closure.options.macros) add(kernel_names_.find_in(value));
  for (const source::File* file : closure) {
    const auto [named, is_new] = named_in_.try_emplace(file);
    if (is_new) named->second = kernel_names_.find_in(file->scan.code());
    add(named->second);
  }
  std::ranges::sort(visible);
  visible.erase(std::unique(visible.begin(), visible.end()), visible.end());
  return visible;
}

void Plan::add_source(const Group& own, const std::vector<bool>& wanted) {
  const std::vector<Group> groups = group_kernels(resolved_, own);
  for (const Group& group : groups) {
    const params::Kernel& first = resolved_.kernels[group.front()];
    const auto closure =
        std::make_shared<const source::Closure>(tree_.closure(first.source, first.source_declared, first.options));
    const emit::View view(settings_, visible_kernels(*closure, own));
    // The host's compiler spends its time on the headers, which every shard would repeat.
    const bool may_shard = settings_.target().backend() != Backend::cpu;
    const std::vector<Group> shards = may_shard ? shard(resolved_, *closure, group) : std::vector<Group>{group};
    for (const Group& kernels : shards) {
      if (std::ranges::none_of(kernels, [&](std::size_t index) { return wanted[index]; })) continue;
      Unit& unit = units_.emplace_back(Unit{.closure = closure, .view = view, .kernels = kernels});
      std::ranges::set_difference(own, kernels, std::back_inserter(unit.siblings));
      unit.source_path = resolved_.kernels[own.front()].source;
      unit.is_shard = shards.size() > 1;
      unit.has_twins = groups.size() > 1 || unit.is_shard;
      complete(unit);
    }
  }
}

void Plan::complete(Unit& unit) {
  unit.macros = emit::macros_of(resolved_, unit.first());
  unit.warnings = conditionals_.check(tree_, unit);
  check_constants_are_set(tree_, unit);
  unit.wrapper = emit::wrapper(unit.view);

  std::set<std::string> names = unit.closure->outside;
  names.erase(source::wrapper_name(settings_.program()));
  names.insert("kiln/prelude.hpp");
  names.insert(unit.view.headers.begin(), unit.view.headers.end());
  if (names.contains("cuda.h")) names.insert({"stdint.h", "stdlib.h"}); // The toolkit's header needs these.
  unit.builtins = &builtins_.try_emplace(names, settings_.target().backend(), names).first->second;
  unit.recipe = recipe_of(unit, assembly_);
}

} // namespace kiln::rtc
