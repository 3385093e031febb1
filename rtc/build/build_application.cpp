// A build of the modules that an application's own compiler has left as IR.

#include "rtc/build/build.hpp"

#include "rtc/build/changed_sources.hpp"
#include "rtc/diagnostics/explain.hpp"
#include "rtc/toolchain/driver.hpp"
#include "src/support/access.hpp"
#include "src/support/build_info.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

namespace kiln::detail {
namespace {

/// 13 for "NVRTC 13.0" and for "CUDA 13.0".
int major_version(std::string_view name) { return leading_number(name.substr(name.rfind(' ') + 1)); }

bool is_changed(const params::Kernel& kernel, std::string_view bound) {
  return std::ranges::count(kernel.changed, bound) != 0;
}

rtc::Bounds site_bounds(const params::Kernel& kernel, const params::BuiltKernel& own, const Target& target) {
  const auto or_none = [](int bound) { return bound == 0 ? rtc::SiteBounds::none : bound; };
  const bool sets_blocks = is_changed(kernel, "min_blocks");
  rtc::Bounds bounds;
  // ptxas heeds the second bound only beside the first.
  if (sets_blocks && kernel.min_blocks != 0)
    bounds.threads = own.threads != 0      ? own.threads
                     : kernel.has_settings ? kernel.block_size()
                                           : limits_of(target).threads_per_block;
  if (is_changed(kernel, "threads")) bounds.threads = kernel.block_size();
  if (is_changed(kernel, "max_registers")) bounds.max_registers = or_none(kernel.max_registers);
  if (target.backend() == Backend::hip) {
    if (sets_blocks || is_changed(kernel, "waves_per_simd")) bounds.waves_per_simd = or_none(kernel.waves_per_simd);
    return bounds;
  }
  if (sets_blocks) bounds.min_blocks = or_none(kernel.min_blocks);
  // Only a directive takes the place of -maxrregcount.
  if (bounds.max_registers == rtc::SiteBounds::none) bounds.max_registers = limits_of(target).registers_per_thread;
  return bounds;
}

/// Which module gives a kernel's arguments their types is not in a key otherwise.
std::string layout_of(const params::Variant& variant) {
  std::string types;
  for (const params::Scalar& scalar : variant.arguments)
    types += fmt::format("{}{}", scalar.is_float ? 'f' : 'i', scalar.bytes);
  return '(' + types + ')';
}

class ApplicationBuild {
public:
  ApplicationBuild(const rtc::Request& request, Scheduler& scheduler, Stages& stages)
      : request_(request), target_(request.settings.target()), resolved_(params::resolve(request.settings)),
        application_(*rtc::Application::of(request.settings.program())), scheduler_(scheduler), stages_(stages) {}

  BuildResult run() {
    recompiled_ = compile_changed_sources(request_.settings, scheduler_, stages_);
    plan();
    if (is_a_candidate()) keep_only_the_candidate();
    std::vector<Step*> steps;
    std::size_t kernels = 0;
    for (auto& [index, module] : modules_) {
      prepare(module);
      kernels += module.kernels;
      if (!module.product) steps.push_back(&module);
    }
    stages_.expect(kernels);
    steps = stages_.look_up(steps);
    for (const Step* step : steps) kernels -= step->kernels;
    stages_.advance(kernels, true);
    stages_.make(steps);
    return make_image();
  }

private:
  struct Module : Step {
    const rtc::BuiltModule* built = nullptr;
    std::map<std::string, std::size_t> own{}; ///< Its kernels in the program, by symbol.
    std::vector<rtc::SiteBounds> bounds{};
    const Recompiled::Module* recompiled = nullptr;
  };

  /// Null if none of its code runs on the target.
  Module* add_module(std::size_t index) {
    const auto changed = recompiled_.modules.find(index);
    const Recompiled::Module* recompiled = changed == recompiled_.modules.end() ? nullptr : &changed->second;
    const rtc::BuiltModule* built = recompiled != nullptr ? &recompiled->built : application_.module(index, target_);
    if (built == nullptr) return nullptr;
    Module& module = modules_[index];
    module.built = built;
    module.recompiled = recompiled;
    return &module;
  }

  /// The settings were checked against the code as built, but the values in force may give a kernel another bound.
  void check_threads(const params::Kernel& kernel, const Module& module, const params::BuiltKernel& own) const {
    for (const params::Variant& variant : kernel.variants)
      if (const std::string reason = own.why_not_threads(variant.block_size()); !reason.empty())
        throw InputError(Diagnostic{
            .where = kernel.variants_set,
            .message = fmt::format("{}.variants has a block of {}, but {}", kernel.key, variant.block_size(), reason),
            .key = kernel.key + ".variants"});
    const std::string reason = is_changed(kernel, "threads") ? own.why_not_threads(kernel.block_size()) : "";
    if (reason.empty()) return;
    const std::string key = kernel.key + ".threads";
    throw InputError(Diagnostic{.where = request_.settings.parameter(key).origin.where,
                                .message = fmt::format("{} = {}, but {}", key, kernel.block_size(), reason),
                                .key = key,
                                .kernels = {kernel.name},
                                .notes = params::value_notes(request_.settings, module.recompiled != nullptr
                                                                                    ? module.recompiled->keys
                                                                                    : std::vector<std::string>())});
  }

