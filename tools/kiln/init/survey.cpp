#include "tools/kiln/init/survey.hpp"

#include "src/json/encoding.hpp"
#include "src/params/names.hpp"
#include "src/support/text.hpp"
#include "tools/kiln/init/conditionals.hpp"
#include "tools/kiln/init/names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>

namespace kiln::cli::init {
namespace {

bool says(const Error& error, std::string_view phrase) { return has(error.what(), phrase); }

Diagnostic diagnostic_of(const std::exception_ptr& fault) try {
  std::rethrow_exception(fault);
} catch (const Error& error) {
  return error.diagnostic();
}

/// The fault of the full compiler, with why that is needed.
[[noreturn]] void throw_with_need(const std::exception_ptr& of_full, Note why) {
  why.message = "it is needed because " + why.message;
  Diagnostic diagnostic = diagnostic_of(of_full);
  diagnostic.notes.push_back(std::move(why));
  try {
    std::rethrow_exception(of_full);
  } catch (const UnavailableError&) {
    throw UnavailableError(diagnostic);
  }
}

/// An error of the compiler that got furthest, with no advice about a file that does not exist yet.
[[noreturn]] void throw_best(const std::exception_ptr& of_full, const std::exception_ptr& of_rtc) {
  try {
    std::rethrow_exception(of_full);
  } catch (const UnavailableError&) {
    try {
      std::rethrow_exception(of_rtc);
    } catch (const CompileError& error) {
      if (!says(error, R"("full")")) throw;
      throw_with_need(of_full, {error.diagnostic().where, "of this: " + error.diagnostic().message});
    }
  }
}

/// "13.0"
std::string release_of(const Image& image) { return std::string(split(image.compiler(), ' ').back()); }

/// Whether a header in `system_include_dirs` is read, other than HIP's own.
bool reads_a_library(const FilesOf& files, const Image& image) {
  for (const std::string& folder : params::sources_of(image.settings().program()).system_folders())
    for (const source::Closure& closure : files.sources)
      for (const std::string& name : closure.outside)
        if (std::error_code ignored;
            !name.starts_with("hip/") && is_regular_file(std::filesystem::path(folder) / name, ignored))
          return true;
  return false;
}

void merge(std::vector<FoundKernel>& all, const std::vector<FoundKernel>& more, Backend backend) {
  std::map<std::string, std::size_t> places;
  for (const FoundKernel& kernel : all) places.emplace(kernel.symbol, places.size());
  for (const FoundKernel& kernel : more) {
    const auto [place, is_new] = places.emplace(kernel.symbol, all.size());
    (is_new ? all.emplace_back(kernel) : all[place->second]).launches[backend] = kernel.launches.at(backend);
  }
}

/// Leaves the entry empty if there is no other.
void try_another_entry(FoundKernel& kernel) {
  Words& others = kernel.other_entries;
  std::erase_if(others, [](const std::string& entry) { return !params::entry_fault(entry).empty(); });
  kernel.entry = others.empty() ? "" : others.front();
  if (!others.empty()) others.erase(others.begin());
}

Diagnostic left_out(const Proposal& proposal, Words symbols, const std::string& why) {
  for (std::string& symbol : symbols) symbol = quote(symbol);
  return {.level = Level::notice,
          .where = {proposal.source->path},
          .message = abridge(symbols) + (symbols.size() == 1 ? " is" : " are") + " left out: " + why};
}

} // namespace

std::vector<bool> Survey::Attempt::built() const {
  std::vector<bool> each(images.size());
  std::transform(images.begin(), images.end(), each.begin(), [](const auto& image) { return image.has_value(); });
  return each;
}

bool Survey::Attempt::is_anywhere() const { return built() != std::vector<bool>(images.size()); }

Image Survey::compile_by_any_means(Proposal& proposal, const Target& target) const {
  try {
    return trial_.whole(proposal, target);
  } catch (const CompileError& error) {
    if (proposal.full && says(error, "extended-lambda") && !std::exchange(proposal.adds_lambdas, true))
      return compile_by_any_means(proposal, target);
    const auto before = proposal.link;
    if (says(error, R"(name that in "link")"))
      proposal.link = links_.find(proposal, target);
    else if (!proposal.link && says(error, R"(set "link")"))
      proposal.link.emplace();
    if (proposal.link == before) throw;
    return compile_by_any_means(proposal, target);
  }
}

Survey::Attempt Survey::attempt(Attempt so_far, std::span<const Target> targets) const {
  for (const Target& target : targets.subspan(so_far.images.size())) {
    so_far.images.emplace_back();
    so_far.faults.emplace_back();
    try {
      Proposal changed = so_far.proposal;
      so_far.images.back() = compile_by_any_means(changed, target);
      so_far.proposal = std::move(changed);
    } catch (const Error&) {
      so_far.faults.back() = std::current_exception();
    }
  }
  return so_far;
}

bool Survey::agrees(const Attempt& quick, const Attempt& full) const {
  // A run-time compiler may take a host's launch for a kernel's, which needs a link.
  if (full.is_anywhere() && quick.proposal.link != full.proposal.link) return false;
  for (std::size_t at = 0; at < quick.images.size(); ++at) {
    const std::optional<Image>& own = quick.images[at];
    const std::optional<Image>& wanted = full.images[at];
    if (!wanted) continue;
    if (!own) return false;
    if (Code(*own) == Code(*wanted)) continue;
    const Target& target = own->settings().target();
    if (target.backend() == Backend::cuda && release_of(*own) == release_of(*wanted)) return false;
    // Two releases make other instructions of the same text, as do AMD's two compilers. So the text has to be the same,
    // and only that of the program's own files can be told.
    const FilesOf files(*wanted);
    if (kernel_names(*own) != kernel_names(*wanted) || reads_a_library(files, *wanted) ||
        !take_same_branches(trial_, files, quick.proposal, full.proposal, target))
      return false;
  }
  return true;
}

/// With no nvcc to compare it with, NVRTC can still show whether the source counts on nvcc's macros.
void Survey::require_no_full_compiler(const Attempt& quick, const Attempt& full) const {
  for (std::size_t at = 0; at < quick.images.size(); ++at) {
    const std::optional<Image>& image = quick.images[at];
    if (!image || full.images[at] || image->settings().target().backend() != Backend::cuda) continue;
    const FilesOf files(*image);
    Texts texts;
    for (const source::Closure& closure : files.sources)
      for (const source::File* file : closure)
        if (const std::string text = with_nvccs_macros(*file); text != file->text) texts[file->path] = text;
    if (texts.empty()) continue;
    try {
      if (Code(trial_.whole(quick.proposal, image->settings().target(), texts)) == Code(*image)) continue;
    } catch (const CompileError&) { // NOLINT(bugprone-empty-catch): that is other code too.
    }
    throw_with_need(full.faults[at], {{texts.begin()->first},
                                      "NVRTC lacks __GNUC__ and __NVCC__, and so builds other code from this file"});
  }
}

Survey::Attempt Survey::choose(const Source& source, std::span<const Target> targets, Result& result) const {
  const auto untried = [&](bool is_full, bool keeps_standard) {
    Proposal proposal{{.full = is_full, .keeps_standard = keeps_standard}, &source};
    if (source.flags.relocatable) proposal.link.emplace();
    return Attempt{proposal};
  };
  const std::string& standard = source.flags.standard;
  auto first_quick = std::async(std::launch::async, [&] {
    const Attempt first = attempt(untried(false, !standard.empty() && standard != "c++20"), targets.first(1));
    return first.is_anywhere() ? attempt(first, targets) : first;
  });
  // The file as its own build compiles it.
  Attempt full = attempt(untried(true, standard != "c++20"), targets);
  if (standard.empty() && !full.images.front())
    if (Attempt newer = attempt(untried(true, false), targets); newer.built() >= full.built()) full = std::move(newer);
  Attempt quick = first_quick.get();

  // NVRTC ignores a limit on registers once a kernel has bounds.
  const auto limits_registers = [](const auto& each) { return has(join(each.second, " "), "--maxrregcount"); };
  if (full.images.front() && (!quick.images.front() || std::ranges::any_of(source.flags.options, limits_registers)))
    return full;
  quick = attempt(std::move(quick), targets);
  if (!quick.is_anywhere() && !full.is_anywhere()) throw_best(full.faults.front(), quick.faults.front());
  if (agrees(quick, full)) {
    require_no_full_compiler(quick, full);
    for (std::size_t at = 0; at < targets.size(); ++at)
      if (quick.images[at] && !full.images[at]) result.uncompared.insert(targets[at].backend());
    return quick;
  }
  // A kernel has one kind of compiler for both vendors.
  return quick.images.front() && !full.images.front() ? choose(source, targets.first(1), result) : full;
}

Proposal Survey::with_same_code(Proposal plain, const Proposal& wanted, const std::vector<Image>& images) const {
  using Change = std::function<void(Proposal&)>;
  std::vector<Change> changes;
  if (plain.keeps_standard) changes.emplace_back([](Proposal& proposal) { proposal.keeps_standard = false; });
  for (const auto& macro : wanted.macros)
    changes.emplace_back([&](Proposal& proposal) { proposal.macros.insert(macro); });
  take_most<Change>(changes, [&](std::span<const Change> some) {
    Proposal changed = plain;
    for (const Change& change : some) change(changed);
    const auto is_kept = [&](const Image& image) {
      return Code(trial_.whole(changed, image.settings().target())) == Code(image);
    };
    if (!std::ranges::all_of(images, is_kept)) return false;
    plain = std::move(changed);
    return true;
  });
  return plain;
}

std::vector<FoundKernel> Survey::named_kernels(Proposal proposal, const std::vector<Target>& targets) const {
  std::vector<FoundKernel>& kernels = proposal.kernels;
  std::map<std::string, int> overloads;
  for (const FoundKernel& kernel : kernels) ++overloads[kernel.entry];
  for (FoundKernel& kernel : kernels)
    if (overloads[kernel.entry] > 1 || !params::entry_fault(kernel.entry).empty()) try_another_entry(kernel);

  std::vector<FoundKernel> unnamed;
  for (auto target = targets.begin(); target != targets.end();) try {
      const auto is_unnamed = [](const FoundKernel& kernel) { return kernel.entry.empty(); };
      std::ranges::copy_if(kernels, std::back_inserter(unnamed), is_unnamed);
      std::erase_if(kernels, is_unnamed);
      name_kernels({&proposal, 1});
      const auto is_here = [&](const FoundKernel& kernel) { return kernel.launches.contains(target->backend()); };
      if (std::ranges::any_of(kernels, is_here)) trial_.build(proposal, targets, *target);
      ++target;
    } catch (const CompileError& error) {
      const auto is_refused = [&](const FoundKernel& kernel) {
        return std::ranges::count(error.diagnostics(), kernel.key + ".entry", &Diagnostic::key) != 0;
      };
      if (std::ranges::none_of(kernels, is_refused)) throw;
      for (FoundKernel& kernel : kernels)
        if (is_refused(kernel)) try_another_entry(kernel);
    } catch (const InputError&) {
      ++target; // A fault of the values is reported with the finished file, which its author can then mend.
    }
  std::ranges::move(unnamed, std::back_inserter(kernels));
  return std::move(kernels);
}

void Survey::settle(Result& result, const FilesOf& files, const std::vector<Image>& images) const {
  Proposal& proposal = result.proposal;
  std::vector<Target> targets;
  targets.reserve(images.size());
  for (const Image& image : images) targets.push_back(image.settings().target());
  // kiln's own headers need C++20, so an older standard stays only where it matters.
  Proposal wanted = proposal;
  wanted.keeps_standard = false;
  wanted.macros = defaults_as_constants(trial_, files, proposal, targets.front());
  auto as_wanted = std::async(trial_.speculation(), [&] { return named_kernels(wanted, targets); });
  proposal = with_same_code(proposal, wanted, images);
  proposal.kernels =
      !proposal.keeps_standard && proposal.macros == wanted.macros ? as_wanted.get() : named_kernels(proposal, targets);

  Words unnamed;
  for (; !proposal.kernels.empty() && proposal.kernels.back().entry.empty(); proposal.kernels.pop_back())
    unnamed.insert(unnamed.begin(), proposal.kernels.back().symbol);
  if (!unnamed.empty())
    result.notices.push_back(left_out(proposal, unnamed,
                                      "no entry was found that names such a kernel; none can with a lambda or a local "
                                      "type among its template arguments"));
}

void Survey::read_further(Result& result, const std::vector<Target>& targets, const Target& target) const {
  if (!result.code.contains(target.backend())) return;
  try {
    std::set<std::string> of_libraries;
    Words unknown;
    for (const FoundKernel& kernel : own_kernels(trial_.whole(result.proposal, target), of_libraries)) {
      const auto known = std::ranges::find(result.proposal.kernels, kernel.symbol, &FoundKernel::symbol);
      if (known == result.proposal.kernels.end())
        unknown.push_back(kernel.symbol);
      else if (known->launches.contains(target.backend()))
        known->further[target.name()] = kernel.launches.at(target.backend()).resources;
    }
    if (!unknown.empty())
      result.notices.push_back(left_out(result.proposal, unknown,
                                        "an entry is for every architecture of a vendor, but "
                                        "the source has that only for " +
                                            target.name()));
    trial_.build(result.proposal, targets, target);
  } catch (const Error& error) {
    result.notices.push_back({.level = Level::notice,
                              .where = {result.proposal.source->path},
                              .message = "it does not build for " + target.name() + ": " + error.diagnostic().message});
  }
}

Survey::Result Survey::run(const Source& source, const std::vector<Target>& targets,
                           const std::vector<Target>& further) const try {
  if (!source.flags.layout.empty() && std::ranges::count(targets, Backend::cuda, &Target::backend) != 0)
    throw InputError(Diagnostic{.where = {source.path},
                                .message = "neither nvcc nor NVRTC follows " + source.flags.layout.front() +
                                           " in device code; spell the types out in the source, and drop the flag"});
  Result result;
  const Attempt chosen = choose(source, targets, result);
  result.proposal = chosen.proposal;
  std::vector<Image> images;
  std::set<std::string> of_libraries;
  for (std::size_t at = 0; at < chosen.images.size(); ++at) {
    if (const std::optional<Image>& image = chosen.images[at]) {
      images.push_back(*image);
      result.code.emplace(targets[at].backend(), *image);
      merge(result.proposal.kernels, own_kernels(*image, of_libraries), targets[at].backend());
    } else {
      result.refusals.emplace_back(targets[at], diagnostic_of(chosen.faults[at]));
    }
  }
  for (std::size_t at = chosen.images.size(); at < targets.size(); ++at)
    result.refusals.emplace_back(targets[at],
                                 Diagnostic{.message = "the two vendors need different kinds of compiler"});
  if (!of_libraries.empty())
    result.notices.push_back(left_out(result.proposal, {of_libraries.begin(), of_libraries.end()},
                                      "CUB, Thrust and their like launch their kernels themselves"));

  const FilesOf files(images.front());
  result.read_by_host = defaults_read_by_host(files);
  if (!result.proposal.kernels.empty()) settle(result, files, images);
  if (result.proposal.kernels.empty()) return result;
  for (const auto& [macro, flag] : source.flags.lost_macros)
    if (files.names(macro))
      result.notices.push_back(
          {.level = Level::warning,
           .where = {source.path},
           .message =
               fmt::format(R"(it names {0}, but {1} is left out; put -D{0} in "options" if device code needs it)",
                           macro, quote(flag))});
  if (files.names("__CUDA_ARCH__") || files.names("__AMDGCN_WAVEFRONT_SIZE") ||
      files.names("__AMDGCN_WAVEFRONT_SIZE__"))
    for (const Target& target : further) read_further(result, targets, target);
  result.words = words_in(files);
  return result;
} catch (const Error&) {
  return {.proposal = {{}, &source}, .fault = std::current_exception()};
}

} // namespace kiln::cli::init
