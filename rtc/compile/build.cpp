#include "rtc/compile/build.hpp"

#include "rtc/backend/programs.hpp"
#include "rtc/compile/explain.hpp"
#include "rtc/compile/fetching.hpp"
#include "rtc/compile/from_bundles.hpp"
#include "rtc/compile/ingredients.hpp"
#include "rtc/compile/job_text.hpp"
#include "rtc/compile/source_checks.hpp"
#include "rtc/compile/staleness.hpp"
#include "rtc/signature/probe.hpp"
#include "src/support/access.hpp"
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

void add_part(ImageData& image, rtc::Product product) {
  if (product.signatures.empty()) product.signatures = signatures_in(product.output);
  const rtc::Unit& first = *product.units.front();
  ImageData::Part part{.name = first.kernel(first.kernels.front()).name + product.output.extension,
                       .source = first.source_path,
                       .digest = product.recipe.digest.hex()};
  for (const rtc::Unit* unit : product.units) {
    // A bundle's target may leave features open.
    const std::string digest =
        unit->relocatable ? rtc::cache::with_target(unit->recipe, rtc::cache::target_of(product.recipe)).digest.hex()
                          : part.digest;
    for (const std::size_t index : unit->kernels) {
      const std::size_t at = part.kernels.size();
      image.kernels.push_back({unit->kernel(index).name, std::move(product.signatures.at(at)),
                               product.output.kernels[at].resources, product.cached, image.parts.size()});
      part.kernels.push_back(index);
      part.probe_digests.push_back(digest);
    }
  }
  part.recipe = std::move(product.recipe);
  part.output = std::move(product.output);
  image.parts.push_back(std::move(part));
}

void sort_as_declared(ImageData& image) {
  std::map<std::size_t, CompiledKernel> by_index;
  auto kernel = image.kernels.begin();
  for (const ImageData::Part& part : image.parts)
    for (const std::size_t index : part.kernels) by_index.emplace(index, std::move(*kernel++));
  std::ranges::transform(by_index, image.kernels.begin(), [](auto& entry) { return std::move(entry.second); });
}

