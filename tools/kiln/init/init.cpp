#include "rtc/diagnostics/refusals.hpp"
#include "rtc/image/checks.hpp"
#include "src/json/encoding.hpp"
#include "src/params/names.hpp"
#include "src/support/cores.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"
#include "tools/kiln/flags.hpp"
#include "tools/kiln/init/compile_commands.hpp"
#include "tools/kiln/init/survey.hpp"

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

std::vector<Source> sources_of(const InitFlags& flags) {
  Words files;
  for (const std::string& file : flags.files) {
    if (!read_file(file))
      throw InputError(Diagnostic{.where = {file}, .message = "cannot read it: " + errno_text(errno)});
    if (std::ranges::count(files, shown_path(file)) == 0) files.push_back(shown_path(file));
  }
  std::vector<Source> sources;
  if (!flags.compile_commands.empty())
    sources = sources_in(flags.compile_commands, files);
  else if (files.empty())
    throw InputError("name the sources, or a build's compile_commands.json with --compile-commands");
  else
    std::ranges::transform(files, std::back_inserter(sources), [](const std::string& file) { return Source{file}; });

  std::set<std::string> unknown;
  for (Source& source : sources) {
    source.flags.add(flags.compiler_flags, {});
    unknown.insert(source.flags.unknown.begin(), source.flags.unknown.end());
    if (!source.vendor && !source.flags.targets.empty())
      source.vendor = source.flags.targets.front().starts_with("sm_") ? Backend::cuda : Backend::hip;
  }
  if (!unknown.empty())
    notice("", "these flags are left out; put one in \"options\" if device code needs it: " +
                   join({unknown.begin(), unknown.end()}, " "));
  return sources;
}

std::string program_name(const InitFlags& flags, const std::vector<Source>& sources) {
  if (const std::string fault = flags.name.empty() ? "" : params::identifier_fault(flags.name); !fault.empty())
    throw InputError(quote(flags.name) + " cannot name a program: " + fault);
  if (!flags.name.empty()) return flags.name;
  // The plain name would be a namespace, and is often that of a function.
  const std::filesystem::path named =
      sources.size() == 1 ? std::filesystem::path(sources.front().path) : std::filesystem::current_path();
  const std::string name = identifier_from(named.stem().string()) + "_kernels";
  return params::identifier_fault(name).empty() ? name : "my_kernels";
}