  /// With unused ones for those that only another of the node's GPUs has.
  [[nodiscard]] std::vector<params::Variant> variants_of(const params::Kernel& kernel,
                                                         const params::BuiltKernel& own) const {
    std::vector<params::Variant> variants = kernel.variants;
    if (const auto most = request_.variant_counts.find(kernel.name); most != request_.variant_counts.end())
      variants.resize(most->second, {.threads = {own.fixes_threads ? static_cast<unsigned>(own.threads) : 1U, 1, 1}});
    return variants;
  }

  [[nodiscard]] bool is_a_candidate() const { return request_.candidate != rtc::CandidateKind::none; }

  void keep_only_the_candidate() {
    std::erase_if(modules_, [&](const auto& entry) { return !request_.modules.contains(entry.first); });
    Module& module = modules_.at(*request_.modules.begin());
    std::erase_if(module.own,
                  [&](const auto& entry) { return resolved_.kernels[entry.second].name != request_.kernels.at(0); });
    std::erase_if(module.bounds, [&](const rtc::SiteBounds& site) { return !module.own.contains(site.symbol); });
    module.is_by_its_tool = false; // So it is not stored.
  }

  void plan() {
    const std::set<std::string_view> named(request_.kernels.begin(), request_.kernels.end());
    for (const std::size_t index : request_.modules) add_module(index);
    for (const auto& [index, changed] : recompiled_.modules) add_module(index);
    const auto is_named = [&](const params::Kernel& kernel) {
      return named.empty() ? !request_.gpu : named.contains(kernel.name);
    };
    for (const params::Kernel& kernel : resolved_.kernels) {
      if (!kernel.built) continue;
      for (const auto& [index, symbol] : application_.places[kernel.in_application]) {
        if (!is_named(kernel) && !recompiled_.modules.contains(index) && !request_.modules.contains(index)) continue;
        const rtc::BuiltModule* as_built = application_.module(index, target_);
        if (as_built == nullptr || !as_built->kernels.contains(symbol)) continue;
        Module& module = *add_module(index);
        module.own[symbol] = kernel.owner;
        if (!kernel.is_overridden() && !(request_.gpu && is_named(kernel))) continue;
        const params::BuiltKernel& own = module.built->kernels.at(symbol);
        check_threads(kernel, module, own);
        module.bounds.push_back({symbol, site_bounds(kernel, own, target_), variants_of(kernel, own)});
        if (request_.gpu && !kernel.built->obstacle.empty())
          throw InputError(fmt::format("{} has other bounds on another of this node's GPUs, but {}", kernel.name,
                                       kernel.built->obstacle));
      }
    }
  }

  /// Bundles match on its digest, so the same module and bounds give the same fields in every release.
  [[nodiscard]] rtc::CacheKey key_of(const Module& module) const {
    Digest code;
    for (const rtc::ModuleUnit& unit : module.built->code.units)
      code = code.then(unit.ir).then(join(unit.options, " ")).then(unit.object);
    rtc::CacheKey key{.fields = {{"target", module.built->target}, {"the application's module", code.hex()}}};
    for (const auto& [symbol, kernel] : module.own) key.kernels.push_back(resolved_.kernels[kernel].name);
    for (const auto& [symbol, site, variants] : module.bounds) {
      key.fields.push_back(
          {"bounds of " + symbol, fmt::format("threads {}, min_blocks {}, waves_per_simd {}, max_registers {}",
                                              site.threads, site.min_blocks, site.waves_per_simd, site.max_registers)});
      for (std::size_t at = 0; at < variants.size(); ++at)
        key.fields.push_back({fmt::format("variant {} of {}", at + 1, symbol),
                              fmt::format("{} in {}", variants[at].json(), layout_of(variants[at]))});
    }
    if (is_a_candidate()) key.fields.push_back({"candidate", std::to_string(static_cast<int>(request_.candidate))});
    if (scheduler_.options().assembly) key.fields.push_back({"assembly", "kept"});
    key.label = module.built->target + code.hex();
    key.digest = rtc::digest_of(key.fields);
    key.generated = Digest::of(build_info::id()).then(request_.gpu ? "to run" : "with figures");
    return key;
  }

