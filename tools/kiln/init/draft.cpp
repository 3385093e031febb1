#include "tools/kiln/init/draft.hpp"

#include "src/support/text.hpp"

#include <kiln/settings.hpp>

#include <algorithm>
#include <set>

namespace kiln::cli::init {
namespace {

constexpr int usual_threads = 256;

bool is_valid(const Json& kernels, const Target& target) {
  try {
    Settings(Program::from_text(Json{{"name", "p"}, {"kernels", kernels}}.dump(), "p.json"), target).check();
    return true;
  } catch (const InputError&) {
    return false;
  }
}

std::string without_namespaces(std::string name) {
  for (std::size_t at = name.find("::"); at != std::string::npos; at = name.find("::")) {
    std::size_t begin = at;
    while (begin > 0 && continues_identifier(name[begin - 1])) --begin;
    name.erase(begin, at + 2 - begin);
  }
  return name;
}

Words options_of(const Draft& draft, Backend backend, bool with_folders) {
  const BuildFlags& flags = draft.flags;
  Words options;
  if (!flags.standard.empty() && flags.standard != "c++20" && backend != Backend::cpu)
    options.push_back("-std=" + flags.standard);
  for (const std::string& folder : with_folders ? flags.include_dirs : Words()) options.push_back("-I" + folder);
  std::ranges::copy(flags.preprocessor, std::back_inserter(options));
  if (flags.options.contains(backend)) std::ranges::copy(flags.options.at(backend), std::back_inserter(options));
  if (draft.full && backend == Backend::cuda) std::ranges::copy(flags.nvcc_options, std::back_inserter(options));
  return options;
}

/// The keys of a source that a program may have too.
Json shared_keys(const Draft& draft, const std::set<Backend>& backends, bool with_folders) {
  Json keys = Json::object();
  if (draft.full) keys["compiler"] = "full";
  if (draft.link) keys["link"] = *draft.link;
  for (const Backend backend : backends)
    if (const Words options = options_of(draft, backend, with_folders); !options.empty())
      keys["options"][std::string(name_of(backend))] = options;
  return keys;
}

/// What both vendors' compilers take is offered to the CPU too.
std::set<Backend> backends_of(const DraftKernel& kernel) {
  if (kernel.bounds.size() > 1) return {Backend::cuda, Backend::hip, Backend::cpu};
  return {kernel.bounds.begin()->first};
}

/// The first target's bounds go into the entry, and another vendor's into `by_vendor` if they differ.
void add_bounds(const DraftKernel& kernel, const std::vector<Target>& targets, Json& entry, Json& by_vendor) {
  std::set<Backend> done;
  for (const Target& target : targets) {
    if (!kernel.bounds.contains(target.backend()) || !done.insert(target.backend()).second) continue;
    const Resources& own = kernel.bounds.at(target.backend());
    const int threads = own.max_threads == 0 ? usual_threads : own.max_threads;
    if (!entry.contains("threads")) entry["threads"] = threads;
    if (entry["threads"] != threads)
      by_vendor[std::string(name_of(target.backend()))][kernel.key + ".threads"] = threads;
  }
  for (const auto& [key, bound] :
       {std::pair{"min_blocks", &Resources::min_blocks}, {"waves_per_simd", &Resources::waves_per_simd}}) {
    for (const auto& [backend, own] : kernel.bounds) {
      // Compilers take bounds that the hardware cannot meet, and kiln does not.
      const auto fits = [&, &name = key, value = own.*bound](const Target& target) {
        return is_valid({{"k", {{"threads", entry["threads"]}, {name, value}}}}, target);
      };
      if (own.*bound > 0 && std::ranges::all_of(targets, fits)) entry[key] = own.*bound;
    }
  }
}

/// Moves the keys that all have alike.
Json take_common(std::vector<Json>& all) {
  Json common = Json::object();
  for (const auto& [key, value] : all.front().items())
    if (std::ranges::all_of(
            all, [&, &name = key, &first = value](const Json& other) { return other.value(name, Json()) == first; }))
      common[key] = value;
  for (const auto& [key, value] : common.items())
    for (Json& each : all) each.erase(key);
  return common;
}

} // namespace

std::string identifier_from(std::string_view text) {
  std::string name;
  for (const char c : text)
    if (continues_identifier(c) || (!name.empty() && !name.ends_with('_'))) name += continues_identifier(c) ? c : '_';
  return text.ends_with('_') ? name : name.substr(0, name.find_last_not_of('_') + 1);
}

void name_kernels(std::vector<Draft>& drafts) {
  constexpr std::size_t longest = 80;
  std::set<std::string> taken;
  for (Draft& draft : drafts) {
    for (DraftKernel& kernel : draft.kernels) {
      std::string stem = identifier_from(without_namespaces(kernel.entry).substr(0, longest));
      if (!is_valid({{stem, Json::object()}}, Target("cpu"))) stem = "kernel_" + stem;
      kernel.key = stem;
      for (int number = 2; !taken.insert(kernel.key).second; ++number) kernel.key = stem + "_" + std::to_string(number);
    }
  }
}

Json defaults_of(const std::string& name, const std::vector<Draft>& drafts, const std::vector<Target>& targets) {
  const Words& folders = drafts.front().flags.include_dirs;
  const bool same_folders =
      std::ranges::all_of(drafts, [&](const Draft& draft) { return draft.flags.include_dirs == folders; });
  Json program{{"format", 1}, {"name", name}, {"defines", true}};
  if (same_folders && !folders.empty()) program["include_dirs"] = folders;

  std::set<Backend> backends;
  for (const Draft& draft : drafts) {
    for (const std::string& folder : draft.flags.system_dirs)
      if (Json& system = program["system_include_dirs"]; std::count(system.begin(), system.end(), folder) == 0)
        system.push_back(folder);
    for (const DraftKernel& kernel : draft.kernels) backends.merge(backends_of(kernel));
  }
  std::vector<Json> keys;
  keys.reserve(drafts.size());
  for (const Draft& draft : drafts) keys.push_back(shared_keys(draft, backends, !same_folders));
  program.update(take_common(keys));

  Json by_vendor = Json::object();
  for (std::size_t at = 0; at < drafts.size(); ++at) {
    for (const DraftKernel& kernel : drafts[at].kernels) {
      Json& entry = program["kernels"][kernel.key] = {{"source", drafts[at].path}};
      if (kernel.entry != kernel.key) entry["entry"] = kernel.entry;
      add_bounds(kernel, targets, entry, by_vendor);
      if (kernel.bounds.size() == 1) entry["backends"] = Json::array({name_of(kernel.bounds.begin()->first)});
      entry.update(keys[at]);
    }
  }
  if (!by_vendor.empty()) program["targets"] = by_vendor;
  for (const Target& target : targets)
    if (backends.contains(target.backend())) program["selftest"]["targets"].push_back(target.name());
  return program;
}

} // namespace kiln::cli::init
