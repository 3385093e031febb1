#include "tools/kiln/init/survey.hpp"

#include "rtc/build/build.hpp"
#include "rtc/cuda/ir/ptx_symbols.hpp"
#include "rtc/hip/compiler/code_object.hpp"
#include "rtc/worker/compilers.hpp"
#include "src/params/names.hpp"
#include "src/support/access.hpp"
#include "src/support/text.hpp"
#include "tools/kiln/init/names.hpp"

#include <algorithm>

namespace kiln::cli::init {
namespace {

// A binary needs a kernel that kiln can name, so the first compile of a source gets this one before its text.
constexpr const char* marker_file = "kiln_marker.h";
constexpr const char* marker = "marker_of_kiln_init";

bool says(const Error& error, std::initializer_list<std::string_view> phrases) {
  const std::string_view text = error.what();
  return std::ranges::any_of(phrases, [&](std::string_view phrase) { return text.find(phrase) != text.npos; });
}

bool lacks_definitions(const Error& error) { return says(error, {R"(name that in "link")"}); }

void merge(std::vector<DraftKernel>& all, const std::vector<DraftKernel>& more) {
  for (const DraftKernel& kernel : more) {
    const auto same = std::ranges::find(all, kernel.symbol, &DraftKernel::symbol);
    (same == all.end() ? all.emplace_back(kernel) : *same).bounds.insert(kernel.bounds.begin(), kernel.bounds.end());
  }
}

/// An error of the compiler that got furthest, with no advice about a file that does not exist yet.
std::exception_ptr fault_to_show(const std::vector<std::exception_ptr>& of_full,
                                 const std::vector<std::exception_ptr>& of_rtc) {
  try {
    std::rethrow_exception(of_full.front());
  } catch (const UnavailableError& missing) {
    try {
      std::rethrow_exception(of_rtc.front());
    } catch (const CompileError& error) {
      if (!says(error, {R"("full")"})) return of_rtc.front();
      Diagnostic diagnostic = missing.diagnostic();
      diagnostic.notes.push_back(
          {error.diagnostic().where, "it is needed because of this: " + error.diagnostic().message});
      return std::make_exception_ptr(UnavailableError(diagnostic));
    } catch (const Error&) {
      return of_rtc.front();
    }
  } catch (const Error&) {
    return of_full.front();
  }
}

} // namespace

std::vector<bool> Survey::Attempt::built() const {
  std::vector<bool> each(faults.size());
  std::transform(faults.begin(), faults.end(), each.begin(), [](const std::exception_ptr& fault) { return !fault; });
  return each;
}

Survey::Survey(std::string name, Words files, CompileOptions options)
    : name_(std::move(name)), files_(std::move(files)), compiler_([&] {
        options.assembly = true;
        options.on_notice = [](const Diagnostic&) {};
        return options;
      }()) {}

Image Survey::compile(const Draft& draft, const Target& target, bool to_list) const {
  std::vector<Draft> one{draft};
  if (to_list) {
    one[0].kernels = {{.entry = marker, .key = marker, .bounds = {{target.backend(), {}}}}};
    one[0].flags.preprocessor.push_back(std::string("-include ") + marker_file);
  }
  Json defaults = defaults_of(name_, one, {target});
  defaults["defines"] = false;
  const std::string text =
      std::string("#pragma once\nnamespace { __attribute__((global)) void ") + marker + "() {} }\n";
  const Settings settings(Program::from_memory(defaults.dump(), {{marker_file, text}}, draft_file), target);
  return detail::Build(*detail::Access::shared(compiler_))
      .run({.settings = settings, .keeps_own_bounds = true})
      .whole();
}

bool Survey::can_compile_for(const std::string& name) const try {
  const Target target(name);
  bool has_compiler = false;
  for (const auto kind : {params::CompilerKind::rtc, params::CompilerKind::full}) {
    try {
      (void)rtc::find_toolchain(target.backend(), kind);
    } catch (const UnavailableError&) {
      continue;
    }
    (void)compile({{.path = marker_file}, kind == params::CompilerKind::full}, target, true);
    has_compiler = true;
  }
  return has_compiler;
} catch (const Error&) {
  return false;
}

std::vector<DraftKernel> Survey::list(const Draft& draft, const Target& target) const {
  const Image image = compile(draft, target, true);
  const detail::BinaryData& binary = detail::Access::impl(image).binaries.front();
  source::Tree tree(image.settings().program());

  const params::Kernel& first = params::resolve(image.settings()).kernels.front();
  const auto discovered =
      std::ranges::find(binary.compiled.provenance.discovered, draft.path, &source::Discovered::source);
  const source::Closure closure =
      tree.closure(first.source, {}, first.options,
                   discovered == binary.compiled.provenance.discovered.end() ? source::Discovered() : *discovered);

  std::vector<DraftKernel> kernels;
  for (const auto& [name, file] : target.backend() == Backend::cuda ? rtc::cuda::kernels_in(binary.compiled.assembly)
                                                                    : rtc::hip::kernels_in(binary.compiled)) {
    // Not the kernels inside Thrust, nor those of a linked source.
    const auto is_its_file = [&, &path = file](const source::File* own) {
      return std::filesystem::path(own->path).lexically_normal() == std::filesystem::path(path).lexically_normal();
    };
    const bool is_own = file.empty() || std::ranges::any_of(closure, is_its_file);
    if (!is_own || name.find(marker) != std::string::npos || name.starts_with("void kiln_probe<")) continue;
    DraftKernel kernel = kernel_from(name, closure);
    kernel.bounds[target.backend()] = {};
    merge(kernels, {kernel});
  }
  return kernels;
}

std::optional<Words> Survey::find_links(Draft draft, const Target& target) const {
  enum class Outcome { builds, lacks_more, fails };
  const auto with = [&](const Words& files) {
    draft.link = files;
    try {
      (void)compile(draft, target, true);
      return Outcome::builds;
    } catch (const CompileError& error) {
      return lacks_definitions(error) ? Outcome::lacks_more : Outcome::fails;
    }
  };
  Words linked;
  Outcome outcome = with(linked);
  for (auto file = files_.begin(); file != files_.end() && outcome == Outcome::lacks_more; ++file) {
    if (*file == draft.path) continue;
    linked.push_back(*file);
    if (const Outcome next = with(linked); next == Outcome::fails)
      linked.pop_back();
    else
      outcome = next;
  }
  if (outcome != Outcome::builds) return std::nullopt;
  for (const std::string& file : Words(linked.begin(), linked.end() - (linked.empty() ? 0 : 1))) {
    Words fewer = linked;
    std::erase(fewer, file);
    if (with(fewer) == Outcome::builds) linked = fewer;
  }
  return linked;
}

std::vector<DraftKernel> Survey::list_by_any_means(Draft& draft, const Target& target) const {
  try {
    return list(draft, target);
  } catch (const CompileError& error) {
    Words& of_nvcc = draft.flags.nvcc_options;
    if (draft.full && says(error, {"extended-lambda"}) && std::ranges::count(of_nvcc, "--extended-lambda") == 0) {
      of_nvcc.emplace_back("--extended-lambda");
      return list_by_any_means(draft, target);
    }
    const bool launches = !draft.link && says(error, {R"(set "link")"});
    const std::optional<Words> links = lacks_definitions(error) || launches ? find_links(draft, target) : std::nullopt;
    if (!links) throw;
    draft.link = links;
    return list(draft, target);
  }
}

Survey::Attempt Survey::attempt(Draft draft, const std::vector<Target>& targets) const {
  Attempt result{std::move(draft)};
  for (const Target& target : targets) {
    Draft changed = result.draft;
    try {
      const std::vector<DraftKernel> kernels = list_by_any_means(changed, target);
      result.draft = std::move(changed);
      merge(result.draft.kernels, kernels);
      result.faults.emplace_back();
    } catch (const Error&) {
      result.faults.push_back(std::current_exception());
    }
  }
  return result;
}

void Survey::read_bounds(Result& result, const Target& target) const {
  std::vector<DraftKernel>& kernels = result.draft.kernels;
  const auto is_here = [&](const DraftKernel& kernel) { return kernel.bounds.contains(target.backend()); };
  const auto try_another = [&](DraftKernel& kernel) {
    Words& others = kernel.other_entries;
    std::erase_if(others, [](const std::string& entry) { return !params::entry_fault(entry).empty(); });
    if (others.empty()) {
      result.notices.push_back(
          {.level = Level::notice,
           .where = {result.draft.path},
           .message = kernel.symbol + " is left out: no entry was found that names it; none can with a lambda or a "
                                      "local type among its template arguments"});
      kernel.bounds.clear();
    } else {
      kernel.entry = others.front();
      others.erase(others.begin());
    }
  };
  for (DraftKernel& kernel : kernels)
    if (!params::entry_fault(kernel.entry).empty()) try_another(kernel);
  for (;;) {
    std::erase_if(kernels, [](const DraftKernel& kernel) { return kernel.bounds.empty(); });
    if (std::ranges::none_of(kernels, is_here)) return;
    for (std::size_t at = 0; at < kernels.size(); ++at) kernels[at].key = "k" + std::to_string(at);
    try {
      const Image image = compile(result.draft, target, false);
      for (DraftKernel& kernel : kernels)
        if (is_here(kernel)) kernel.bounds[target.backend()] = image.kernel(kernel.key).resources;
      return;
    } catch (const CompileError& error) {
      bool changed = false;
      for (DraftKernel& kernel : kernels) {
        if (std::ranges::count(error.diagnostics(), kernel.key + ".entry", &Diagnostic::key) == 0) continue;
        changed = true;
        try_another(kernel);
      }
      if (!changed) throw;
    }
  }
}

Survey::Result Survey::run(const Source& source, const std::vector<Target>& targets) const {
  const std::vector<bool> nowhere(targets.size());
  Draft plain{source};
  if (source.flags.relocatable) plain.link.emplace();
  const Attempt quick = attempt(plain, targets);
  plain.full = true;
  Attempt full = attempt(plain, targets);
  if (!full.built().front() && !quick.built().front() && source.flags.standard.empty()) {
    plain.flags.standard = "c++17"; // What nvcc and hipcc take unless told.
    if (Attempt older = attempt(plain, targets); older.built() > full.built()) full = std::move(older);
  }
  if (quick.built() == nowhere && full.built() == nowhere)
    return {.draft = {source}, .fault = fault_to_show(full.faults, quick.faults)};

  // A run-time compiler may skip host code, which makes some templates into kernels, or take it for device code that
  // launches kernels. And NVRTC ignores a limit on registers once a kernel has bounds.
  const bool is_the_same = quick.draft.kernels.size() >= full.draft.kernels.size() &&
                           quick.draft.link == full.draft.link && !source.flags.limits_registers;
  Result result{full.built() > quick.built() || (full.built() == quick.built() && !is_the_same) ? full.draft
                                                                                                : quick.draft};
  try {
    for (const Target& target : targets) read_bounds(result, target);
  } catch (const Error&) {
    return {.draft = {source}, .fault = std::current_exception()};
  }
  return result;
}

} // namespace kiln::cli::init