  void prepare(Module& module) {
    std::ranges::sort(module.bounds, {}, &rtc::SiteBounds::symbol);
    module.key = key_of(module);
    module.kernels = module.own.size();
    const rtc::ModuleCode& code = module.built->code;
    const bool has_ir = std::ranges::any_of(code.units, [](const rtc::ModuleUnit& unit) { return !unit.ir.empty(); });
    const bool is_disassembled =
        target_.backend() == Backend::hip && scheduler_.options().assembly && !code.units.empty();
    if (!has_ir && !is_disassembled)
      module.product = rtc::Binary{.symbols = code.symbols, .provenance = {.compiler = "as built"}};
    for (const rtc::Bundle& bundle : scheduler_.bundles())
      if (std::optional<rtc::Binary> binary = module.product ? std::nullopt : bundle.find(module.key))
        if (!request_.gpu || target_.backend() == Backend::hip ||
            major_version(binary->provenance.compiler) <= major_version(request_.gpu->driver))
          module.product = std::move(*binary);
    module.cached = module.product.has_value();
    if (module.cached) return;
    module.tool = &tool_for(*module.built);
    module.make = [this, &module](rtc::Runner& runner) -> rtc::Product { return make(module, runner); };
  }

  [[nodiscard]] bool has_a_driver() const { return request_.gpu && target_.backend() == Backend::cuda; }

  const rtc::Tool& tool_for(const rtc::BuiltModule& built) {
    const auto [known, is_new] = tools_.try_emplace(built.toolkit);
    rtc::Tool& tool = known->second;
    if (!is_new) return tool;
    try {
      tool.toolchain = find_assembler(target_.backend(), built.toolkit, request_.gpu);
    } catch (const UnavailableError&) {
      if (!has_a_driver()) throw;
      tool.toolchain = {.backend = Backend::cuda, .traits = request_.gpu->driver + " for " + request_.gpu->target};
    }
    tool.identity = scheduler_.cache().identify(tool.toolchain, false);
    return tool;
  }

  [[nodiscard]] rtc::Binary make(Module& module, rtc::Runner& runner) const {
    rtc::RebuildRequest request{
        {.target = module.built->target}, module.built->code, module.bounds, !request_.gpu, request_.candidate};
    if (is_a_candidate()) {
      request.code.symbols.variables.clear();
      std::erase_if(request.code.symbols.kernels, [&](const auto& each) { return !module.own.contains(each.symbol); });
    }
    const bool has_compiler = !module.tool->toolchain.path.empty();
    std::optional<rtc::Binary> binary;
    std::exception_ptr refusal;
    // A node may have a compiler that cannot run, lacks the target, or is older than the PTX.
    try {
      if (has_compiler) binary = runner.rebuild(request);
    } catch (const rtc::Failure& failure) {
      if (!has_a_driver() || failure.kind != rtc::Failure::Kind::rejected) throw;
      refusal = std::current_exception();
    } catch (const UnavailableError&) {
      if (!has_a_driver()) throw;
    }
    if (!binary) {
      if (has_compiler) module.is_by_its_tool = false;
      module.runs.push_back({"assemble", "by the driver, since no compiler here can"});
      try {
        binary = rtc::cuda::rebuild_with_driver(request, request_.gpu->index);
      } catch (...) {
        std::rethrow_exception(refusal ? refusal : std::current_exception());
      }
    }
    if (!is_a_candidate()) check_bounds_reached(module, *binary);
    return std::move(*binary);
  }

  void check_bounds_reached(const Module& module, const rtc::Binary& binary) const {
    std::vector<Diagnostic> faults;
    for (const rtc::KernelSymbol& made : binary.symbols.kernels) {
      if (!module.own.contains(made.symbol)) continue;
      const params::Kernel& kernel = resolved_.kernels[module.own.at(made.symbol)];
      const auto require = [&](std::string_view bound, bool holds, const std::string& otherwise) {
        if (holds || !is_changed(kernel, bound)) return;
        const std::string key = fmt::format("{}.{}", kernel.key, bound);
        const Parameter parameter = request_.settings.parameter(key);
        faults.push_back({.where = parameter.origin.where,
                          .message = fmt::format("{} = {}, but on {} {}", key, parameter.value->text(),
                                                 module.built->target, otherwise),
                          .key = key,
                          .kernels = {kernel.name}});
      };
      const Resources& real = made.resources;
      require("threads", real.max_threads == 0 || real.max_threads == kernel.block_size(),
              "the assembler ignores that");
      require("max_registers", kernel.max_registers == 0 || real.registers <= kernel.max_registers,
              fmt::format("the compiler takes {}; raise the limit", real.registers));
      require("min_blocks", target_.backend() == Backend::hip || real.min_blocks == kernel.min_blocks,
              "the assembler ignores that; lower it");
    }
    if (!faults.empty()) throw InputError(std::move(faults));
  }

