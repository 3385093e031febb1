#include "rtc/diagnostics/refusals.hpp"
#include "rtc/image/checks.hpp"
#include "rtc/toolchain/ignored.hpp"
#include "src/json/encoding.hpp"
#include "src/params/kernel_key.hpp"
#include "src/params/names.hpp"
#include "src/support/cores.hpp"
#include "src/support/input.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"
#include "tools/kiln/application.hpp"
#include "tools/kiln/init/compile_commands.hpp"
#include "tools/kiln/init/libraries.hpp"
#include "tools/kiln/init/survey.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <future>

namespace kiln::cli::init {
namespace {

struct InitFlags : Flags {
  Words files{};
  Words compiler_flags{};
  std::string compile_commands{};
  std::string name{};
};

void notice(const std::string& file, std::string message) {
  print({.level = Level::notice, .where = {file}, .message = std::move(message)});
}

/// Of the flags after `--`.
Driver driver_for(const InitFlags& flags, const Source& source) {
  const auto is_amds = [](const std::string& word) { return word.starts_with("gfx") || has(word, "=gfx"); };
  const bool is_hip = source.vendor == Backend::hip || source.path.ends_with(".hip") ||
                      std::ranges::any_of(flags.compiler_flags, is_amds) ||
                      (!flags.targets.empty() && std::ranges::all_of(flags.targets, is_amds));
  return is_hip ? Driver::clang : Driver::unnamed;
}

std::vector<Source> sources_of(const InitFlags& flags) {
  Words files;
  std::set<std::string> seen;
  for (const std::string& file : flags.files) {
    std::ignore = read_input(file, input::source);
    if (seen.insert(shown_path(file)).second) files.push_back(shown_path(file));
  }
  std::vector<Source> sources;
  if (!flags.compile_commands.empty())
    sources = sources_in(flags.compile_commands, files);
  else if (files.empty())
    throw InputError("name the sources, or a build's compile_commands.json with --compile-commands");
  else
    std::ranges::transform(files, std::back_inserter(sources), [](const std::string& file) { return Source{file}; });

  for (Source& source : sources) {
    source.flags.add(flags.compiler_flags, {}, driver_for(flags, source));
    if (!source.vendor && !source.flags.targets.empty())
      source.vendor = source.flags.targets.front().starts_with("sm_") ? Backend::cuda : Backend::hip;
    if (!source.vendor && !source.flags.layout.empty()) source.vendor = Backend::hip;
  }
  sort_out_libraries(sources);
  return sources;
}

std::string program_name(const InitFlags& flags, const std::vector<Source>& sources) {
  if (const std::string fault = flags.name.empty() ? "" : params::identifier_fault(flags.name); !fault.empty())
    throw InputError(quote(flags.name) + " cannot name a program: " + fault);
  if (!flags.name.empty()) return flags.name;
  // The plain name would be a namespace, and is often that of a function.
  const std::filesystem::path named =
      sources.size() == 1 ? std::filesystem::path(sources.front().path) : std::filesystem::current_path();
  const std::string name = params::identifier_from(named.stem().string()) + "_kernels";
  return params::identifier_fault(name).empty() ? name : "my_kernels";
}

/// Those given; else for each vendor the last that the flags name and the compilers know, or a usual one.
std::vector<Target> targets_for(const InitFlags& flags, const std::vector<Source>& sources, const Trial& trial) {
  if (!flags.targets.empty()) {
    std::vector<Target> given = flags.all_targets();
    if (std::ranges::count(given, Backend::cpu, &Target::backend) != 0)
      throw InputError("only a GPU's compiler can list kernels, so kiln init takes no --target cpu");
    return given;
  }
  std::vector<Target> targets{Target("sm_90"), Target("gfx90a")};
  Words all;
  for (const Source& source : sources) std::ranges::copy(source.flags.targets, std::back_inserter(all));
  for (Target& target : targets) {
    std::set<std::string> tried;
    const auto is_known = [&](const std::string& named) {
      return named.starts_with("sm_") == (target.backend() == Backend::cuda) && tried.insert(named).second &&
             trial.knows(named);
    };
    if (const auto last = std::find_if(all.rbegin(), all.rend(), is_known); last != all.rend()) target = Target(*last);
  }
  return targets;
}

std::vector<Target> targets_for(const Source& source, const std::vector<Target>& all) {
  std::vector<Target> targets;
  for (const Target& target : all)
    if (std::ranges::count(targets, target.backend(), &Target::backend) == 0) targets.push_back(target);
  if (targets.size() > 1 && source.vendor)
    std::erase_if(targets, [&](const Target& target) { return target.backend() != source.vendor; });
  // This decides only whose error is shown, and whose compiler wins if the two vendors need different ones.
  if (source.path.ends_with(".hip") || read_file(source.path).value_or("").find("hip/hip_runtime") != std::string::npos)
    std::ranges::sort(targets, {}, [](const Target& target) { return target.backend() != Backend::hip; });
  return targets;
}

/// The others that were given; with none given, those that its flags name.
std::vector<Target> further_targets(const Source& source, const std::vector<Target>& all, bool are_given) {
  std::vector<Target> further = are_given ? all : std::vector<Target>();
  for (const std::string& name : are_given ? Words() : source.flags.targets) try {
      if (std::ranges::count(further, Target(name).name(), &Target::name) == 0) further.emplace_back(name);
    } catch (const InputError&) {
      continue; // It is older than any that kiln knows.
    }
  for (const Target& first : targets_for(source, all))
    std::erase_if(further, [&](const Target& target) { return target.name() == first.name(); });
  return further;
}

/// Those that kiln does not know, and those of a vendor whom their source is not built for.
void name_flags_left_out(const std::vector<Source>& sources, const std::vector<Target>& targets) {
  std::set<std::string> flags;
  for (const Source& source : sources) {
    flags.insert(source.flags.unknown.begin(), source.flags.unknown.end());
    for (const auto& [backend, options] : source.flags.options)
      if (backend != Backend::cpu && std::ranges::count(targets_for(source, targets), backend, &Target::backend) == 0)
        flags.insert(options.begin(), options.end());
  }
  constexpr std::size_t most_shown = 100;
  if (!flags.empty())
    notice("", "these flags are left out; put one in \"options\" if device code needs it: " +
                   abridge({flags.begin(), flags.end()}, most_shown));
}

std::vector<Survey::Result> survey_all(const Survey& survey, const std::vector<Source>& sources,
                                       const std::vector<Target>& targets, const InitFlags& flags) {
  std::vector<Survey::Result> results(sources.size());
  std::atomic<std::size_t> next = 0;
  std::vector<std::future<void>> threads(static_cast<std::size_t>(flags.jobs == 0 ? usable_cores() : flags.jobs));
  threads.resize(std::min(threads.size(), sources.size()));
  for (std::future<void>& thread : threads)
    thread = std::async([&] {
      for (std::size_t at = next++; at < sources.size(); at = next++)
        results[at] = survey.run(sources[at], targets_for(sources[at], targets),
                                 further_targets(sources[at], targets, !flags.targets.empty()));
    });
  for (std::future<void>& thread : threads) thread.get();
  return results;
}

/// Sources that are linked together, or to the same one, are compiled in one way.
void share_choices(std::vector<Proposal>& proposals) {
  std::map<const Source*, Choices> shared;
  for (bool changed = true; std::exchange(changed, false);) {
    for (Proposal& proposal : proposals) {
      std::vector<const Source*> parts = proposal.link.value_or(std::vector<const Source*>());
      parts.push_back(proposal.source);
      for (const Source* part : parts) {
        for (const auto choice : {&Choices::full, &Choices::keeps_standard, &Choices::adds_lambdas}) {
          if (proposal.*choice != shared[part].*choice) changed = proposal.*choice = shared[part].*choice = true;
        }
      }
    }
  }
}

void fix_what_the_host_reads(std::vector<Survey::Result>& results) {
  std::set<std::string> names;
  for (Survey::Result& result : results) names.merge(result.read_by_host);
  for (Survey::Result& result : results) {
    for (auto& [name, constant] : result.proposal.macros) {
      if (!names.contains(name)) continue;
      if (!constant.is_object()) constant = Json{{"default", constant}};
      constant["fixed"] = true;
    }
  }
}

/// The macros that may be constants of the program: each source has the same one, or no use for its name.
std::set<std::string> macros_for_all(const std::vector<Survey::Result>& results) {
  std::map<std::string, Json> all;
  for (const Survey::Result& result : results) all.insert(result.proposal.macros.begin(), result.proposal.macros.end());
  std::set<std::string> names;
  for (const auto& [name, value] : all) {
    const auto allows = [&, &macro = name, &constant = value](const Survey::Result& result) {
      const auto own = result.proposal.macros.find(macro);
      return own != result.proposal.macros.end() ? own->second == constant
                                                 : result.words && !result.words->contains(macro);
    };
    if (std::ranges::all_of(results, allows)) names.insert(name);
  }
  return names;
}

/// Prints it, and gives its exit code.
int report(const std::exception_ptr& fault) {
  try {
    std::rethrow_exception(fault);
  } catch (const Error& error) {
    for (Diagnostic diagnostic : error.diagnostics()) {
      std::erase_if(diagnostic.notes, [](const Note& note) { return note.message.starts_with("not compiled for "); });
      for (Note& note : diagnostic.notes)
        if (note.where.file == unsaved_file) note.where = {};
      print(diagnostic);
    }
    return exit_code(error);
  }
}

/// Builds the file as it will be printed. The cache has each source that the others have not changed.
void try_out(const Json& defaults, const CompileOptions& options) {
  const Program program = Program::from_text(defaults.dump(2), unsaved_file);
  const Compiler compiler(options);
  std::vector<Compilation> compilations;
  for (const Target& target : program.selftest_targets()) compilations.push_back(compiler.start({program, target}));
  for (const Compilation& compilation : compilations) rtc::check_bounds(compilation.get());
}

/// Makes the sources that share an inline variable link each other, and says whether that is news.
bool link_sharers(const Error& error, std::vector<Proposal>& proposals) {
  bool changed = false;
  for (const Diagnostic& fault : error.diagnostics()) {
    const auto shares = [&](const Proposal& proposal) {
      const auto is_named = [&](const FoundKernel& kernel) {
        return std::ranges::count(fault.kernels, kernel.key) != 0;
      };
      return fault.key == rtc::inline_variable_key && proposal.link && std::ranges::any_of(proposal.kernels, is_named);
    };
    for (Proposal& user : proposals) {
      for (const Proposal& other : proposals) {
        if (!shares(user) || !shares(other) || user.source->path == other.source->path ||
            std::ranges::count(*user.link, other.source) != 0)
          continue;
        user.link->push_back(other.source);
        changed = true;
      }
    }
  }
  return changed;
}

/// The defaults file, and the exit code of building it.
std::pair<Json, int> finish(const std::string& name, std::vector<Proposal>& proposals,
                            const std::set<std::string>& of_program, const std::vector<Target>& targets,
                            const CompileOptions& options) {
  for (;;) {
    share_choices(proposals);
    const Json defaults = defaults_of(name, proposals, targets, of_program);
    try {
      try_out(defaults, options);
      return {defaults, 0};
    } catch (const Error& error) {
      if (link_sharers(error, proposals)) continue;
      // Kernels that have to be one binary may have come to differ in their macros.
      if (std::ranges::all_of(proposals, [](const Proposal& proposal) { return proposal.macros.empty(); }))
        return {defaults, report(std::current_exception())};
      for (Proposal& proposal : proposals) proposal.macros.clear();
    }
  }
}

/// Reports on each source, and keeps those that have kernels. Gives the exit code.
int sift(std::vector<Survey::Result>& results, bool has_own_targets) {
  int code = 0;
  std::set<std::string> without_kernels;
  std::map<std::string, std::vector<std::map<Backend, Code>>> builds;
  std::map<Backend, Words> uncompared;
  std::erase_if(results, [&](const Survey::Result& result) {
    const std::string& path = result.proposal.source->path;
    if (result.fault) code = std::max(code, report(result.fault));
    if (result.fault || std::ranges::count(builds[path], result.code) != 0) return true;
    builds[path].push_back(result.code);
    std::ranges::for_each(result.notices, print);
    if (result.proposal.kernels.empty()) {
      without_kernels.insert(path);
      return true;
    }
    for (const Backend backend : result.uncompared) uncompared[backend].push_back(path);
    for (const auto& [target, why] : result.refusals)
      if (has_own_targets) notice(path, "its kernels are not offered to " + target.name() + ": " + why.message);
    return false;
  });
  const std::string none = "the compiler finds no kernel in " +
                           abridge({without_kernels.begin(), without_kernels.end()}) +
                           "; a template is one only where it is launched or instantiated";
  if (results.empty() && code == 0) throw CompileError(none);
  if (!without_kernels.empty()) notice("", none);
  for (const auto& [backend, paths] : uncompared)
    notice("", fmt::format("{} is missing or does not build {}, so the code from {} could not be compared",
                           backend == Backend::cuda ? "nvcc" : "hipcc", abridge(paths),
                           backend == Backend::cuda ? "NVRTC" : "hiprtc"));
  return code;
}

/// What the file leaves to its author.
void advise(const std::vector<Proposal>& proposals) {
  Words open_blocks;
  Words dynamic;
  Words full;
  std::set<std::string> macros;
  std::map<std::string, Words> builds;
  for (const Proposal& proposal : proposals) {
    Words keys;
    for (const FoundKernel& kernel : proposal.kernels) {
      keys.push_back(kernel.key);
      if (kernel.fixed_block() == nullptr) open_blocks.push_back(kernel.key);
      if (kernel.launches.begin()->second.has_dynamic_shared) dynamic.push_back(kernel.key);
    }
    if (proposal.full) full.push_back(proposal.source->path);
    const std::string& output = proposal.source->flags.output;
    builds[proposal.source->path].push_back(abridge(keys) + (output.empty() ? "" : " (" + output + ")"));
    for (const auto& [name, constant] : proposal.macros)
      if (!constant.contains("fixed")) macros.insert(name);
  }
  for (const auto& [path, each] : builds)
    if (each.size() > 1)
      notice(path,
             "the build makes other code of it with other flags, so each way has its kernels: " + join(each, "; "));
  if (!full.empty())
    notice("", abridge(full) + R"( gets "compiler": "full", so a node needs nvcc or hipcc, or a bundle)");
  if (!macros.empty())
    notice("", "a site can now set " + abridge({macros.begin(), macros.end()}) +
                   R"(; give each such constant its "values", or "fixed": true)");
  if (!dynamic.empty())
    notice("", "dynamic shared memory is used by " + abridge(dynamic) +
                   R"(; give its size by with_shared_bytes() or in "shared_bytes")");
  if (!open_blocks.empty())
    notice("", "the source does not fix the block of " + abridge(open_blocks) +
                   R"(, so "threads" is only a bound, and each launch gives its block by with_threads())");
}

int init_application(InitFlags flags) {
  if (flags.files.size() > 1 || !flags.compile_commands.empty() || !flags.compiler_flags.empty())
    throw InputError("a compiled application goes alone, with no other file and no compiler's flags");
  flags.program = flags.files.front();
  print_defaults(flags, flags.name.empty() ? "" : program_name(flags, {}));
  return 0;
}

int init(const InitFlags& flags) {
  if (std::ranges::any_of(flags.files, is_compiled)) return init_application(flags);
  CompileOptions options = flags.compile_options();
  std::optional<TemporaryDirectory> own_cache;
  if (!options.cache.enabled)
    options.cache = {.directory = own_cache.emplace().path(), .site_directories = {own_cache->path() / "none"}};
  const std::vector<Source> sources = sources_of(flags);
  const std::string name = program_name(flags, sources);
  const Trial trial(name, options, sources.size());
  const std::vector<Target> targets = targets_for(flags, sources, trial);
  name_flags_left_out(sources, targets);
  std::set<std::string> variables;
  for (const Target& target : targets)
    for (const std::string& sentence : rtc::ignored_variables(target.backend(), params::CompilerKind::full))
      if (variables.insert(sentence).second) notice("", sentence);

  std::vector<Survey::Result> results = survey_all(Survey(trial, sources), sources, targets, flags);
  fix_what_the_host_reads(results);
  const int code = sift(results, !flags.targets.empty());
  if (results.empty()) return code;
  const std::set<std::string> of_program = macros_for_all(results);
  std::vector<Proposal> proposals;
  proposals.reserve(results.size());
  for (Survey::Result& result : results) proposals.push_back(std::move(result.proposal));
  name_kernels(proposals);
  const auto [defaults, last_code] = finish(name, proposals, of_program, targets, options);
  advise(proposals);
  print_json(defaults);
  return std::max(code, last_code);
}

void define_init(const Command& command) {
  const auto flags = std::make_shared<InitFlags>();
  command.option("files", &flags->files,
                 "CUDA or HIP sources, or a compiled application. After -- come the flags that nvcc or hipcc gets",
                 "FILE");
  command.after_dashes(flags->compiler_flags);
  command.option("--compile-commands", &flags->compile_commands,
                 "Take each file's flags from a build, and with no files its sources too", "FILE");
  command.option("--name", &flags->name, "The program's name", "NAME");
  command.option("--target", &flags->targets, "What to try (default: as the flags say, else sm_90 and gfx90a)", "T");
  command.option("--json", &flags->json, "No effect: the output is always JSON");
  flags->declare_compiler(command);
  command.action([flags] { return init(*flags); });
}

const Registration init_command(10, "init", "Print a defaults file for sources as they are, or for an application",
                                define_init);

} // namespace
} // namespace kiln::cli::init
