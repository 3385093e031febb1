#include "rtc/tune/output/text.hpp"

#include "src/params/resolved.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

namespace kiln {
namespace tuning {
namespace {

std::map<TuneOutcome, std::size_t> count_outcomes(const std::vector<TuneTrial>& trials) {
  std::map<TuneOutcome, std::size_t> counts;
  for (const TuneTrial& trial : trials) ++counts[trial.outcome];
  return counts;
}

} // namespace

std::string json_literal(const Value& value) {
  if (!std::holds_alternative<std::string>(value.data())) return params::json_text(value);
  return nlohmann::json(value.text()).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string verdict_text(const TuneResult& result) {
  const Objective objective{result.objective};
  const std::string opening = result.objective.empty() ? "" : result.objective + " ";
  const std::string current = objective.text(result.current_milliseconds);
  const std::string rest = result.gave_up ? " The search gave up looking for legal values: few keep the asserts, so "
                                            "narrow the ranges or derive one value from another."
                                          : "";
  if (!result.improved && result.gave_up)
    return fmt::format("The current values ({}{}) stay.{}", opening, current, rest);
  if (!result.improved) return fmt::format("Nothing beats the current values ({}{}), so they stay.", opening, current);
  return fmt::format("Found values {:.2f} times as {}: {}{} against {}.{}", result.gain(),
                     opening.empty() ? "fast" : "good", opening, objective.text(result.best_milliseconds), current,
                     rest);
}

std::string outcomes_text(const std::vector<TuneTrial>& trials) {
  std::vector<std::string> parts;
  for (const auto& [outcome, count] : count_outcomes(trials))
    parts.push_back(fmt::format("{} {}", count, replace_all(std::string(name_of(outcome)), "_", " ")));
  return fmt::format("{} evaluation{}: {}", trials.size(), trials.size() == 1 ? "" : "s", join(parts, ", "));
}

std::string json_summary(const std::map<std::string, Value>& best, const std::vector<TuneTrial>& trials,
                         const std::vector<std::pair<std::string, Value>>& more) {
  using Json = nlohmann::ordered_json;
  Json all{{"best", Json::object()}, {"evaluations", trials.size()}, {"outcomes", Json::object()}};
  for (const auto& [name, value] : best) all["best"][name] = Json::parse(json_literal(value));
  for (const auto& [outcome, count] : count_outcomes(trials)) all["outcomes"][std::string(name_of(outcome))] = count;
  for (const auto& [name, value] : more) all[name] = Json::parse(json_literal(value));
  return all.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string json_summary(const TuneResult& result) {
  const std::string kind = result.objective.empty() ? "time" : "value";
  return json_summary(result.best, result.trials,
                      {{"objective", Objective{result.objective}.noun()},
                       {"best_" + kind, result.best_milliseconds},
                       {"improved", result.improved},
                       {"current_" + kind, result.current_milliseconds},
                       {"gain", result.gain()},
                       {"gave_up", result.gave_up}});
}

} // namespace tuning

std::string_view name_of(TuneOutcome outcome) noexcept {
  switch (outcome) {
  case TuneOutcome::timed: return "timed";
  case TuneOutcome::abandoned: return "abandoned";
  case TuneOutcome::duplicate: return "duplicate";
  case TuneOutcome::compile_failed: return "compile_failed";
  case TuneOutcome::launch_failed: return "launch_failed";
  case TuneOutcome::wrong_output: return "wrong_output";
  case TuneOutcome::crashed: return "crashed";
  case TuneOutcome::hung: return "hung";
  }
  return "unknown";
}

std::string TuneResult::text() const {
  std::string lines = tuning::outcomes_text(trials) + ".\n" + tuning::verdict_text(*this);
  if (!improved) return lines;
  for (const auto& [name, value] : best) {
    lines += fmt::format("\n  {} = {}", name, value.text());
    if (trials.empty()) continue;
    if (const auto was = trials.front().values.find(name); was != trials.front().values.end() && was->second != value)
      lines += fmt::format(" (was {})", was->second.text());
  }
  return lines;
}

std::function<void(const TuneProgress&)> progress_printer(std::FILE* stream) {
  return [stream, terminal = ::isatty(::fileno(stream)) == 1, tenths = 0](const TuneProgress& progress) mutable {
    constexpr int width = 20;
    const int reached = static_cast<int>(progress.fraction * 10);
    if (!terminal && reached == std::exchange(tenths, reached)) return;
    const tuning::Objective objective{progress.objective};
    const std::string line = fmt::format(
        "[{:<{}}] {} evaluated, {} failed, best {} (now {})",
        std::string(static_cast<std::size_t>(progress.fraction * width), '#'), width, progress.evaluations,
        progress.failures, objective.text(progress.best_milliseconds), objective.text(progress.current_milliseconds));
    const std::string shown = terminal ? "\r" + line + (progress.fraction < 1 ? "\033[K" : "\033[K\n") : line + "\n";
    std::fputs(shown.c_str(), stream);
    std::fflush(stream);
  };
}

} // namespace kiln
