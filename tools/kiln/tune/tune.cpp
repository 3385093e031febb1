#include "rtc/tune/output/report.hpp"
#include "rtc/tune/output/text.hpp"
#include "src/source/destination.hpp"
#include "src/support/input.hpp"
#include "src/support/publish.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"
#include "tools/kiln/command.hpp"
#include "tools/kiln/tune/supervisor.hpp"
#include "tools/replay/recorded_space.hpp"

#include <fmt/format.h>
#include <zlib.h>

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
  std::string objective{};
  std::string better{};
  std::string tolerance{};
  bool flush_cache = false;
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

/// Gzipped or not.
std::string read_recording(const std::string& path) {
  const auto refuse = [&](const std::string& why) {
    throw InputError(Diagnostic{.where = {.file = path}, .message = "cannot read it: " + why});
  };
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) refuse(errno_text(errno));
  const std::uint64_t most = input::recording.most();
  std::string piece(input::mebibyte, '\0');
  const auto read_all = [&](std::string* text) {
    std::uint64_t size = 0;
    for (int count = 0; (count = gzread(file.get(), piece.data(), static_cast<unsigned>(piece.size()))) > 0;) {
      size += static_cast<std::size_t>(count);
      if (size > most) input::recording.refuse(path);
      if (text != nullptr) text->append(piece, 0, static_cast<std::size_t>(count));
    }
    int code = Z_OK;
    if (const std::string why = gzerror(file.get(), &code); code != Z_OK) refuse(replace_all(why, path + ": ", ""));
    return size;
  };

  std::string text;
  if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored)) { // Measured before it takes memory.
    if (std::filesystem::file_size(path) > most) input::recording.refuse(path);
    text.reserve(read_all(nullptr));
    gzrewind(file.get());
  }
  read_all(&text);
  return text;
}

int replay_recording(const TuneFlags& flags) {
  constexpr std::uint64_t default_budget = 200;
  if (flags.seconds != no_seconds || flags.hang_seconds != no_seconds || !flags.output.empty() ||
      !flags.journal.empty() || flags.flush_cache || !flags.tolerance.empty())
    throw InputError(
        "--replay runs no kernel, so it takes no --time, --hang-limit, --out, --journal, --flush-cache or --tolerance");
  if (!flags.report.empty()) check_report_file(flags.report, {flags.replay});
  tuning::Recording recording(read_recording(flags.replay), flags.replay, flags.objective);
  if (!flags.better.empty()) recording.is_maximised = flags.better == "higher";
  const tuning::RecordedSpace space(std::move(recording));

  const TuneStrategy strategy = strategy_named(flags.strategy).value_or(TuneStrategy::model);
  const std::uint64_t budget =
      if_given(flags.budget).value_or(strategy == TuneStrategy::exhaustive ? space.size() : default_budget);
  const auto [trials, best, values] = space.replay(strategy, budget, if_given(flags.seed).value_or(0));
  if (best == nullptr) throw Error("no candidate worked in " + tuning::outcomes_text(trials));

  const tuning::Objective& objective = space.objective();
  const double cost = objective.cost_of(*best->value);
  const double least = objective.cost_of(space.optimum());
  const bool is_time = objective.name.empty();
  const std::string verdict = fmt::format("The {} {} is {}, which is {:.3f} of the {} of the optimum, {}.",
                                          is_time                  ? "best"
                                          : objective.is_maximised ? "highest"
                                                                   : "lowest",
                                          objective.noun(), objective.text(cost), least / cost,
                                          is_time ? "speed" : "worth", objective.text(least));
  if (!flags.report.empty())
    write_file(flags.report, tuning::html_report({.title = "Replay of " + space.title(),
                                                  .verdict = verdict,
                                                  .facts = {{"Space", fmt::format("{} recorded points", space.size())}},
                                                  .best = values,
                                                  .trials = trials,
                                                  .objective = objective}));
  if (flags.json) {
    std::vector<std::pair<std::string, Value>> more{{"objective", objective.noun()},
                                                    {"best_value", *best->value},
                                                    {"optimum", space.optimum()},
                                                    {"score", least / cost}};
    if (best->milliseconds) more.emplace_back("best_time", *best->milliseconds);
    fmt::print("{}", tuning::json_summary(values, trials, more));
    return 0;
  }
  fmt::print("{}.\n{}\n", tuning::outcomes_text(trials), verdict);
  for (const auto& [name, value] : values) fmt::print("  {} = {}\n", name, value.text());
  return 0;
}

int run_tune(const TuneFlags& flags) {
  if (flags.budget == 0) throw InputError("--budget takes at least one evaluation");
  if (flags.replay.empty() == flags.command.empty())
    throw InputError(
        "give either an application, `kiln tune -- APP ARGS...`, or a recorded space, `kiln tune --replay FILE`");
  if (!flags.replay.empty()) return replay_recording(flags);
  if (!flags.objective.empty() || !flags.better.empty())
    throw InputError("--objective and --better are for --replay; an application's step gives its own `figure`");

  Supervision supervision{.command = flags.command,
                          .options = {.evaluations = if_given(flags.budget),
                                      .seed = if_given(flags.seed),
                                      .strategy = strategy_named(flags.strategy),
                                      .output = flags.output,
                                      .report = flags.report,
                                      .journal = flags.journal,
                                      .flush_cache = flags.flush_cache,
                                      .tolerance = flags.tolerance},
                          .hang_seconds = seconds_in(flags.hang_seconds, "--hang-limit").value_or(0),
                          .json = flags.json};
  if (const std::optional<double> seconds = seconds_in(flags.seconds, "--time"))
    supervision.options.milliseconds = static_cast<std::uint64_t>(std::ceil(*seconds * 1000));
  return supervise(std::move(supervision));
}

void define_tune(const Command& command) {
  const auto flags = std::make_shared<TuneFlags>();
  command.option("application", &flags->command,
                 "After --: a program that is attached, has a shared runtime or calls kiln::tune(), and its arguments",
                 "APP ARGS");
  command.option("--replay", &flags->replay, "Search a cache file of Kernel Tuner or a T4 file instead, gzipped or not",
                 "FILE");
  command.option("--objective", &flags->objective, "The recorded figure to go by (default: the file's objective)",
                 "NAME");
  command.choice("--better", flags->better, {"lower", "higher"},
                 "Which way that figure is better (default: by its name)");
  command.option("--flush-cache", &flags->flush_cache, "Overwrite the device's last-level cache before each run");
  command.option(
      "--tolerance", &flags->tolerance,
      "By how much an attached application's constants may change each number that it copies from the device: "
      "1e-5 for floats, or double:1e-12 (default: none)",
      "SHARE");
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
