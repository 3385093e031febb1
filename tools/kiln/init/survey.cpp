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

void merge(std::vector<DraftKernel>& all, const std::vector<DraftKernel>& more, Backend backend) {
  std::map<std::string, std::size_t> places;
  for (const DraftKernel& kernel : all) places.emplace(kernel.symbol, places.size());
  for (const DraftKernel& kernel : more) {
    const auto [place, is_new] = places.emplace(kernel.symbol, all.size());
    (is_new ? all.emplace_back(kernel) : all[place->second]).launches[backend] = {};
  }
}

Diagnostic left_out(const Draft& draft, Words symbols, const std::string& why) {
  for (std::string& symbol : symbols) symbol = quote(symbol);
  return {.level = Level::notice,
          .where = {draft.source->path},
          .message = abridge(symbols) + (symbols.size() == 1 ? " is" : " are") + " left out: " + why};
}

} // namespace

std::vector<bool> Survey::Attempt::built() const {
  std::vector<bool> each(images.size());
  std::transform(images.begin(), images.end(), each.begin(), [](const auto& image) { return image.has_value(); });
  return each;
}

bool Survey::Attempt::is_anywhere() const { return built() != std::vector<bool>(images.size()); }

Image Survey::compile_by_any_means(Draft& draft, const Target& target) const {
  try {
    return trial_.whole(draft, target);
  } catch (const CompileError& error) {
    if (draft.full && says(error, "extended-lambda") && !std::exchange(draft.adds_lambdas, true))
      return compile_by_any_means(draft, target);
    const bool has_to_link = says(error, R"(name that in "link")") || (!draft.link && says(error, R"(set "link")"));
    const auto links = has_to_link ? links_.find(draft, target) : std::nullopt;
    if (!links) throw;
    draft.link = links;
    return trial_.whole(draft, target);
  }
}

Survey::Attempt Survey::attempt(Draft draft, const std::vector<Target>& targets) const {
  Attempt result{std::move(draft)};
  for (const Target& target : targets) {
    result.images.emplace_back();
    result.faults.emplace_back();
    try {
      Draft changed = result.draft;
      result.images.back() = compile_by_any_means(changed, target);
      result.draft = std::move(changed);
    } catch (const Error&) {
      result.faults.back() = std::current_exception();
    }
  }
  return result;
}

bool Survey::agrees(const Attempt& one, const Attempt& reference) const {
  // A run-time compiler may take a host's launch for a kernel's, which needs a link.
  if (reference.is_anywhere() && one.draft.link != reference.draft.link) return false;
  for (std::size_t at = 0; at < one.images.size(); ++at) {
    const std::optional<Image>& own = one.images[at];
    const std::optional<Image>& wanted = reference.images[at];
    if (!wanted) continue;
    if (!own) return false;
    if (Code(*own) == Code(*wanted)) continue;
    const Target& target = own->settings().target();
    if (one.draft.full == reference.draft.full ||
        (target.backend() == Backend::cuda && release_of(*own) == release_of(*wanted)))
      return false;
    // Two releases make other instructions of the same text, as do AMD's two compilers. So the text has to be the same,
    // and only that of the program's own files can be told.
    const FilesOf files(*wanted);
    if (kernel_names(*own) != kernel_names(*wanted) || reads_a_library(files, *wanted) ||
        !take_same_branches(trial_, files, one.draft, reference.draft, target))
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
      if (Code(trial_.whole(quick.draft, image->settings().target(), texts)) == Code(*image)) continue;
    } catch (const CompileError&) { // NOLINT(bugprone-empty-catch): that is other code too.
    }
    throw_with_need(full.faults[at], {{texts.begin()->first},
                                      "NVRTC lacks __GNUC__ and __NVCC__, and so builds other code from this file"});
  }
}

Survey::Attempt Survey::under_newer_standard(const Attempt& full, const std::vector<Target>& targets) const {
  Attempt newer{.draft = full.draft, .faults = full.faults};
  newer.draft.keeps_standard = false;
  // The source's kernels are most likely asked for by name next, in this way, and are then in the cache.
  const auto ahead = std::async([&] {
    Result guess{newer.draft};
    for (std::size_t at = 0; at < targets.size(); ++at)
      if (std::set<std::string> ignored; full.images[at])
        merge(guess.draft.kernels, own_kernels(*full.images[at], ignored), targets[at].backend());
    for (std::size_t at = 0; at < targets.size(); ++at)
      if (full.images[at]) read_launches(guess, targets[at]);
  });
  for (std::size_t at = 0; at < targets.size(); ++at)
    newer.images.push_back(full.images[at] ? attempt(newer.draft, {targets[at]}).images[0] : std::nullopt);
  ahead.wait(); // What it throws is thrown again when its answer counts.
  return newer;
}

