#include "rtc/tune/conditions.hpp"
#include "rtc/tune/output/override_file.hpp"
#include "rtc/tune/output/report.hpp"
#include "rtc/tune/output/text.hpp"
#include "rtc/tune/session.hpp"
#include "rtc/tune/step_subject.hpp"
#include "src/source/destination.hpp"
#include "src/support/floating_point.hpp"
#include "src/support/publish.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln {
namespace {

void notify(const TuneOptions& options, Diagnostic notice) {
  notice.level = Level::notice;
  if (options.compile.on_notice) options.compile.on_notice(notice);
}

void check_request(const Device& device, const Settings& settings, const TuneStep& step, const TuneOptions& options) {
  if (!step.run) throw InputError("the step to tune has no `run` function");
  if (!(options.min_gain >= 0)) throw InputError("min_gain cannot be negative");
  if (options.time.count() < 0) throw InputError("the time to tune for cannot be negative");
  if (settings.target().name() != device.target().name())
    throw InputError(fmt::format("settings for {} cannot be tuned on a device of target {}", settings.target().name(),
                                 device.target().name()));
}

bool is_one_of_several_ranks() {
  return std::ranges::any_of(std::array{"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"},
                             [](const char* name) { return environment(name).value_or("1") != "1"; });
}

std::vector<std::filesystem::path> files_to_keep(const Settings& settings, const TuneOptions& options) {
  std::vector<std::filesystem::path> files = files_of(settings.program());
  files.push_back(options.output);
  for (const Parameter& parameter : settings.parameters()) files.emplace_back(parameter.origin.where.file);
  return files;
}

/// The application's step computes as it does outside the tuner.
template <class Function> Function in_mode(const Function& function, const std::fenv_t* mode) {
  if (!function) return {};
  return [&function, mode](const auto&... arguments) {
    const FloatingPointScope of_the_application(mode);
    return function(arguments...);
  };
}

/// An application that repeats a search has other data, and does not know of the command's journal.
std::filesystem::path journal_folder(tuning::Conditions conditions, const TuneOptions& options,
                                     const tuning::SupervisorOptions& supervisor) {
  if (supervisor.has_chosen(options.journal))
    if (const int earlier = supervisor.count_search(digest_of(conditions).then(options.journal.native()).hex());
        earlier > 0)
      conditions.measure += fmt::format(" in search {}", earlier + 1);
  return search_folder(options.journal, conditions, options.compile.on_notice);
}

} // namespace

TuneResult tune(const Device& device, const Settings& settings, const TuneStep& step, const TuneOptions& options) {
  using namespace tuning;
  const FloatingPointScope exact;
  const SupervisorOptions supervisor = SupervisorOptions::received();
  TuneOptions plan = options;
  supervisor.apply(plan);
  if (!step.figure && !plan.objective.empty())
    throw InputError("the objective '" + plan.objective + "' needs a step with a `figure`");
  if (step.figure && plan.objective.empty()) plan.objective = "figure";
  check_request(device, settings, step, plan);
  const ParameterSpace parameters(settings, plan);
  if (options.journal.empty() && supervisor.journal.empty() && is_one_of_several_ranks())
    notify(plan, {.message = "each rank searches alone, since there is no journal folder to share"});

  // Whatever would lose the result at the end is refused before the search.
  Tuned tuned{.selector = plan.selector.empty() ? selector_for(settings.target()) : plan.selector,
              .values = parameters.values({}),
              .device = device.info().name};
  if (!plan.output.empty()) check_mergeable(plan.output, settings, tuned);
  if (!plan.report.empty()) check_report_file(plan.report, files_to_keep(settings, plan));
  if (!plan.journal.empty()) check_writable(plan.journal / "search.json");

  const TuneStep own_step{.run = in_mode(step.run, exact.outer()),
                          .reset = in_mode(step.reset, exact.outer()),
                          .check = in_mode(step.check, exact.outer()),
                          .figure = in_mode(step.figure, exact.outer())};
  StepSubject subject(device, parameters, own_step, plan, supervisor);
  const Conditions conditions = conditions_of(device, subject.current_image(), parameters.names(), plan);
  std::optional<TemporaryDirectory> scratch;
  Session session(subject, parameters, plan, supervisor,
                  plan.journal.empty() ? scratch.emplace().path() : journal_folder(conditions, plan, supervisor),
                  static_cast<bool>(step.check));
  TuneResult result = session.run();
  result.objective = plan.objective;

  tuned.values = result.best;
  tuned.compiler = conditions.compiler;
  tuned.source = conditions.source;
  tuned.gain = result.gain();
  tuned.evaluations = result.trials.size();
  tuned.improved = result.improved;
  if (!plan.output.empty() && (result.improved || confirms_stale_values(plan.output, settings, tuned))) {
    for (Diagnostic& notice : merge_into_file(plan.output, settings, tuned)) notify(plan, std::move(notice));
    result.output = plan.output;
  } else if (!plan.output.empty() && !std::filesystem::exists(plan.output)) {
    create_file(plan.output, "{}\n"); // Whatever runs next names it.
  }
  if (!plan.report.empty())
    write_file(plan.report,
               html_report({.title = fmt::format("Tuning {} on {}", settings.program().name(), tuned.device),
                            .verdict = verdict_text(result),
                            .facts = {{"Target", settings.target().name()},
                                      {"Compiler", tuned.compiler},
                                      {"Source", tuned.source},
                                      {"Space", fmt::format("{:.4g} points", parameters.space().size())}},
                            .current = parameters.values({}),
                            .best = result.best,
                            .trials = result.trials,
                            .objective = {plan.objective}}));
  if (!supervisor.folder.empty()) write_file(supervisor.result_file(), json_summary(result));
  return result;
}

} // namespace kiln
