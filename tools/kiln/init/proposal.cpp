#include "tools/kiln/init/proposal.hpp"

#include "src/params/kernel_key.hpp"
#include "src/support/text.hpp"
#include "src/target/limits.hpp"

#include <kiln/settings.hpp>

#include <algorithm>

namespace kiln::cli::init {
namespace {

bool is_valid(Json program, const Target& target) {
  try {
    program["name"] = "p";
    Settings(Program::from_text(program.dump(), "p.json"), target).check();
    return true;
  } catch (const InputError&) {
    return false;
  }
}

void add_all(Words& words, const Words& more, const std::string& prefix = "") {
  for (const std::string& word : more) words.push_back(prefix + word);
}

/// Empty for C++20.
std::string standard_of(const Source& source, const Choices& choices) {
  const std::string& given = source.flags.standard;
  return !choices.keeps_standard || given == "c++20" ? "" : given.empty() ? "c++17" : given;
}

bool flushes_denormals(const CodeFlags& flags) { return flags.flushes.value_or(flags.fast_math); }

/// Each compiler's flags for the same results.
Words math_options(const CodeFlags& flags, Backend backend) {
  Words options;
  if (backend == Backend::cuda) {
    if (flags.fast_math) options.emplace_back("--use_fast_math");
    if (flags.fuses) options.emplace_back(*flags.fuses ? "--fmad=true" : "--fmad=false");
    if (flags.flushes) options.emplace_back(*flags.flushes ? "--ftz=true" : "--ftz=false");
    return options;
  }
  if (!flags.fuses.value_or(true)) options.emplace_back("-ffp-contract=off");
  if (flushes_denormals(flags) && backend == Backend::hip) options.emplace_back("-fgpu-flush-denormals-to-zero");
  return options;
}

Words options_of(const Source& source, const Choices& choices, Backend backend, bool with_folders) {
  const BuildFlags& flags = source.flags;
  Words options;
  if (const std::string standard = standard_of(source, choices); !standard.empty() && backend != Backend::cpu)
    options.push_back("-std=" + standard);
  if (with_folders) add_all(options, flags.include_dirs, "-I");
  add_all(options, flags.preprocessor);
  if (backend == Backend::hip) add_all(options, flags.layout);
  if (flags.options.contains(backend)) add_all(options, flags.options.at(backend));
  add_all(options, math_options(flags, backend));
  if (!choices.full || backend != Backend::cuda) return options;
  add_all(options, flags.nvcc_options);
  if (choices.adds_lambdas && std::ranges::count(options, "--extended-lambda") == 0)
    options.emplace_back("--extended-lambda");
  return options;
}

/// The source and those that it links.
std::vector<const Source*> parts_of(const Proposal& proposal) {
  std::vector<const Source*> parts{proposal.source};
  if (proposal.link) parts.insert(parts.end(), proposal.link->begin(), proposal.link->end());
  return parts;
}

/// The keys of a source that a program may have too.
Json shared_keys(const Proposal& proposal, const std::set<Backend>& backends, bool with_folders) {
  const auto options_for = [&](const Source& source, const Words& more) {
    Json all = Json::object();
    for (const Backend backend : backends) {
      Words options = options_of(source, proposal, backend, with_folders);
      add_all(options, more);
      if (!options.empty()) all[std::string(name_of(backend))] = options;
    }
    return all;
  };
  const Json own = options_for(*proposal.source, proposal.more_options);
  Json keys = Json::object();
  if (proposal.full) keys["compiler"] = "full";
  if (proposal.link) keys["link"] = Json::array();
  for (const Source* linked : proposal.link.value_or(std::vector<const Source*>())) {
    const Json options = options_for(*linked, {});
    keys["link"].push_back(options == own ? Json(linked->path) : Json{{"source", linked->path}, {"options", options}});
  }
  if (!own.empty()) keys["options"] = own;
  return keys;
}

/// What both vendors' compilers take is offered to the CPU too, if that can follow the flags.
std::set<Backend> backends_of(const Proposal& proposal, const FoundKernel& kernel) {
  std::set<Backend> backends;
  for (const auto& [backend, launch] : kernel.launches) backends.insert(backend);
  const auto suits_cpu = [&](const Source* part) {
    return standard_of(*part, proposal).empty() && !flushes_denormals(part->flags);
  };
  if (backends.size() > 1 && std::ranges::all_of(parts_of(proposal), suits_cpu)) backends.insert(Backend::cpu);
  return backends;
}

Json fixed_shape(const std::array<int, 3>& extents) { return {{"default", extents}, {"fixed", true}}; }

/// The first target's bound goes into the entry, and another vendor's into `by_vendor` if it differs.
void add_threads(const FoundKernel& kernel, const std::vector<Target>& targets, Json& entry, Json& by_vendor) {
  if (const auto* block = kernel.fixed_block()) {
    entry["threads"] = fixed_shape(*block);
    return;
  }
  for (const Target& target : targets) {
    if (!kernel.launches.contains(target.backend())) continue;
    const int threads = largest_block(target.backend(), kernel.launches.at(target.backend()).resources);
    if (!entry.contains("threads")) entry["threads"] = threads;
    if (entry["threads"] != threads)
      by_vendor[std::string(name_of(target.backend()))][kernel.key + ".threads"] = threads;
  }
  entry["threads_at_launch"] = "required";
}

void add_launch(const FoundKernel& kernel, const std::vector<Target>& targets, Json& entry) {
  // Where a target cannot have one of these, the source's own declaration holds without it.
  const auto add_if_valid = [&](const char* key, const Json& value) {
    const Json program{{"kernels", {{"k", {{"threads", entry["threads"]}, {key, value}}}}}};
    const auto fits = [&](const Target& target) {
      return !kernel.launches.contains(target.backend()) || is_valid(program, target);
    };
    if (std::ranges::all_of(targets, fits)) entry[key] = value;
  };
  for (const auto& [backend, launch] : kernel.launches) {
    if (launch.resources.min_blocks > 0) add_if_valid("min_blocks", launch.resources.min_blocks);
    if (launch.resources.waves_per_simd > 0) add_if_valid("waves_per_simd", launch.resources.waves_per_simd);
    if (std::ranges::max(launch.cluster) > 1) add_if_valid("cluster", fixed_shape(launch.cluster));
    if (launch.syncs_grid) entry["cooperative"] = true;
  }
}

/// The bounds that the source declares otherwise for an architecture.
void add_further(const FoundKernel& kernel, const Json& entry, Json& by_target) {
  for (const auto& [name, own] : kernel.further) {
    const Backend backend = Target(name).backend();
    const Resources& first = kernel.launches.at(backend).resources;
    if (own.max_threads != first.max_threads && kernel.fixed_block() == nullptr)
      by_target[name][kernel.key + ".threads"] = largest_block(backend, own);
    if (own.min_blocks != first.min_blocks && entry.contains("min_blocks"))
      by_target[name][kernel.key + ".min_blocks"] = std::max(own.min_blocks, 1);
  }
}

/// Moves the keys that all have alike.
Json take_common(std::vector<Json>& all) {
  Json common = Json::object();
  for (const auto& [key, value] : all.front().items())
    if (std::ranges::all_of(
            all, [&, &name = key, &first = value](const Json& other) { return other.value(name, Json()) == first; }))
      common[key] = value;
  // The program's options reach a linked source that has its own, too.
  const auto links_with_options = [](const Json& keys) {
    return keys.contains("link") && std::ranges::any_of(keys["link"], &Json::is_object);
  };
  if (std::ranges::any_of(all, links_with_options)) common.erase("options");
  for (const auto& [key, value] : common.items())
    for (Json& each : all) each.erase(key);
  return common;
}

/// Gives whether all sources have the same `include_dirs`, which are then the program's.
bool add_folders(const std::vector<Proposal>& proposals, Json& program) {
  const Words& folders = proposals.front().source->flags.include_dirs;
  bool are_same = true;
  Words libraries;
  for (const Proposal& proposal : proposals) {
    for (const Source* part : parts_of(proposal)) {
      are_same = are_same && part->flags.include_dirs == folders;
      std::ranges::copy_if(part->flags.system_dirs, std::back_inserter(libraries),
                           [&](const std::string& folder) { return std::ranges::count(libraries, folder) == 0; });
    }
  }
  if (are_same && !folders.empty()) program["include_dirs"] = folders;
  if (!libraries.empty()) program["system_include_dirs"] = libraries;
  return are_same;
}

} // namespace

const std::array<int, 3>* FoundKernel::fixed_block() const {
  for (const auto& [backend, launch] : launches)
    if (launch.block[0] != 0) return &launch.block;
  return nullptr;
}

void name_kernels(std::span<Proposal> proposals) {
  std::set<std::string> taken;
  std::map<std::string, int> numbers;
  for (const Proposal& proposal : proposals)
    for (const auto& [name, value] : proposal.macros) taken.insert(name);
  for (Proposal& proposal : proposals) {
    for (FoundKernel& kernel : proposal.kernels) {
      // An entry has parameters only where they tell it from another, so they stay in its key.
      const std::string stem = params::key_for(replace_all(kernel.entry, "(", " "));
      kernel.key = stem;
      while (!taken.insert(kernel.key).second) kernel.key = stem + "_" + std::to_string(++numbers[stem] + 1);
    }
  }
}

bool can_name_a_constant(const std::string& name) {
  const Json constants{{name, 1}};
  const Json kernel{{"constants", constants}, {"cluster", 1}, {"cooperative", true}};
  return is_valid({{"constants", constants}, {"kernels", {{name + "_", kernel}}}}, Target("cpu"));
}

Json defaults_of(const std::string& name, const std::vector<Proposal>& proposals, const std::vector<Target>& targets,
                 const std::set<std::string>& of_program) {
  Json program{{"format", 1}, {"name", name}, {"defines", true}};
  const bool same_folders = add_folders(proposals, program);
  std::set<Backend> backends;
  for (const Proposal& proposal : proposals)
    for (const FoundKernel& kernel : proposal.kernels) backends.merge(backends_of(proposal, kernel));
  std::vector<Json> keys;
  keys.reserve(proposals.size());
  for (const Proposal& proposal : proposals) keys.push_back(shared_keys(proposal, backends, !same_folders));
  program.update(take_common(keys));
  for (std::size_t at = 0; at < proposals.size(); ++at)
    for (const auto& [macro, value] : proposals[at].macros)
      (of_program.contains(macro) ? program : keys[at])["constants"][macro] = value;

  Json by_vendor = Json::object();
  for (std::size_t at = 0; at < proposals.size(); ++at) {
    for (const FoundKernel& kernel : proposals[at].kernels) {
      Json& entry = program["kernels"][kernel.key] = {{"source", proposals[at].source->path}};
      if (kernel.entry != kernel.key) entry["entry"] = kernel.entry;
      add_threads(kernel, targets, entry, by_vendor);
      add_launch(kernel, targets, entry);
      add_further(kernel, entry, by_vendor);
      if (const std::set<Backend> own = backends_of(proposals[at], kernel); !own.contains(Backend::cpu))
        for (const Backend backend : own) entry["backends"].push_back(name_of(backend));
      entry.update(keys[at]);
    }
  }
  if (!by_vendor.empty()) program["targets"] = by_vendor;
  for (const Target& target : targets)
    if (backends.contains(target.backend())) program["selftest"]["targets"].push_back(target.name());
  return program;
}

} // namespace kiln::cli::init
