#include "rtc/plan/plan.hpp"

#include "rtc/plan/key_fields.hpp"
#include "rtc/plan/shards.hpp"
#include "rtc/plan/source_checks.hpp"
#include "src/support/text.hpp"
#include "src/support/wire.hpp"

#include <algorithm>
#include <numeric>

namespace kiln::rtc {
namespace {

using Group = std::vector<std::size_t>;

/// Tells kernels with different macros apart. Those with the same constants of their own share the work.
class MacroKeys {
public:
  explicit MacroKeys(const params::Resolved& resolved) : resolved_(resolved) {}

  [[nodiscard]] Digest of(const params::Kernel& kernel) {
    if (!kernel.defines) return {};
    std::string own;
    for (const params::Constant& constant : kernel.constants)
      own += constant.name + "\n" + (constant.value ? emit::stand_in(constant) : "");
    const auto [known, is_new] = keys_.try_emplace(std::move(own));
    if (is_new) known->second = Digest::of(emit::define(emit::macros_of(resolved_, kernel)));
    return known->second;
  }

private:
  const params::Resolved& resolved_;
  std::map<std::string, Digest> keys_;
};

/// As far as anything but their macros goes.
bool share_a_binary(const params::Kernel& a, const params::Kernel& b) {
  if (a.form == params::Form::asked || b.form == params::Form::asked) return a.name == b.name;
  if (a.math != b.math || a.options != b.options || a.defines != b.defines || a.compiler != b.compiler) return false;
  const auto same = [](const auto& one, const auto& other) {
    return one.path == other.path && one.options == other.options;
  };
  return a.link.has_value() == b.link.has_value() && (!a.link || std::ranges::equal(*a.link, *b.link, same));
}

std::vector<Group> group_kernels(const params::Resolved& resolved, const Group& own) {
  std::vector<Group> groups;
  MacroKeys keys(resolved);
  std::map<Digest, std::vector<std::size_t>> by_macros;

  for (const std::size_t index : own) {
    const params::Kernel& kernel = resolved.kernels[index];
    if (!kernel.on_backend || kernel.form == params::Form::pattern) continue;
    const auto takes_it = [&](std::size_t group) {
      return share_a_binary(resolved.kernels[groups[group].front()], kernel);
    };
    std::vector<std::size_t>& alike = by_macros[keys.of(kernel)];
    const auto fits = std::ranges::find_if(alike, takes_it);
    const std::size_t group = fits != alike.end() ? *fits : alike.emplace_back(groups.size());
    (group == groups.size() ? groups.emplace_back() : groups[group]).push_back(index);
  }
  return groups;
}

/// A linked source gets a kernel's own constants only if it may read them, so that kernels can share its object.
std::vector<emit::Macro> macros_for_linked(const Unit& user, const source::Closure& closure) {
  std::vector<emit::Macro> macros = user.macros;
  if (closure.has_computed_includes || closure.pastes()) return macros;
  std::set<std::string_view> of_program;
  for (const params::Constant& constant : user.view.resolved.constants) of_program.insert(constant.name);
  std::erase_if(macros, [&](const emit::Macro& macro) {
    const auto names_it = [&](const auto& option) { return option.second.find(macro.name) != std::string::npos; };
    return !of_program.contains(macro.name) && !closure.names(macro.name) &&
           std::ranges::none_of(closure.options.macros, names_it);
  });
  return macros;
}

} // namespace

bool may_share_a_binary(const params::Resolved& resolved, std::size_t one, std::size_t other) {
  MacroKeys keys(resolved);
  const params::Kernel& a = resolved.kernels.at(one);
  const params::Kernel& b = resolved.kernels.at(other);
  return share_a_binary(a, b) && keys.of(a) == keys.of(b);
}

bool Unit::stops_at_ptx() const {
  return std::ranges::any_of(kernels, [&](std::size_t index) { return kernel(index).bounded_in_ptx; });
}

std::string Unit::path_of(const source::File& file) const {
  const bool is_cuda = view.settings.target().backend() == Backend::cuda;
  const auto spelled = [&](const std::string& path) {
    return is_cuda ? replace_all(path, "\"", quote_in_a_name) : path;
  };
  if (!has_real_paths) return spelled(file.path);
  const std::filesystem::path given = params::sources_of(view.settings.program()).folder / file.path;
  std::error_code error;
  const std::filesystem::path real = std::filesystem::weakly_canonical(given, error);
  return spelled(error ? given : real);
}

std::vector<const params::Constant*> Unit::constants() const {
  std::vector<const params::Constant*> all;
  all.reserve(view.resolved.constants.size());
  for (const params::Constant& constant : view.resolved.constants) all.push_back(&constant);
  for (const std::size_t index : view.kernels)
    for (const params::Constant& constant : kernel(index).constants) all.push_back(&constant);
  return all;
}

const params::Constant* Unit::own_constant(std::string_view name) const {
  const auto among = [&](const std::vector<params::Constant>& constants) {
    const auto found = std::ranges::find(constants, name, &params::Constant::name);
    return found == constants.end() ? nullptr : &*found;
  };
  for (const std::size_t index : kernels)
    if (const params::Constant* constant = among(kernel(index).constants)) return constant;
  return among(view.resolved.constants);
}

Plan::Plan(Request request, bool assembly, PlanMemory memory)
    : settings_(std::move(request.settings)), resolved_(params::resolve(settings_)), assembly_(assembly),
      debug_info_(request.debug_info), keeps_own_bounds_(request.keeps_own_bounds), memory_(std::move(memory)),
      tree_(settings_.program()) {

  const std::vector<bool> wanted = select(request.kernels);

  std::multimap<const source::File*, std::size_t> places;
  for (std::size_t index = 0; index < resolved_.kernels.size(); ++index) {
    const params::Kernel& kernel = resolved_.kernels[index];
    if (kernel.owner == index) kernel_names_.add(kernel.name, index);
    kernel_indices_.emplace(kernel.name, index);
    if (kernel.source.empty()) continue;
    if (kernel.link && kernel.on_backend)
      for (const params::LinkedSource& linked : *kernel.link) linked_files_.insert(tree_.open(linked.path));
    const source::File* file = tree_.open(kernel.source);
    if (file == nullptr && wanted[index])
      throw InputError(Diagnostic{.where = kernel.source_declared,
                                  .message = "the source of " + kernel.name + " is missing: there is no file " +
                                             tree_.shown(kernel.source),
                                  .key = kernel.name + ".source",
                                  .kernels = {kernel.name}});
    auto [place, end] = places.equal_range(file);
    while (place != end && file != nullptr &&
           !is_one_source(resolved_.kernels[sources_[place->second].front()], kernel))
      ++place;
    if (place == end) {
      place = places.emplace(file, sources_.size());
      sources_.emplace_back();
    }
    sources_[place->second].push_back(index);
  }
  for (const Group& own : sources_)
    if (std::ranges::any_of(own, [&](std::size_t index) { return wanted[index]; })) add_source(own, wanted, units_);
}

bool Plan::has_keys_from_outside() const {
  const auto has_one = [](const Unit& unit) {
    return unit.has_real_paths || std::ranges::any_of(unit.options(), names_host_compiler);
  };
  return std::ranges::any_of(units_, has_one) || std::ranges::any_of(other_units_, has_one);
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
    wanted[index] = kernels[index].is_built();
  for (const std::string& name : names) {
    const auto kernel = std::ranges::find(kernels, name, &params::Kernel::name);
    if (kernel == kernels.end() ||
        (!kernel->is_built() && (!kernel->on_backend || kernel->source.empty() || !resolved_.lists_instances(*kernel))))
      throw InputError(why_not_built(settings_, name));
    if (kernel->is_built()) wanted[static_cast<std::size_t>(kernel - kernels.begin())] = true;
    for (std::size_t index = resolved_.entry_count; index < kernels.size(); ++index)
      if (kernels[index].key == name) wanted[index] = true;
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
  return visible;
}

bool Plan::is_relocatable(const params::Kernel& kernel, const source::Closure& closure) const {
  // NVRTC finishes such a source by itself, as the bundles of 1.0 have it.
  const bool is_nvrtc = settings_.target().backend() == Backend::cuda && kernel.compiler == params::CompilerKind::rtc;
  return kernel.link || linked_files_.contains(closure.files.front()) || (closure.options.relocatable && !is_nvrtc);
}

std::vector<Group> Plan::shards_of(const source::Closure& closure, const Group& group) const {
  if (group.size() < fewest_kernels_to_split) return {group};
  const bool has_libraries = !params::sources_of(settings_.program()).system_include_dirs.empty();
  if (!memory_.recall) return shard(resolved_, closure, group, has_libraries);
  Digest key = Digest::of(wire::pack(group, has_libraries, closure.options.passed));
  for (const source::File* file : closure) key = key.then(file->digest);
  for (const std::size_t index : group) key = key.then(resolved_.kernels[index].entry);
  if (const auto known = memory_.recall(key)) return wire::unpack<std::vector<Group>>(*known);
  std::vector<Group> shards = shard(resolved_, closure, group, has_libraries);
  memory_.keep(key, wire::pack(shards));
  return shards;
}

void Plan::add_source(const Group& own, const std::vector<bool>& wanted, std::deque<Unit>& units) {
  const std::vector<Group> groups = group_kernels(resolved_, own);
  // The application may yet ask for an instance, which will be one more binary.
  const bool has_pattern = std::ranges::any_of(
      own, [&](std::size_t index) { return resolved_.kernels[index].form == params::Form::pattern; });
  for (const Group& group : groups) {
    const params::Kernel& first = resolved_.kernels[group.front()];
    const auto closure =
        std::make_shared<const source::Closure>(tree_.closure(first.source, first.source_declared, first.options));
    Unit whole{.closure = closure,
               .view = emit::View(settings_, visible_kernels(*closure, own)),
               .like = group.front(),
               .source_path = resolved_.kernels[own.front()].source,
               .relocatable = is_relocatable(first, *closure)};
    // The host's compiler spends its time on the headers, which every shard would repeat.
    const bool may_shard = settings_.target().backend() != Backend::cpu && !whole.is_full() && !whole.relocatable &&
                           !closure->has_computed_includes;
    const std::vector<Group> shards = may_shard ? shards_of(*closure, group) : std::vector<Group>{group};
    const auto is_wanted = [&](std::size_t index) { return wanted[index]; };
    if (std::ranges::none_of(group, is_wanted)) continue;
    wrap(whole);
    whole.macros = emit::macros_of(resolved_, first);
    const std::vector<KeyField> launches = launches_in(whole.view);
    for (const Group& kernels : shards) {
      if (std::ranges::none_of(kernels, is_wanted)) continue;
      Unit& unit = units.emplace_back(whole);
      unit.kernels = kernels;
      unit.like = kernels.front();
      std::ranges::set_difference(own, kernels, std::back_inserter(unit.others));
      if (shards.size() > 1) unit.whole = group;
      unit.shares_source = groups.size() > 1 || shards.size() > 1 || has_pattern;
      refuse_borrowed_threads(unit);
      unit.key = key_of(unit, launches, assembly_);
      if (first.link) add_links(unit);
    }
  }
}

void Plan::add_links(Unit& unit) {
  const params::Kernel& kernel = unit.first();
  std::set<const source::File*> seen{&unit.source()};
  for (const params::LinkedSource& item : *kernel.link) {
    const std::string& path = item.path;
    if (tree_.open(path) == nullptr)
      throw InputError(Diagnostic{.where = item.declared,
                                  .message = "a source that " + kernel.name + " links is missing: there is no file " +
                                             tree_.shown(path),
                                  .key = "link",
                                  .kernels = {kernel.name}});
    if (!seen.insert(tree_.open(path)).second) continue;
    auto& closure = linked_closures_[{path, item.options}];
    if (!closure) closure = std::make_shared<const source::Closure>(tree_.closure(path, item.declared, item.options));

    std::vector<emit::Macro> macros = macros_for_linked(unit, *closure);
    const Digest key = Digest::of(wire::pack(closure->files.front()->path, item.options, kernel.math, kernel.compiler,
                                             kernel.defines, emit::define(macros)));
    const Unit*& linked = linked_units_[key];
    if (linked == nullptr) {
      Unit& made = other_units_.emplace_back(Unit{.closure = closure,
                                                  .view = emit::View(settings_, visible_kernels(*closure, {})),
                                                  .like = unit.like,
                                                  .source_path = path,
                                                  .relocatable = true,
                                                  .linked_as = &item,
                                                  .macros = std::move(macros)});
      complete(made);
      linked = &made;
    }
    unit.links.push_back(linked);
  }
}

void Plan::wrap(Unit& unit) {
  const auto is_late = [&](std::size_t index) { return unit.kernel(index).late_bounds; };
  const auto names_it = [](const std::string& text) { return text.find("shared_bytes") != std::string::npos; };
  const auto entry_names_it = [&](std::size_t index) { return names_it(unit.kernel(index).entry); };
  if (std::ranges::any_of(unit.view.kernels, is_late))
    unit.view.needs_shared_bytes = unit.closure->names("shared_bytes") ||
                                   std::ranges::any_of(unit.options(), names_it) ||
                                   std::ranges::any_of(unit.view.kernels, entry_names_it);
  unit.wrapper = emit::wrapper(unit.view);

  std::set<std::string> names = unit.closure->outside;
  names.erase(source::wrapper_name(settings_.program()));
  names.insert("kiln/prelude.hpp");
  if (names.erase(source::program_header_name(settings_.program())) != 0) names.insert("kiln/program.hpp");
  names.insert(unit.view.headers.begin(), unit.view.headers.end());
  const params::CompilerKind compiler = unit.first().compiler;
  const bool has_libraries = !params::sources_of(settings_.program()).system_include_dirs.empty();
  unit.builtins =
      &builtins_.try_emplace({compiler, names}, settings_.target().backend(), compiler, names, has_libraries)
           .first->second;
  unit.has_folders = tree_.has_folders(unit.closure->options);
  unit.debug_info = debug_info_;
  unit.keeps_own_bounds = keeps_own_bounds_;
  // Whoever reads the assembly knows the files by the program's names for them.
  unit.has_real_paths = !assembly_ && (debug_info_ || unit.closure->options.has_lines);
}

void Plan::complete(Unit& unit) {
  wrap(unit);
  unit.key = key_of(unit, launches_in(unit.view), assembly_);
}

const Unit* Plan::extend(const Unit& unit, const source::Discovered& discovered) {
  if (discovered.empty()) return &unit;
  const std::lock_guard lock(mutex_);
  const auto same_name = [](const auto& one, const auto& other) { return one.first == other.first; };
  Group visible = unit.view.kernels;
  if (discovered.sees_all_kernels) {
    visible.resize(resolved_.entry_count);
    std::iota(visible.begin(), visible.end(), std::size_t{0});
  }
  if (discovered.computed == unit.computed && visible == unit.view.kernels &&
      std::ranges::equal(tree_.serve(unit.closure->options, discovered.asked), unit.closure->served, same_name))
    return &unit;
  const params::Kernel& first = unit.first();
  const std::string& path = unit.kernels.empty() ? unit.source_path : first.source;
  const auto closure =
      std::make_shared<const source::Closure>(tree_.closure(path, first.source_declared, unit.options(), discovered));
  Unit& extended = other_units_.emplace_back(unit);
  extended.closure = closure;
  extended.view.show(visible_kernels(*closure, std::move(visible)));
  extended.computed = discovered.computed;
  complete(extended);
  return &extended;
}

const Unit& Plan::join(const Unit& shard) {
  Unit& unit = other_units_.emplace_back(shard);
  unit.kernels = std::exchange(unit.whole, {});
  unit.like = unit.kernels.front();
  std::erase_if(unit.others, [&](std::size_t index) { return std::ranges::binary_search(unit.kernels, index); });
  unit.shares_source =
      std::ranges::any_of(unit.others, [&](std::size_t index) { return unit.kernel(index).on_backend; });
  complete(unit);
  return unit;
}

std::optional<Group> Plan::indices_of(const std::vector<std::string>& names) const {
  Group indices;
  for (const std::string& name : names) {
    const auto found = kernel_indices_.find(name);
    if (found == kernel_indices_.end()) return std::nullopt;
    indices.push_back(found->second);
  }
  return indices;
}

const Unit* Plan::unit_of(const std::string& kernel) {
  const std::optional<Group> index = indices_of({kernel});
  if (!index || tree_.open(resolved_.kernels[index->front()].source) == nullptr) return nullptr;
  const auto holds_it = [&](const Group& kernels) { return std::ranges::count(kernels, index->front()) != 0; };
  if (const auto planned = std::ranges::find_if(units_, holds_it, &Unit::kernels); planned != units_.end())
    return &*planned;
  auto unwanted = std::ranges::find_if(unwanted_units_, holds_it, &Unit::kernels);
  if (const auto own = std::ranges::find_if(sources_, holds_it);
      unwanted == unwanted_units_.end() && own != sources_.end()) {
    std::vector<bool> wanted(resolved_.kernels.size());
    wanted[index->front()] = true;
    add_source(*own, wanted, unwanted_units_);
    unwanted = std::ranges::find_if(unwanted_units_, holds_it, &Unit::kernels);
  }
  return unwanted == unwanted_units_.end() ? nullptr : &*unwanted;
}

const Unit* Plan::regroup(const std::vector<std::string>& kernels, const std::vector<std::string>& others,
                          const std::vector<std::string>& visible, const source::Discovered& discovered) {
  const std::optional<Group> own = indices_of(kernels);
  const std::optional<Group> rest = indices_of(others);
  const std::optional<Group> seen = indices_of(visible);
  if (!own || !rest || !seen || own->empty() || !std::ranges::is_sorted(*seen)) return nullptr;
  const Unit* planned = unit_of(kernels.front());
  if (planned == nullptr || planned->relocatable) return nullptr;
  MacroKeys keys(resolved_);
  const auto belongs = [&](std::size_t index) {
    const params::Kernel& kernel = resolved_.kernels[index];
    return kernel.on_backend && std::ranges::binary_search(*seen, kernel.owner) &&
           share_a_binary(planned->first(), kernel) && keys.of(planned->first()) == keys.of(kernel) &&
           std::ranges::count(planned->kernels, index) + std::ranges::count(planned->others, index) != 0;
  };
  if (!std::ranges::all_of(*own, belongs)) return nullptr;

  Unit& unit = other_units_.emplace_back(*extend(*planned, discovered));
  unit.kernels = *own;
  unit.others = *rest;
  unit.view.show(*seen);
  unit.whole.clear();
  unit.key = key_of(unit, launches_in(unit.view), assembly_);
  return &unit;
}

} // namespace kiln::rtc
