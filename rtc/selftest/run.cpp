#include "rtc/diagnostics/refusals.hpp"
#include "rtc/selftest/findings/outcome.hpp"
#include "rtc/selftest/inputs/targets.hpp"
#include "rtc/selftest/report/formats.hpp"
#include "rtc/selftest/rules/baseline.hpp"
#include "rtc/selftest/rules/host_branch.hpp"
#include "rtc/selftest/rules/host_copy.hpp"
#include "rtc/selftest/rules/image.hpp"
#include "rtc/selftest/rules/probe.hpp"
#include "rtc/selftest/rules/shared_types.hpp"
#include "rtc/selftest/rules/unused.hpp"
#include "rtc/selftest/sweep/sweep.hpp"
#include "src/support/floating_point.hpp"

#include <algorithm>

namespace kiln::selftest {
namespace {

/// One target on its way through the run. Each optional is empty if the step before it failed.
struct Subject {
  TargetResult result{};
  std::optional<Settings> settings{};
  std::optional<Compilation> compilation{};
  std::optional<Image> image{};
};

CompileOptions options_for_run(CompileOptions options) {
  options.assembly = true;
  // Each compile repeats the notices about its settings, and a run has many compiles.
  if (options.on_notice)
    options.on_notice = [handler = options.on_notice,
                         given = std::set<std::string>{}](const Diagnostic& notice) mutable {
      // The rules judge these two.
      if (notice.key.ends_with(".cooperative") || (notice.level == Level::warning && !notice.log.empty())) return;
      if (given.insert(notice.text()).second) handler(notice);
    };
  return options;
}

class Run {
public:
  Run(const Program& program, const Options& options)
      : program_(program), options_(options), compiler_(options_for_run(options.compile)), sources_(program) {
    for (std::string& name : params::kernel_names(program)) names_.insert(std::move(name));
  }

  Report report() {
    const auto baseline = options_.baseline.empty() ? std::vector<TargetResult>{} : read_targets(options_.baseline);
    Report report{
        .program = program_.name(), .file = params::sources_of(program_).defaults, .baseline = options_.baseline};
    configure_all();
    for (Subject& subject : subjects_) start(subject);
    for (Subject& subject : subjects_) finish(subject);
    check_program(report.file);
    std::vector<std::pair<std::string, Image>> images;
    for (const Subject& subject : subjects_)
      if (subject.image) images.emplace_back(subject.result.name, *subject.image);
    check_shared_types(compiler_, images, sources_.defaults(), findings_);
    for (Subject& subject : subjects_) {
      if (subject.image && options_.probe && !is_application_) probe_if_possible(subject);
      if (subject.image && options_.sweep)
        subject.result.sweep = sweep(compiler_, *subject.image, subject.result.name, options_, findings_);
      std::erase_if(subject.result.kernels, [&](const KernelResult& row) { return has_instances(row.name); });
      report.targets.push_back(subject.result);
    }
    if (!options_.baseline.empty()) compare_with_baseline(baseline, report, findings_);
    report.findings = findings_.sorted(options_.strict);
    return report;
  }

private:
  /// Its instances stand for such a template.
  [[nodiscard]] bool has_instances(const std::string& kernel) const {
    const auto next = names_.lower_bound(kernel + '<');
    return next != names_.end() && next->starts_with(kernel + '<');
  }

  void add_errors(const Rule& rule, const Subject& subject, const std::vector<Diagnostic>& diagnostics) {
    for (const Diagnostic& diagnostic : diagnostics) findings_.add_diagnostic(rule, subject.result.name, diagnostic);
  }

  void configure(const Target& target) {
    Subject& subject = subjects_.emplace_back();
    subject.result = {.name = label_of(target), .warp_size = target.warp_size()};
    for (const std::string& name : params::kernel_names(program_)) subject.result.kernels.push_back({.name = name});
    try {
      Settings settings(program_, target);
      if (options_.configure) options_.configure(settings);
      if (is_application_) settings.check();
      subject.settings = std::move(settings);
    } catch (const InputError& error) {
      if (is_application_) throw; // As the application would stop.
      if (!first_refusal_) first_refusal_ = error;
      add_errors(rules::settings, subject, error.diagnostics());
    }
  }

  void configure_all() {
    std::vector<Target> targets = chosen_targets(program_, options_);
    for (const Target& target : targets) configure(target);
    std::vector<Settings> layers;
    for (const Subject& subject : subjects_)
      if (subject.settings) layers.push_back(*subject.settings);
    if (layers.empty()) throw InputError(*first_refusal_);
    for (const Target& target : device_targets(layers.front(), targets, findings_)) configure(target);
  }