  [[nodiscard]] Diagnostic explain(const Module& module) const {
    Diagnostic error{.where = {application_.file}, .kernels = module.key.kernels, .log = module.failure->log};
    std::vector<std::string> keys;
    for (const auto& [symbol, index] : module.own)
      for (const std::string_view bound : resolved_.kernels[index].changed)
        keys.push_back(fmt::format("{}.{}", resolved_.kernels[index].key, bound));
    if (module.recompiled != nullptr) std::ranges::copy(module.recompiled->keys, std::back_inserter(keys));
    error.message = fmt::format("the module of {} cannot be assembled for {}{}", abridge(error.kernels),
                                module.built->target, keys.empty() ? "" : " with these values");
    if (module.failure->kind == rtc::Failure::Kind::rejected && !keys.empty()) error.key = keys.front();
    error.notes = params::value_notes(request_.settings, keys);
    for (const auto& [symbol, index] : module.own)
      if (const params::Kernel& kernel = resolved_.kernels[index]; !kernel.variants.empty()) {
        error.notes.push_back({kernel.variants_set, kernel.key + ".variants, set here"});
        if (module.failure->kind == rtc::Failure::Kind::rejected) error.key = kernel.key + ".variants";
      }
    const std::size_t most_notes = error.notes.size() + 10;
    for (const std::string_view line : split(error.log, '\n'))
      if (!line.empty() && error.notes.size() < most_notes) error.notes.push_back({.message = std::string(line)});
    return error;
  }

  BuildResult make_image() {
    auto image = std::make_shared<ImageData>(ImageData{.settings = request_.settings, .sources = recompiled_.sources});
    std::vector<Diagnostic> errors;
    std::map<std::size_t, CompiledKernel> kernels;
    for (auto& [index, module] : modules_) {
      rtc::merge_diagnostics(errors, module.failure ? std::vector{explain(module)} : module.refusals);
      if (!module.product) continue;
      BinaryData& binary =
          image->binaries.emplace_back(BinaryData{.digest = module.key.digest.hex(),
                                                  .key = module.key,
                                                  .compiled = std::get<rtc::Binary>(std::move(*module.product)),
                                                  .runs = module.runs,
                                                  .module = index,
                                                  .is_as_built = module.bounds.empty()});
      if (module.recompiled != nullptr) {
        binary.is_as_built = false;
        binary.constants = module.recompiled->keys;
        binary.has_other_ir =
            !std::ranges::equal(module.built->code.units, application_.module(index, target_)->code.units, {},
                                &rtc::ModuleUnit::ir, &rtc::ModuleUnit::ir);
        binary.runs.insert(binary.runs.begin(), module.recompiled->runs.begin(), module.recompiled->runs.end());
      }
      binary.name = fmt::format("{}.{}{}", module.own.empty() ? "module" : module.key.kernels.front(), index,
                                binary.compiled.extension);
      const auto& own = module.own;
      std::erase_if(binary.compiled.symbols.kernels, [&](const auto& made) { return !own.contains(made.symbol); });
      for (const rtc::KernelSymbol& made : binary.compiled.symbols.kernels) {
        const params::Kernel& kernel = resolved_.kernels[binary.kernels.emplace_back(own.at(made.symbol))];
        kernels.try_emplace(kernel.owner,
                            CompiledKernel{kernel.name, kernel.entry, made.resources,
                                           module.cached && binary.runs.empty(), image->binaries.size() - 1});
      }
    }
    for (auto& [index, kernel] : kernels) image->kernels.push_back(std::move(kernel));
    BuildResult result{Access::make<Image>(std::move(image))};
    if (errors.empty()) return result;
    const bool is_input = std::ranges::none_of(errors, &std::string::empty, &Diagnostic::key);
    result.fault =
        is_input ? std::make_exception_ptr(InputError(errors)) : std::make_exception_ptr(CompileError(errors));
    return result;
  }

  const rtc::Request& request_;
  const Target& target_;
  const params::Resolved& resolved_;
  const rtc::Application& application_;
  Scheduler& scheduler_;
  Stages& stages_;
  Recompiled recompiled_;
  std::map<std::size_t, Module> modules_;
  std::map<int, rtc::Tool> tools_; ///< By the toolkit whose IR they read.
};

} // namespace

rtc::Toolchain find_assembler(Backend backend, int toolkit, const std::optional<DeviceInfo>& gpu) {
  if (backend != Backend::cuda) return rtc::find_toolchain(backend, params::CompilerKind::rtc);
  return rtc::cuda::find_assembler(toolkit, gpu ? major_version(gpu->driver) : std::numeric_limits<int>::max());
}

BuildResult build_application(const rtc::Request& request, Scheduler& scheduler, Stages& stages) {
  return ApplicationBuild(request, scheduler, stages).run();
}

} // namespace kiln::detail
