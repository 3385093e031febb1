#include "src/support/system.hpp"
#include "tools/kiln/command.hpp"
#include "tools/kiln/tune/supervisor.hpp"
#include "tune/output/destination.hpp"
#include "tune/output/report.hpp"
#include "tune/output/text.hpp"
#include "tune/replay.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace kiln::cli {
namespace {

constexpr std::uint64_t not_given = std::numeric_limits<std::uint64_t>::max();
constexpr double no_seconds = std::numeric_limits<double>::max();

struct TuneFlags {
  std::vector<std::string> command{};
  std::string replay{};
  std::uint64_t budget = not_given;
  double seconds = no_seconds;
  std::uint64_t seed = not_given;
  std::string strategy{};
  std::string output{};
  std::string report{};
  std::string journal{};
  double hang_seconds = no_seconds;
  bool json = false;
};

std::optional<std::uint64_t> if_given(std::uint64_t value) {
  return value == not_given ? std::nullopt : std::optional(value);
}

std::optional<double> seconds_in(double value, std::string_view flag) {
  constexpr double longest = 1e9;
  if (value == no_seconds) return std::nullopt;
  if (std::isnan(value) || value <= 0 || value >= longest)
    throw InputError(fmt::format("{} takes a positive number of seconds", flag));
  return value;
}

std::optional<TuneStrategy> strategy_named(const std::string& name) {
  if (name.empty()) return std::nullopt;
  return name == "random"       ? TuneStrategy::random
         : name == "exhaustive" ? TuneStrategy::exhaustive
                                : TuneStrategy::model;
}

int replay_recording(const TuneFlags& flags) {
  constexpr std::uint64_t default_budget = 200;
  if (flags.seconds != no_seconds || flags.hang_seconds != no_seconds || !flags.output.empty() ||
      !flags.journal.empty())
    throw InputError("--replay runs no kernel, so it takes no --time, --hang-limit, --out or --journal");
  if (!flags.report.empty()) tuning::check_report_file(flags.report, {flags.replay});
  const std::optional<std::string> text = read_file(flags.replay);
  if (const int code = errno; !text)
    throw InputError(Diagnostic{.where = {.file = flags.replay}, .message = "cannot read it: " + errno_text(code)});
  const tuning::RecordedSpace space(*text, flags.replay);

  const TuneStrategy strategy = strategy_named(flags.strategy).value_or(TuneStrategy::model);
  const std::uint64_t budget =
      if_given(flags.budget).value_or(strategy == TuneStrategy::exhaustive ? space.size() : default_budget);
  const std::vector<TuneTrial> trials = space.replay(strategy, budget, if_given(flags.seed).value_or(0));
  const TuneTrial& best = *std::ranges::min_element(
      trials, {}, [](const TuneTrial& trial) { return trial.milliseconds.value_or(HUGE_VAL); });
  if (!best.milliseconds) throw Error("no candidate worked in " + tuning::tally_text(trials));

  const double score = space.optimum() / *best.milliseconds;
  const std::string verdict =
      fmt::format("The best time is {}, which is {:.3f} of the speed of the optimum, {}.",
                  tuning::time_text(*best.milliseconds), score, tuning::time_text(space.optimum()));
  if (!flags.report.empty())
    write_file(flags.report, tuning::html_report({.title = "Replay of " + space.title(),
                                                  .verdict = verdict,
                                                  .facts = {{"Space", fmt::format("{} recorded points", space.size())}},
                                                  .best = best.values,
                                                  .trials = trials}));
  if (flags.json) {
    fmt::print("{}", tuning::json_summary(best.values, *best.milliseconds, trials,
                                          {{"optimum", space.optimum()}, {"score", score}}));
    return 0;
  }
  fmt::print("{}.\n{}\n", tuning::tally_text(trials), verdict);
  for (const auto& [name, value] : best.values) fmt::print("  {} = {}\n", name, value.text());
  return 0;
}

int run_tune(const TuneFlags& flags) {
  if (flags.budget == 0) throw InputError("--budget takes at least one evaluation");
  if (flags.replay.empty() == flags.command.empty())
    throw InputError(
        "give either an application, `kiln tune -- APP ARGS...`, or a recorded space, `kiln tune --replay FILE`");
  if (!flags.replay.empty()) return replay_recording(flags);

  Supervision supervision{.command = flags.command,
                          .orders = {.evaluations = if_given(flags.budget),
                                     .seed = if_given(flags.seed),
                                     .strategy = strategy_named(flags.strategy),
                                     .output = flags.output,
                                     .report = flags.report,
                                     .journal = flags.journal},
                          .hang_seconds = seconds_in(flags.hang_seconds, "--hang-limit").value_or(0),
                          .json = flags.json};
  if (const std::optional<double> seconds = seconds_in(flags.seconds, "--time"))
    supervision.orders.milliseconds = static_cast<std::uint64_t>(std::ceil(*seconds * 1000));
  return supervise(std::move(supervision));
}

void define_tune(const Command& command) {
  const auto flags = std::make_shared<TuneFlags>();
  command.option("application", &flags->command, "After --: a program that calls kiln::tune(), and its arguments",
                 "APP ARGS");
  command.option("--replay", &flags->replay, "Search a cache file of Kernel Tuner instead", "FILE");
  command.option("--budget", &flags->budget, "Evaluations at most", "N");
  command.option("--time", &flags->seconds, "Time to search for", "SECONDS");
  command.option("--seed", &flags->seed, "Of the search", "S");
  command.choice("--strategy", flags->strategy, {"model", "random", "exhaustive"}, "How to search (default: model)");
  command.option("--out", &flags->output, "The override file to merge the winner into", "FILE");
  command.option("--report", &flags->report, "Write an HTML report", "FILE");
  command.option("--journal", &flags->journal, "Makes the search resumable, and shares it between ranks", "DIR");
  command.option("--hang-limit", &flags->hang_seconds,
                 "For one candidate (default: 10 s plus 50 times what the current values took)", "SECONDS");
  command.option("--json", &flags->json, "Print JSON, and nothing else, on standard output");
  command.action([flags] { return run_tune(*flags); });
}

const Registration tune_registration(70, "tune", "Search for faster values in an application, or in a recorded space",
                                     define_tune);

} // namespace
} // namespace kiln::cli
