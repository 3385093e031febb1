#include "rtc/pipeline/build.hpp"

#include "rtc/backend/programs.hpp"
#include "rtc/backend/trace.hpp"
#include "rtc/bundle/from_bundles.hpp"
#include "rtc/compile/attempts.hpp"
#include "rtc/diagnostics/explain.hpp"
#include "rtc/image/launch_needs.hpp"
#include "rtc/image/shared_types.hpp"
#include "rtc/image/staleness.hpp"
#include "rtc/plan/doubling.hpp"
#include "rtc/plan/ingredients.hpp"
#include "rtc/plan/source_checks.hpp"
#include "rtc/signature/probe.hpp"
#include "src/support/access.hpp"
#include "src/support/floating_point.hpp"
#include "src/support/text.hpp"

#include <algorithm>

namespace kiln::detail {
namespace {

std::vector<std::string> signatures_in(const rtc::Output& output) {
  std::vector<std::string> signatures;
  signatures.reserve(output.kernels.size());
  for (const rtc::OutputKernel& kernel : output.kernels) signatures.push_back(rtc::signature_text(kernel.probe_symbol));
  return signatures;
}

void add_binary(ImageData& image, rtc::BuiltBinary built) {
  if (built.signatures.empty()) built.signatures = signatures_in(built.output);
  const rtc::Unit& first = *built.units.front();
  BinaryData binary{.name = first.kernel(first.kernels.front()).identifier() + built.output.extension,
                    .source = first.source_path,
                    .digest = built.recipe.digest.hex()};
  for (const rtc::Unit* unit : built.units) {
    // A bundle's target may leave features open.
    const std::string digest = unit->relocatable
                                   ? rtc::with_target(unit->recipe, rtc::target_of(built.recipe)).digest.hex()
                               : built.ptx ? built.ptx->first.digest.hex()
                                           : binary.digest;
    for (const std::size_t index : unit->kernels) {
      const std::size_t at = binary.kernels.size();
      image.kernels.push_back({unit->kernel(index).name, std::move(built.signatures.at(at)),
                               built.output.kernels[at].resources, built.cached, image.binaries.size()});
      binary.kernels.push_back(index);
      binary.probe_digests.push_back(digest);
    }
  }
  binary.recipe = std::move(built.recipe);
  binary.output = std::move(built.output);
  binary.ptx = std::move(built.ptx);
  image.binaries.push_back(std::move(binary));
}

void sort_as_declared(ImageData& image) {
  std::map<std::size_t, CompiledKernel> by_index;
  auto kernel = image.kernels.begin();
  for (const BinaryData& binary : image.binaries)
    for (const std::size_t index : binary.kernels) by_index.emplace(index, std::move(*kernel++));
  std::ranges::transform(by_index, image.kernels.begin(), [](auto& entry) { return std::move(entry.second); });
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

const Image& BuildResult::whole() const {
  if (fault) std::rethrow_exception(fault);
  return image;
}

BuildResult Build::run(rtc::Request request) try {
  const FloatingPointScope exact;
  BuildResult result = run_stages(std::move(request));
  scheduler_.deliver();
  return result;
} catch (...) {
  scheduler_.deliver();
  throw;
}

BuildResult Build::run_stages(rtc::Request request) {
  const rtc::TraceRange range("compile", request.settings.program().name());
  for (const Diagnostic& notice : request.settings.notices()) scheduler_.notify(notice);
  request.debug_info = scheduler_.options().debug_info;
  plan_.emplace(std::move(request), scheduler_.options().assembly, &scheduler_.cache());
  if (!scheduler_.options().assembly) { // Bundles hold none.
    const Program& program = plan_->settings().program();
    bundles_ = scheduler_.bundles();
    if (const std::string_view own = params::sources_of(program).bundle; !own.empty())
      bundles_.emplace_back(own, "the bundle built into " + program.name());
    binaries_ = rtc::take_from_bundles(*plan_, bundles_);
  }
  std::size_t found = 0;
  for (const rtc::BuiltBinary& binary : binaries_) {
    found += binary.recipe.kernels.size();
    report(binary.output, true, *binary.units.front(), binary.recipe.kernels);
  }
  stages_.expect(found);

  add_compiles();
  find_compilers();
  std::vector<Step*> steps;
  steps.reserve(compiles_.size());
  for (Compile& step : compiles_) steps.push_back(&step);
  steps = stages_.look_up(steps);
  for (const Compile& step : compiles_) found += step.cached ? step.kernels : 0;
  stages_.advance(found, true);
  compile(std::move(steps));
  join_shards();

  for (Compile& step : compiles_)
    if (step.fault && !step.is_dropped)
      rtc::merge_diagnostics(errors_, {*step.fault});
    else if (!step.is_dropped && report(step, *step.unit, step.users) && !step.unit->relocatable)
      binaries_.push_back({{step.unit},
                           step.unit == step.planned ? std::move(step.key) : rtc::Recipe(step.unit->recipe),
                           std::move(*step.output),
                           step.cached,
                           std::move(step.signatures)});
  link();
  apply_late_bounds();
  return make_image();
}

std::vector<std::string> Build::find_includes(rtc::Request request) {
  includes_only_ = true;
  plan_.emplace(std::move(request), false);
  add_compiles();
  std::vector<Step*> steps;
  for (Compile& step : compiles_) {
    const rtc::Unit& unit = *step.unit;
    const bool may_be_asked = unit.has_folders && !unit.builtins->outside.empty() &&
                              (plan_->settings().target().backend() != Backend::cpu ||
                               !params::sources_of(plan_->settings().program()).system_include_dirs.empty());
    if (may_be_asked || unit.closure->has_computed_includes) steps.push_back(&step);
  }
  if (!steps.empty()) find_compilers();
  compile(std::move(steps));
  std::vector<std::string> paths;
  for (const auto& [path, file] : plan_->tree().lookups()) paths.push_back(path);
  return paths;
}

void Build::add_compiles() {
  std::set<std::size_t> served;
  for (const rtc::BuiltBinary& binary : binaries_)
    for (const rtc::Unit* unit : binary.units) served.insert(unit->kernels.begin(), unit->kernels.end());
  for (const rtc::Unit& unit : plan_->units()) {
    if (served.contains(unit.kernels.front())) continue;
    stages_.expect(unit.kernels.size());
    add_compile(unit, unit);
    for (const rtc::Unit* linked : unit.links) add_compile(*linked, unit);
  }
}

Build::Compile& Build::add_compile(const rtc::Unit& unit, const rtc::Unit& user) {
  Compile*& step = compile_of_[&unit];
  if (step == nullptr) {
    step = &compiles_.emplace_back();
    step->key = unit.recipe;
    step->kernels = unit.relocatable ? 0 : unit.kernels.size();
    step->planned = step->unit = &unit;
    step->make = [this, own = step](const rtc::RunJob& run) {
      Compiled compiled = compile_unit(*plan_, *own->planned, run, leads_of(*own), includes_only_);
      own->unit = compiled.unit;
      own->fault = std::move(compiled.fault);
      return std::move(compiled.reply);
    };
    step->accept = [this, own = step](const rtc::Output& output) {
      // The key has only the files that kiln finds by itself.
      if (!output.library.empty() && output.library != rtc::library_folders(own->tool->toolchain)) return false;
      const rtc::Unit& extended = *plan_->extend(*own->planned, rtc::fetched_for(*own->planned, output));
      if (extended.recipe.digest.hex() != output.digest) return false;
      own->unit = &extended;
      own->signatures = signatures_in(output);
      return true;
    };
  }
  step->users.insert(step->users.end(), user.recipe.kernels.begin(), user.recipe.kernels.end());
  return *step;
}

rtc::Toolchain Build::find_toolchain(params::CompilerKind kind) const {
  try {
    return rtc::find_toolchain(plan_->settings().target().backend(), kind);
  } catch (const UnavailableError& error) {
    if (bundles_.empty()) throw;
    Diagnostic diagnostic;
    const rtc::Unit* first = nullptr;
    for (const Compile& step : compiles_) {
      if (step.unit->kernels.empty() || step.unit->first().compiler != kind) continue;
      if (first == nullptr) first = step.unit;
      diagnostic.kernels.insert(diagnostic.kernels.end(), step.users.begin(), step.users.end());
    }
    diagnostic.message =
        "no bundle holds " + abridge(diagnostic.kernels) + " with these settings, and there is no compiler";
    for (const rtc::Bundle& bundle : bundles_)
      diagnostic.notes.push_back(
          bundle.why_not(first->relocatable ? rtc::link_recipe(rtc::Link({first}).objects) : first->recipe));
    diagnostic.notes.push_back({.message = error.diagnostic().message});
    throw UnavailableError(diagnostic);
  }
}

void Build::find_compilers() {
  std::map<const source::BuiltinClosure*, bool> reads;
  std::set<const Tool*> with_headers;
  for (Compile& step : compiles_) {
    const rtc::Unit& unit = *step.unit;
    const auto [found, is_new] = tools_.try_emplace({unit.first().compiler, false});
    rtc::Toolchain& toolchain = found->second.toolchain;
    if (is_new) toolchain = find_toolchain(unit.first().compiler);
    // A compiler that cannot say which of a library's headers it read has them all in its key.
    if (is_new && !unit.is_full() && toolchain.backend != Backend::cpu)
      std::ranges::copy(params::sources_of(plan_->settings().program()).system_folders(),
                        std::back_inserter(toolchain.header_dirs));
    step.tool = &found->second;
    if (const std::string host = rtc::host_compiler_in(unit.first().options); !host.empty())
      step.key.generated = step.key.generated.then(host); // PATH decides which one a bare name means.

    const auto [known, is_first] = reads.try_emplace(unit.builtins);
    if (is_first) known->second = rtc::reads_toolkit(*unit.builtins, toolchain);
    step.key.reads_toolkit = known->second || unit.closure->has_computed_includes;
    if (step.key.reads_toolkit) with_headers.insert(step.tool);
  }
  for (auto& [which, tool] : tools_)
    tool.identity = scheduler_.cache().identify(tool.toolchain, with_headers.contains(&tool));
}

void Build::choose_leads(const std::vector<Step*>& steps) {
  leads_.clear();
  if (includes_only_ || scheduler_.options().in_process) return;
  std::map<const Tool*, std::vector<const rtc::Unit*>> units;
  for (const Step* step : steps)
    if (const rtc::Unit* unit = static_cast<const Compile*>(step)->unit; rtc::Leads::suits(*unit))
      units[step->tool].push_back(unit);
  for (const auto& [tool, own] : units)
    leads_.try_emplace(tool, own, tool->toolchain, scheduler_.seeds(), scheduler_.is_kept());
}

rtc::Leads* Build::leads_of(const Step& step) {
  const auto found = leads_.find(step.tool);
  return found == leads_.end() ? nullptr : &found->second;
}

void Build::compile(std::vector<Step*> steps) {
  choose_leads(steps);
  // A worker keeps to one lead, and none starts a long job when the others are nearly done.
  struct Rank {
    bool starts_a_lead = false;
    bool is_full = false;
    bool has_no_lead = false; // These can run while the leads are parsed.
    Digest lead{};
    std::size_t bytes = 0;
    auto operator<=>(const Rank&) const = default;
  };
  std::map<const Step*, Rank> ranks;
  std::set<Digest> started;
  for (const Step* step : steps) {
    const rtc::Unit& unit = *static_cast<const Compile*>(step)->unit;
    const rtc::Leads* leads = leads_of(*step);
    const std::optional<Digest> lead = leads != nullptr ? leads->lead_of(unit) : std::nullopt;
    Rank& rank = ranks[step] = {lead && started.insert(*lead).second, unit.is_full(), !lead, lead.value_or(Digest{})};
    for (const source::File* file : *unit.closure) rank.bytes += file->text.size();
  }
  std::ranges::sort(steps, std::greater{}, [&](const Step* step) { return ranks[step]; });
  stages_.make(steps);
}

/// Where a shard's kernels turn out to write a variable or to pass on a function's address, all shards become one.
void Build::join_shards() {
  std::vector<Step*> steps;
  for (const auto& entry : std::map(compile_of_)) {
    const Compile& shard = *entry.second;
    if (shard.planned->whole.empty() || shard.is_dropped || !shard.output || rtc::stands_alone(*shard.output)) continue;
    const rtc::Unit& whole = plan_->join(*shard.planned);
    const auto is_shard = [&](const rtc::Unit* unit) {
      return !unit->kernels.empty() && std::ranges::binary_search(whole.kernels, unit->kernels.front());
    };
    for (Compile& other : compiles_) other.is_dropped = other.is_dropped || is_shard(other.planned);
    std::erase_if(binaries_, [&](const rtc::BuiltBinary& binary) { return is_shard(binary.units.front()); });
    Compile& step = add_compile(whole, whole);
    step.kernels = 0; // Its shards have counted them.
    step.tool = shard.tool;
    step.key.reads_toolkit = shard.key.reads_toolkit;
    steps.push_back(&step);
  }
  compile(stages_.look_up(steps));
}

bool Build::report(const Step& step, const rtc::Unit& unit, const std::vector<std::string>& kernels) {
  if (step.output)
    report(*step.output, step.cached, unit, kernels);
  else
    errors_.push_back({.where = {plan_->tree().shown(unit.source().path)},
                       .message = (step.tool->links ? "while linking " : "while compiling ") +
                                  abridge(step.key.kernels) + ", " + step.failure,
                       .kernels = kernels});
  return step.output && step.output->ok;
}

void Build::report(const rtc::Output& output, bool cached, const rtc::Unit& unit,
                   const std::vector<std::string>& kernels) {
  const auto compiler = tools_.find({unit.first().compiler, false});
  const std::vector<std::string> none;
  for (Diagnostic& diagnostic : rtc::explain_output(
           plan_->tree(), unit, output, compiler == tools_.end() ? none : compiler->second.toolchain.header_dirs)) {
    diagnostic.kernels = kernels;
    rtc::merge_diagnostics(diagnostic.level == Level::error ? errors_ : warnings_, {diagnostic});
    if (diagnostic.level != Level::error && !cached) rtc::merge_diagnostics(news_, {diagnostic});
  }
  for (const source::File* file : *unit.closure)
    if (!cached && compiled_files_.insert(file).second)
      rtc::merge_diagnostics(news_, rtc::clock_readings(plan_->tree(), *file));
  for (const std::string& notice : output.notices)
    rtc::merge_diagnostics(news_, {{.level = Level::notice, .message = notice, .kernels = kernels}});
}

BuildResult Build::make_image() {
  auto image = std::make_shared<ImageData>(
      ImageData{.settings = plan_->settings(), .warnings = std::move(warnings_), .options = scheduler_.options()});
  image->options.on_notice = nullptr; // What they refer to need not outlive the compile.
  image->options.on_progress = nullptr;
  image->binaries.reserve(binaries_.size());
  // Wherever they came from.
  std::ranges::sort(binaries_, {},
                    [](const rtc::BuiltBinary& binary) { return binary.units.front()->kernels.front(); });
  rtc::merge_diagnostics(errors_, rtc::doubled_inline_variables(plan_->tree(), binaries_));
  rtc::merge_diagnostics(errors_, rtc::refuse_doubling(plan_->tree(), binaries_));
  for (rtc::BuiltBinary& binary : binaries_) {
    const bool is_new = !binary.cached;
    add_binary(*image, std::move(binary));
    if (is_new) rtc::merge_diagnostics(news_, rtc::grid_syncs_without_key(image->settings, image->binaries.back()));
  }
  sort_as_declared(*image);
  rtc::merge_diagnostics(errors_, rtc::disagreements_in(*image));

  BuildResult result{Access::make<Image>(std::move(image))};
  rtc::merge_diagnostics(news_, rtc::stale_tuning(result.image));
  for (const Diagnostic& diagnostic : news_) scheduler_.notify(diagnostic);
  if (!errors_.empty()) result.fault = as_exception(std::move(errors_), plan_->settings().target());
  return result;
}

} // namespace kiln::detail