/// Those given; else for each vendor the last that the flags name and the compilers know, or a usual one.
std::vector<Target> targets_for(const InitFlags& flags, const std::vector<Source>& sources, const Survey& survey) {
  if (!flags.targets.empty()) {
    std::vector<Target> given = flags.all_targets();
    if (std::ranges::count(given, Backend::cpu, &Target::backend) != 0)
      throw InputError("only a GPU's compiler can list kernels, so kiln init takes no --target cpu");
    return given;
  }
  std::vector<Target> targets{Target("sm_90"), Target("gfx90a")};
  std::set<std::string> tried;
  for (const Source& source : sources)
    for (const std::string& named : source.flags.targets)
      if (tried.insert(named).second && survey.can_compile_for(named))
        *std::ranges::find(targets, Target(named).backend(), &Target::backend) = Target(named);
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

std::vector<Survey::Result> survey_all(const Survey& survey, const std::vector<Source>& sources,
                                       const std::vector<Target>& targets, int jobs) {
  std::vector<Survey::Result> results(sources.size());
  std::atomic<std::size_t> next = 0;
  std::vector<std::future<void>> threads(static_cast<std::size_t>(jobs == 0 ? usable_cores() : jobs));
  threads.resize(std::min(threads.size(), sources.size()));
  for (std::future<void>& thread : threads)
    thread = std::async([&] {
      for (std::size_t at = next++; at < sources.size(); at = next++)
        results[at] = survey.run(sources[at], targets_for(sources[at], targets));
    });
  for (std::future<void>& thread : threads) thread.get();
  return results;
}

/// Sources that are linked together need one compiler.
void share_compilers(std::vector<Draft>& drafts) {
  for (bool changed = true; std::exchange(changed, false);)
    for (Draft& user : drafts)
      for (Draft& linked : drafts)
        if (user.link && user.full != linked.full && std::ranges::count(*user.link, linked.path) != 0)
          changed = user.full = linked.full = true;
}

/// Prints it, and gives its exit code.
int report(const std::exception_ptr& fault) {
  try {
    std::rethrow_exception(fault);
  } catch (const Error& error) {
    for (Diagnostic diagnostic : error.diagnostics()) {
      std::erase_if(diagnostic.notes, [](const Note& note) { return note.message.starts_with("not compiled for "); });
      for (Note& note : diagnostic.notes)
        if (note.where.file == draft_file) note.where = {};
      print(diagnostic);
    }
    return exit_code(error);
  }
}

/// Builds the file as it will be printed, which also fills the cache for the first start.
void try_out(const Json& defaults, const CompileOptions& options) {
  const Program program = Program::from_text(defaults.dump(2), draft_file);
  const Compiler compiler(options);
  std::vector<Compilation> compilations;
  for (const Target& target : program.selftest_targets()) compilations.push_back(compiler.start({program, target}));
  for (const Compilation& compilation : compilations) rtc::check_bounds(compilation.get());
}

/// Makes the sources that share an inline variable link each other, and says whether that is news.
bool link_sharers(const Error& error, std::vector<Draft>& drafts) {
  bool changed = false;
  for (const Diagnostic& fault : error.diagnostics()) {
    const auto shares = [&](const Draft& draft) {
      const auto is_named = [&](const DraftKernel& kernel) {
        return std::ranges::count(fault.kernels, kernel.key) != 0;
      };
      return fault.key == rtc::inline_variable_key && draft.link && std::ranges::any_of(draft.kernels, is_named);
    };
    for (Draft& user : drafts) {
      for (const Draft& other : drafts) {
        if (&user == &other || !shares(user) || !shares(other) || std::ranges::count(*user.link, other.path) != 0)
          continue;
        user.link->push_back(other.path);
        changed = true;
      }
    }
  }
  return changed;
}

/// The defaults file, and the exit code of building it.
std::pair<Json, int> finish(const std::string& name, std::vector<Draft> drafts, const std::vector<Target>& targets,
                            const CompileOptions& options) {
  for (;;) {
    share_compilers(drafts);
    const Json defaults = defaults_of(name, drafts, targets);
    try {
      try_out(defaults, options);
      return {defaults, 0};
    } catch (const Error& error) {
      if (!link_sharers(error, drafts)) return {defaults, report(std::current_exception())};
    }
  }
}

int init(const InitFlags& flags) {
  const CompileOptions options = flags.compile_options();
  const std::vector<Source> sources = sources_of(flags);
  const std::string name = program_name(flags, sources);
  Words files;
  std::ranges::transform(sources, std::back_inserter(files), &Source::path);
  const Survey survey(name, files, options);
  const std::vector<Target> targets = targets_for(flags, sources, survey);

  int code = 0;
  std::vector<Draft> drafts;
  Words without_kernels;
  for (Survey::Result& result : survey_all(survey, sources, targets, flags.jobs)) {
    std::ranges::for_each(result.notices, print);
    if (result.fault)
      code = std::max(code, report(result.fault));
    else if (result.draft.kernels.empty())
      without_kernels.push_back(result.draft.path);
    else
      drafts.push_back(std::move(result.draft));
  }
  const std::string none = "the compiler finds no kernel in " + abridge(without_kernels) +
                           "; a template is one only where it is launched or instantiated";
  if (drafts.empty() && code == 0) throw CompileError(none);
  if (!without_kernels.empty()) notice("", none);
  if (drafts.empty()) return code;

  name_kernels(drafts);
  const auto [defaults, last_code] = finish(name, drafts, targets, options);
  Words unbounded;
  for (const Draft& draft : drafts)
    for (const DraftKernel& kernel : draft.kernels)
      if (kernel.bounds.begin()->second.max_threads == 0) unbounded.push_back(kernel.key);
  if (!unbounded.empty())
    notice("", "the source gives no launch bounds to " + abridge(unbounded) +
                   ", so \"threads\" is 256; set it to the block that you launch");
  print_json(defaults);
  return std::max(code, last_code);
}

void define_init(const Command& command) {
  const auto flags = std::make_shared<InitFlags>();
  command.option("files", &flags->files,
                 "CUDA or HIP sources. After -- come the flags that nvcc or hipcc gets for them", "FILE");
  command.after_dashes(flags->compiler_flags);
  command.option("--compile-commands", &flags->compile_commands,
                 "Take each file's flags from a build, and with no files its sources too", "FILE");
  command.option("--name", &flags->name, "The program's name", "NAME");
  command.option("--target", &flags->targets, "What to try (default: as the flags say, else sm_90 and gfx90a)", "T");
  command.option("--json", &flags->json, "No effect: the output is always JSON");
  flags->declare_compiler(command);
  command.action([flags] { return init(*flags); });
}

const Registration init_command(10, "init", "Print a defaults file for sources as they are", define_init);

} // namespace
} // namespace kiln::cli::init