Survey::Attempt Survey::choose(const Source& source, const std::vector<Target>& targets, Result& result) const {
  const auto way = [&](bool is_full, bool keeps_standard) {
    Draft draft{{.full = is_full, .keeps_standard = keeps_standard}, &source};
    if (source.flags.relocatable) draft.link.emplace();
    return attempt(draft, targets);
  };
  const std::string& standard = source.flags.standard;
  // The file as its own build compiles it.
  auto first_quick = std::async([&] { return way(false, false); });
  Attempt full = way(true, standard != "c++20");
  if (standard.empty() && !full.built().front())
    if (Attempt newer = way(true, false); newer.built() >= full.built()) full = std::move(newer);

  // kiln's own headers need C++20, so an older standard stays only where it matters.
  std::shared_future<Attempt> newer;
  const auto start_newer = [&] {
    if (!newer.valid() && full.draft.keeps_standard)
      newer = std::async([&] { return under_newer_standard(full, targets); });
  };

  // NVRTC ignores a limit on registers once a kernel has bounds.
  const auto limits_registers = [](const auto& each) { return has(join(each.second, " "), "--maxrregcount"); };
  if (!full.built().front() || std::ranges::none_of(source.flags.options, limits_registers)) {
    Attempt quick = first_quick.get();
    if (!standard.empty() && standard != "c++20" && (quick.built() != full.built() || !agrees(quick, full))) {
      start_newer();
      if (Attempt as_given = way(false, true); !agrees(quick, as_given)) quick = std::move(as_given);
    }
    if (!quick.is_anywhere() && !full.is_anywhere()) throw_best(full.faults.front(), quick.faults.front());
    if (agrees(quick, full)) {
      require_no_full_compiler(quick, full);
      for (std::size_t at = 0; at < targets.size(); ++at)
        if (quick.images[at] && !full.images[at]) result.uncompared.insert(targets[at].backend());
      return quick;
    }
    // A kernel has one kind of compiler for both vendors.
    if (quick.built().front() && !full.built().front()) return choose(source, {targets.front()}, result);
  }
  start_newer();
  return newer.valid() && agrees(newer.get(), full) ? newer.get() : full;
}

void Survey::read_launches(Result& result, const Target& target) const {
  std::vector<DraftKernel>& kernels = result.draft.kernels;
  const auto is_here = [&](const DraftKernel& kernel) { return kernel.launches.contains(target.backend()); };
  Words unnamed;
  const auto try_another = [&](DraftKernel& kernel) {
    Words& others = kernel.other_entries;
    std::erase_if(others, [](const std::string& entry) { return !params::entry_fault(entry).empty(); });
    if (others.empty()) {
      unnamed.push_back(kernel.symbol);
      kernel.launches.clear();
    } else {
      kernel.entry = others.front();
      others.erase(others.begin());
    }
  };
  for (DraftKernel& kernel : kernels)
    if (!params::entry_fault(kernel.entry).empty()) try_another(kernel);
  for (;;) {
    std::erase_if(kernels, [](const DraftKernel& kernel) { return kernel.launches.empty(); });
    if (std::ranges::none_of(kernels, is_here)) break;
    for (std::size_t at = 0; at < kernels.size(); ++at) kernels[at].key = "k" + std::to_string(at);
    try {
      const std::map<std::string, Launch> launches = launches_in(trial_.named(result.draft, target));
      for (DraftKernel& kernel : kernels)
        if (is_here(kernel)) kernel.launches[target.backend()] = launches.at(kernel.key);
      break;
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
  if (!unnamed.empty())
    result.notices.push_back(left_out(result.draft, unnamed,
                                      "no entry was found that names such a kernel; none can with a lambda or a local "
                                      "type among its template arguments"));
}

void Survey::read_further(Result& result, const Target& target) const {
  if (!result.code.contains(target.backend())) return;
  try {
    std::set<std::string> of_libraries;
    Words unknown;
    for (const DraftKernel& kernel : own_kernels(trial_.whole(result.draft, target), of_libraries))
      if (std::ranges::count(result.draft.kernels, kernel.symbol, &DraftKernel::symbol) == 0)
        unknown.push_back(kernel.symbol);
    if (!unknown.empty())
      result.notices.push_back(left_out(result.draft, unknown,
                                        "an entry is for every architecture of a vendor, but "
                                        "the source has that only for " +
                                            target.name()));
    const std::map<std::string, Launch> launches = launches_in(trial_.named(result.draft, target));
    for (DraftKernel& kernel : result.draft.kernels)
      if (launches.contains(kernel.key)) kernel.further[target.name()] = launches.at(kernel.key).resources;
  } catch (const Error& error) {
    result.notices.push_back({.level = Level::notice,
                              .where = {result.draft.source->path},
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
  result.draft = chosen.draft;
  std::vector<Image> images;
  std::set<std::string> of_libraries;
  for (std::size_t at = 0; at < chosen.images.size(); ++at) {
    if (const std::optional<Image>& image = chosen.images[at]) {
      images.push_back(*image);
      result.code.emplace(targets[at].backend(), *image);
      merge(result.draft.kernels, own_kernels(*image, of_libraries), targets[at].backend());
    } else {
      result.refusals.emplace_back(targets[at], diagnostic_of(chosen.faults[at]));
    }
  }
  for (std::size_t at = chosen.images.size(); at < targets.size(); ++at)
    result.refusals.emplace_back(targets[at],
                                 Diagnostic{.message = "the two vendors need different kinds of compiler"});
  if (!of_libraries.empty())
    result.notices.push_back(left_out(result.draft, {of_libraries.begin(), of_libraries.end()},
                                      "CUB, Thrust and their like launch their kernels themselves"));
  for (const Image& image : images) read_launches(result, image.settings().target());

  const FilesOf files(images.front());
  result.read_by_host = defaults_read_by_host(files);
  if (result.draft.kernels.empty()) return result;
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
    for (const Target& target : further) read_further(result, target);
  result.draft.macros = defaults_as_constants(trial_, files, result.draft, images);
  result.words = words_in(files);
  return result;
} catch (const Error&) {
  return {.draft = {{}, &source}, .fault = std::current_exception()};
}

} // namespace kiln::cli::init