  void start(Subject& subject) {
    if (!subject.settings) return;
    const params::Resolved* resolved = nullptr;
    try {
      resolved = &params::resolve(*subject.settings);
    } catch (const InputError& error) {
      add_errors(rules::settings, subject, error.diagnostics());
      subject.settings.reset();
      return;
    }
    sources_.reach(*resolved);
    std::vector<KernelResult>& rows = subject.result.kernels;
    for (std::size_t index = 0; index < rows.size(); ++index)
      if (!resolved->kernels[index].is_built()) rows[index].status = Status::skipped;
    if (std::ranges::count(rows, Status::failed, &KernelResult::status) != 0)
      subject.compilation = compiler_.start(*subject.settings);
  }

  void await(const Subject& subject) const {
    constexpr std::chrono::milliseconds interval{100};
    while (options_.on_step) {
      Step step{"compile", subject.result.name};
      for (const Subject& each : subjects_) {
        const CompileProgress progress = each.compilation ? each.compilation->progress() : CompileProgress{};
        step.done += progress.done;
        step.total += progress.total;
      }
      options_.on_step(step);
      if (subject.compilation->wait_for(interval)) return;
    }
  }

  void finish(Subject& subject) {
    if (!subject.compilation) return;
    await(subject);
    try {
      const Outcome outcome = outcome_of(*subject.compilation);
      for (const Diagnostic& error : outcome.errors)
        add_errors(rtc::is_about_a_bound(error) ? rules::bounds : rules::compile, subject, {error});
      if (outcome.image && !outcome.image->kernels().empty()) subject.image = outcome.image;
    } catch (const UnavailableError& error) {
      add_errors(rules::unavailable, subject, error.diagnostics());
    }
    if (!subject.image) return;
    subject.result.compiler = subject.image->compiler();
    sources_.reach(*subject.image);
    check_image(*subject.image, sources_, subject.result, findings_);
    check_host_branches(*subject.image, subject.result.name, sources_, findings_);
    check_host_copies(*subject.image, subject.result.name, sources_, findings_);
  }

  /// The rules that are about no one target.
  void check_program(const std::string& file) {
    const Settings* any = nullptr;
    std::set<std::string> read;
    for (const Subject& subject : subjects_) {
      if (!subject.settings) continue;
      any = &*subject.settings;
      for (const std::string& key : params::keys_read(*any)) read.insert(key);
    }
    if (any == nullptr) return;
    check_unused(params::resolve(*any), sources_, read, findings_);

    std::vector<std::string> untested;
    for (std::size_t index = 0; index < subjects_.front().result.kernels.size(); ++index)
      if (std::ranges::all_of(
              subjects_, [&](const Subject& each) { return each.result.kernels[index].status == Status::skipped; }))
        untested.push_back(subjects_.front().result.kernels[index].name);
    const bool nothing = untested.size() == names_.size();
    std::erase_if(untested, [&](const std::string& name) { return has_instances(name); });
    const bool has_patterns =
        std::ranges::count(params::resolve(*any).kernels, params::Form::pattern, &params::Kernel::form) != 0;
    const std::string lack = is_application_ ? " code for these targets"
                             : has_patterns  ? R"( source for these targets or no "instances")"
                                             : " source for these targets";
    if (nothing || !untested.empty())
      findings_.add(rules::coverage, "kernels",
                    {.level = nothing ? Level::error : Level::notice,
                     .where = {file},
                     .message = nothing ? "nothing was tested: no kernel has a source for these targets" +
                                              std::string(has_patterns ? R"(, and "instances" to build)" : "")
                                        : counted(untested.size(), "kernel") + " with no" + lack + " went untested",
                     .kernels = untested});
  }

  void probe_if_possible(Subject& subject) {
    const Target& target = subject.settings->target();
    // Opening a driver is slow, and most machines in CI have none, so each is asked once.
    const auto [has_devices, is_new] = has_devices_.try_emplace(target.backend());
    if (is_new) has_devices->second = !find_devices(target.backend()).devices.empty();
    if (!has_devices->second) return;
    std::optional<Device> device;
    try {
      device = Device::for_target(target.name());
    } catch (const UnavailableError&) {
      return; // The devices here are of another architecture.
    }
    probe(*device, compiler_, *subject.image, subject.result, findings_);
  }

  const Program& program_;
  const Options& options_;
  const bool is_application_ = params::sources_of(program_).application != nullptr;
  Compiler compiler_;
  ProgramSources sources_;
  std::set<std::string> names_;
  Findings findings_;
  std::vector<Subject> subjects_;
  std::optional<InputError> first_refusal_;
  std::map<Backend, bool> has_devices_;
};

} // namespace

Report run(const Program& program, const Options& options) {
  const FloatingPointScope exact;
  if (options.combinations < 0) throw InputError("the number of combinations cannot be negative");
  return Run(program, options).report();
}

} // namespace kiln::selftest