std::exception_ptr as_exception(std::vector<Diagnostic> errors, const Target& target) {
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

BuildResult Build::run(rtc::Request request) {
  for (const Diagnostic& notice : request.settings.notices()) scheduler_.notify(notice);
  plan_.emplace(std::move(request), scheduler_.options().assembly);
  if (!scheduler_.options().assembly) { // Bundles hold none.
    const Program& program = plan_->settings().program();
    bundles_ = scheduler_.bundles();
    if (const std::string_view own = params::sources_of(program).bundle; !own.empty())
      bundles_.emplace_back(own, "the bundle built into " + program.name());
    products_ = rtc::take_from_bundles(*plan_, bundles_);
  }
  std::size_t found = 0;
  for (const rtc::Product& product : products_) {
    found += product.recipe.kernels.size();
    report(product.output, true, *product.units.front(), product.recipe.kernels);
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

  for (Compile& step : compiles_)
    if (report(step, *step.unit, step.users) && !step.unit->relocatable)
      products_.push_back({{step.unit},
                           step.unit == step.planned ? std::move(step.key) : rtc::Recipe(step.unit->recipe),
                           std::move(*step.output),
                           step.cached,
                           std::move(step.signatures)});
  link();
  return assemble();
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
  for (const rtc::Product& product : products_)
    for (const rtc::Unit* unit : product.units) served.insert(unit->kernels.begin(), unit->kernels.end());
  for (const rtc::Unit& unit : plan_->units()) {
    if (served.contains(unit.kernels.front())) continue;
    stages_.expect(unit.kernels.size());
    add_compile(unit, unit);
    for (const rtc::Unit* linked : unit.links) add_compile(*linked, unit);
  }
}

void Build::add_compile(const rtc::Unit& unit, const rtc::Unit& user) {
  Compile*& step = compile_of_[&unit];
  if (step == nullptr) {
    step = &compiles_.emplace_back();
    step->key = unit.recipe;
    step->kernels = unit.relocatable ? 0 : unit.kernels.size();
    step->planned = step->unit = &unit;
    step->make = [this, own = step](const Step::Run& run) { return make(*own, run); };
    step->accept = [this, own = step](const rtc::Output& output) {
      // The key has only the files that kiln finds by itself.
      const rtc::Unit& extended = *plan_->extend(*own->planned, rtc::fetched_for(*own->planned, output));
      if (extended.recipe.digest.hex() != output.digest) return false;
      own->unit = &extended;
      own->signatures = signatures_in(output);
      return true;
    };
  }
  step->users.insert(step->users.end(), user.recipe.kernels.begin(), user.recipe.kernels.end());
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

void Build::compile(std::vector<Step*> steps) {
  // The first source to include a file compiles all of it, so that a fault in an unused function still shows.
  std::map<const source::File*, const rtc::Unit*> first_reader;
  if (!steps.empty())
    for (const rtc::Unit& unit : plan_->units())
      for (const source::File* file : *unit.closure) first_reader.emplace(file, &unit);
  for (Step* each : steps) {
    Compile& step = *static_cast<Compile*>(each);
    const rtc::Reach& reach = step.reach.emplace(*step.unit);
    step.trim = !reach.unused.empty() && std::ranges::none_of(reach.trimmed_files, [&](const source::File* file) {
      return first_reader[file] == step.unit;
    });
  }
  // Longest first, so that no worker starts a long job when the others are nearly done.
  std::ranges::sort(steps, std::greater{}, [](const Step* each) {
    const Compile& step = *static_cast<const Compile*>(each);
    return std::tuple(step.unit->is_full(), !step.trim && !step.reach->unused.empty(), step.reach->bytes);
  });
  stages_.make(steps);
}

rtc::Reply Build::make(Compile& step, const Step::Run& run) {
  source::Fetched fetched{.source = step.planned->source().path};
  for (;;) {
    rtc::Job job = rtc::job_for(*step.unit, *step.reach, step.trim);
    if (includes_only_) job.source += "#include <kiln_stops_here>\n";
    rtc::Reply reply = run(std::move(job));
    rtc::Output& output = reply.output;
    if (reply.kind != rtc::Reply::Kind::done) return reply;

    rtc::add_fetched(*step.unit, output, fetched);
    const rtc::Unit& extended = *plan_->extend(*step.unit, fetched);
    if (&extended != step.unit || (step.trim && !output.ok)) {
      step.reach.emplace(*(step.unit = &extended));
      step.trim = false;
      continue;
    }
    step.reach.reset();
    output.asked.clear();
    if (!fetched.empty()) output.fetched = {std::move(fetched)};
    output.digest = step.unit->recipe.digest.hex();
    if (step.tool->toolchain.backend == Backend::cuda) rtc::drop_constants({step.unit}, output.variables);
    return reply;
  }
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
  for (const std::string& notice : output.notices)
    rtc::merge_diagnostics(news_, {{.level = Level::notice, .message = notice, .kernels = kernels}});
}

BuildResult Build::assemble() {
  auto image = std::make_shared<ImageData>(ImageData{.settings = plan_->settings(), .warnings = std::move(warnings_)});
  image->parts.reserve(products_.size());
  // Wherever they came from.
  std::ranges::sort(products_, {}, [](const rtc::Product& product) { return product.units.front()->kernels.front(); });
  rtc::merge_diagnostics(errors_, rtc::doubled_inline_variables(plan_->tree(), products_));
  for (rtc::Product& product : products_) {
    std::optional<Diagnostic> fault;
    for (const rtc::Unit* unit : product.units)
      if (!fault) fault = rtc::split_state(plan_->tree(), *unit, product.output);
    if (fault)
      rtc::merge_diagnostics(errors_, {std::move(*fault)});
    else
      add_part(*image, std::move(product));
  }
  sort_as_declared(*image);

  BuildResult result{Access::make<Image>(std::move(image))};
  rtc::merge_diagnostics(news_, rtc::stale_tuning(result.image));
  for (const Diagnostic& diagnostic : news_) scheduler_.notify(diagnostic);
  if (!errors_.empty()) result.fault = as_exception(std::move(errors_), plan_->settings().target());
  return result;
}

} // namespace kiln::detail
