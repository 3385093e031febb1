#include "rtc/build/build.hpp"

#include "rtc/build/one_copy.hpp"
#include "rtc/bundle/from_bundles.hpp"
#include "rtc/diagnostics/explain.hpp"
#include "rtc/image/awaited_variables.hpp"
#include "rtc/image/checks.hpp"
#include "rtc/image/shared_types.hpp"
#include "rtc/image/staleness.hpp"
#include "rtc/plan/source_checks.hpp"
#include "rtc/signature/probe.hpp"
#include "rtc/toolchain/trace.hpp"
#include "src/support/access.hpp"
#include "src/support/floating_point.hpp"
#include "src/support/text.hpp"

#include <algorithm>

namespace kiln::detail {
namespace {

void add_binary(ImageData& image, rtc::BuiltBinary built) {
  if (built.signatures.empty()) built.signatures = signatures_in(built.binary);
  const rtc::Unit& first = *built.units.front();
  BinaryData binary{.name = first.kernel(first.kernels.front()).identifier() + built.binary.extension,
                    .source = first.source_path,
                    .digest = built.key.digest.hex()};
  for (const rtc::Unit* unit : built.units) {
    // A bundle's target may leave features open.
    const std::string digest = unit->relocatable ? rtc::with_target(unit->key, rtc::target_of(built.key)).digest.hex()
                               : built.ptx       ? built.ptx->first.digest.hex()
                                                 : binary.digest;
    for (const std::size_t index : unit->kernels) {
      const std::size_t at = binary.kernels.size();
      image.kernels.push_back({unit->kernel(index).name, std::move(built.signatures.at(at)),
                               built.binary.symbols.kernels[at].resources, built.cached, image.binaries.size()});
      binary.kernels.push_back(index);
      binary.probe_digests.push_back(digest);
    }
  }
  binary.awaited = rtc::awaited_variables(built);
  binary.key = std::move(built.key);
  binary.compiled = std::move(built.binary);
  binary.runs = std::move(built.runs);
  binary.ptx = std::move(built.ptx);
  binary.entry = std::move(built.entry);
  binary.ptx_entry = std::move(built.ptx_entry);
  image.binaries.push_back(std::move(binary));
}

void sort_as_declared(ImageData& image) {
  std::map<std::size_t, CompiledKernel> by_index;
  auto kernel = image.kernels.begin();
  for (const BinaryData& binary : image.binaries)
    for (const std::size_t index : binary.kernels) by_index.emplace(index, std::move(*kernel++));
  std::ranges::transform(by_index, image.kernels.begin(), [](auto& entry) { return std::move(entry.second); });
}

/// What the application's callbacks refer to need not outlive the compile.
CompileOptions without_callbacks(CompileOptions options) {
  if (options.on_notice) options.on_notice = print_to_standard_error;
  options.on_progress = nullptr;
  return options;
}

/// A compiler or a worker that meets one of the process's limits does not say which.
void name_limits(Diagnostic& error) {
  const std::string said = error.message + error.log;
  if (has(said, "Resource temporarily unavailable")) error.notes.push_back({.message = errno_text(EAGAIN)});
  if (has_any(said, {"Too many open files", "out of file descriptors"}))
    error.notes.push_back({.message = errno_text(EMFILE)});
}

std::exception_ptr as_exception(std::vector<Diagnostic> errors, const Target& target) {
  name_limits(errors.front());
  // A fault of the settings is the user's input, though it took a compiler to find it.
  const bool is_input = std::ranges::all_of(errors, [](const Diagnostic& error) { return !error.key.empty(); });
  std::vector<std::string> kernels;
  for (const Diagnostic& error : errors)
    for (const std::string& kernel : error.kernels)
      if (std::ranges::count(kernels, kernel) == 0) kernels.push_back(kernel);
  errors.back().notes.push_back({.message = "not compiled for " + target.name() + ": " + abridge(kernels)});
  if (is_input && std::ranges::none_of(errors, [](const Diagnostic& error) { return error.key.ends_with(".entry"); }))
    return std::make_exception_ptr(InputError(std::move(errors)));
  return std::make_exception_ptr(CompileError(std::move(errors)));
}

} // namespace

std::vector<std::string> signatures_in(const rtc::Binary& binary) {
  std::vector<std::string> signatures;
  signatures.reserve(binary.symbols.kernels.size());
  for (const rtc::KernelSymbol& kernel : binary.symbols.kernels)
    signatures.push_back(rtc::signature_text(kernel.probe_symbol));
  return signatures;
}

const Image& BuildResult::whole() const {
  if (fault) std::rethrow_exception(fault);
  return image;
}

BuildResult Build::run(rtc::Request request, const rtc::BinaryHandler& on_binary) try {
  const FloatingPointScope exact;
  BuildResult result = run_stages(std::move(request), on_binary);
  scheduler_.deliver();
  return result;
} catch (...) {
  scheduler_.deliver();
  throw;
}

BuildResult Build::run_stages(rtc::Request request, const rtc::BinaryHandler& on_binary) {
  const rtc::TraceRange range("compile", request.settings.program().name());
  for (const Diagnostic& notice : request.settings.notices()) scheduler_.notify(notice);
  if (params::sources_of(request.settings.program()).application)
    return build_application(request, scheduler_, stages_);
  request.debug_info = scheduler_.options().debug_info;
  rtc::Cache& cache = scheduler_.cache();
  const bool has_bundles =
      !scheduler_.bundles().empty() || !params::sources_of(request.settings.program()).bundle.empty();
  const std::optional<Digest> manifest =
      has_bundles ? std::nullopt : rtc::manifest_key(request, scheduler_.options().assembly);
  if (auto recalled = manifest ? rtc::recall_build(cache, *manifest, request.settings, on_binary) : std::nullopt)
    return repeat(std::move(*recalled));
  plan_.emplace(std::move(request), scheduler_.options().assembly,
                rtc::PlanMemory{[&](const Digest& key) { return cache.noted(key); },
                                [&](const Digest& key, const std::string& text) { cache.note(key, text); }});
  take_from_bundles();
  compile_units();
  link();
  apply_late_bounds();
  return make_image(manifest);
}

BuildResult Build::repeat(rtc::RecalledBuild recalled) {
  stages_.expect(recalled.image->kernels.size());
  stages_.advance(recalled.image->kernels.size(), true);
  for (const Diagnostic& diagnostic : recalled.notices) scheduler_.notify(diagnostic);
  recalled.image->options = without_callbacks(scheduler_.options());
  return {Access::make<Image>(std::move(recalled.image))};
}

void Build::take_from_bundles() {
  if (scheduler_.options().assembly) return; // Bundles hold none.
  const Program& program = plan_->settings().program();
  bundles_ = scheduler_.bundles();
  if (const std::string_view own = params::sources_of(program).bundle; !own.empty())
    bundles_.emplace_back(own, "the bundle built into " + program.name());
  binaries_ = rtc::take_from_bundles(*plan_, bundles_);
  for (const rtc::BuiltBinary& built : binaries_) {
    stages_.expect(built.key.kernels.size());
    report(built.ptx ? built.ptx->second.provenance : built.binary.provenance, *built.units.front(), built.key.kernels);
  }
  bundled_kernels_ = stages_.progress().total;
}

rtc::BuiltBinary& Build::keep(Step& step, std::vector<const rtc::Unit*> units, rtc::CacheKey key) {
  rtc::BuiltBinary& built = binaries_.emplace_back(
      rtc::BuiltBinary{.units = std::move(units), .key = std::move(key), .cached = step.cached, .runs = step.runs});
  if (auto* binary = std::get_if<rtc::Binary>(&step.product.value()))
    built.binary = std::move(*binary);
  else
    built.ptx.emplace(built.key, std::get<rtc::Ir>(std::move(*step.product)));
  (built.ptx ? built.ptx_entry : built.entry) = step.entry;
  return built;
}

std::vector<std::string> Build::header_dirs(const rtc::Unit& unit) const {
  const auto compiler = tools_.find({unit.first().compiler, false});
  return compiler == tools_.end() ? std::vector<std::string>() : compiler->second.toolchain.header_dirs;
}

bool Build::report(const Step& step, const rtc::Unit& unit, const std::vector<std::string>& kernels) {
  if (step.product) {
    report(rtc::provenance_of(*step.product), unit, kernels);
    return true;
  }
  explain_runs(step.runs, kernels);
  std::vector<Diagnostic> found = step.refusals;
  if (step.failure && step.failure->kind == rtc::Failure::Kind::rejected)
    found = rtc::explain_failure(plan_->tree(), unit, step.failure->log, header_dirs(unit));
  else if (step.failure)
    found = {{.where = {plan_->tree().shown(unit.source().path)},
              .message = (step.tool->links ? "while linking " : "while compiling ") + abridge(step.key.kernels) + ", " +
                         step.failure->log}};
  for (Diagnostic& diagnostic : found) {
    if (step.failure) diagnostic.kernels = kernels;
    rtc::merge_diagnostics(diagnostic.level == Level::error ? errors_ : warnings_, {diagnostic});
    if (diagnostic.level != Level::error) rtc::merge_diagnostics(news_, {diagnostic});
  }
  return false;
}

void Build::report(const rtc::Provenance& made, const rtc::Unit& unit, const std::vector<std::string>& kernels) {
  for (Diagnostic& warning : rtc::explain_warnings(plan_->tree(), unit, made.log)) {
    warning.kernels = kernels;
    rtc::merge_diagnostics(warnings_, {warning});
    rtc::merge_diagnostics(news_, {warning});
  }
  for (const source::File* file : *unit.closure)
    if (compiled_files_.insert(file).second) rtc::merge_diagnostics(news_, rtc::clock_readings(plan_->tree(), *file));
  for (const std::string& notice : made.notices)
    rtc::merge_diagnostics(news_, {{.level = Level::notice, .message = notice, .kernels = kernels}});
}

void Build::explain_runs(const std::vector<rtc::CompilerRun>& runs, const std::vector<std::string>& kernels) {
  if (!scheduler_.options().cache.explain_misses || runs.empty()) return;
  std::vector<std::string> steps;
  steps.reserve(runs.size());
  for (const rtc::CompilerRun& run : runs)
    steps.push_back(run.step + (run.reason.empty() ? "" : " (" + run.reason + ")"));
  explanations_.push_back({.level = Level::notice,
                           .message = "steps for " + abridge(kernels) + ": " + join(steps, ", "),
                           .kernels = kernels});
}

BuildResult Build::make_image(const std::optional<Digest>& manifest) {
  auto image = std::make_shared<ImageData>(ImageData{.settings = plan_->settings(),
                                                     .warnings = std::move(warnings_),
                                                     .options = without_callbacks(scheduler_.options())});
  image->binaries.reserve(binaries_.size());
  // Wherever they came from.
  std::ranges::sort(binaries_, {},
                    [](const rtc::BuiltBinary& binary) { return binary.units.front()->kernels.front(); });
  rtc::merge_diagnostics(errors_, rtc::refuse_copies(plan_->tree(), binaries_));
  for (rtc::BuiltBinary& binary : binaries_) {
    explain_runs(binary.runs, binary.key.kernels);
    add_binary(*image, std::move(binary));
  }
  sort_as_declared(*image);
  rtc::merge_diagnostics(errors_, rtc::disagreements_in(*image));

  BuildResult result{Access::make<Image>(image)};
  if (!bundles_.empty()) rtc::merge_diagnostics(news_, rtc::bounds_not_bundled(result.image));
  rtc::merge_diagnostics(news_, rtc::stale_tuning(result.image, plan_->tree()));
  if (manifest && errors_.empty())
    rtc::store_manifest(scheduler_.cache(), *manifest, {*plan_, tools_, stages_.entries(), *image, news_});
  for (const auto* diagnostics : {&news_, &explanations_})
    for (const Diagnostic& diagnostic : *diagnostics) scheduler_.notify(diagnostic);
  if (!errors_.empty()) result.fault = as_exception(std::move(errors_), plan_->settings().target());
  return result;
}

} // namespace kiln::detail
