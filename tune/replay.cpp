#include "tune/replay.hpp"

#include "tune/search/search.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace kiln::tuning {
namespace {

InputError bad_recording(const std::string& file, const std::string& message, int line = 0) {
  return InputError(Diagnostic{.where = {.file = file, .line = line}, .message = message});
}

/// Python writes NaN and Infinity, and an interrupted run leaves its last two objects open. Lines keep their numbers.
std::string as_strict_json(std::string_view text, const std::string& file) {
  constexpr int deepest = 64;
  std::string strict;
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (in_string && c == '\\' && at + 1 < text.size()) {
      strict += text[at++];
    } else if (c == '"') {
      in_string = !in_string;
    } else if (!in_string) {
      if (c == '{' || c == '[') ++depth;
      if (c == '}' || c == ']') --depth;
      if (depth > deepest) throw bad_recording(file, "it is nested too deeply for a cache file of Kernel Tuner");
      const std::string_view word = c == 'N' ? "NaN" : c == 'I' ? "Infinity" : "-Infinity";
      if (text.substr(at).starts_with(word)) {
        strict += "null";
        at += word.size() - 1;
        continue;
      }
    }
    strict += text[at];
  }
  if (depth == 2 && !in_string) {
    strict.resize(strict.find_last_not_of(", \t\r\n") + 1);
    strict += "}}";
  }
  return strict;
}

nlohmann::json parse_recording(std::string_view text, const std::string& file) {
  const std::string strict = as_strict_json(text, file);
  try {
    return nlohmann::json::parse(strict);
  } catch (const nlohmann::json::parse_error& error) {
    const auto line = 1 + std::ranges::count(std::string_view(strict).substr(0, error.byte - 1), '\n');
    throw bad_recording(file, error.byte > strict.size() ? "it ends too early" : "this is not JSON",
                        static_cast<int>(line));
  } catch (const nlohmann::json::exception&) {
    throw bad_recording(file, "it holds a number that is too large");
  }
}

Value value_from(const nlohmann::json& value) {
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number_integer()) return value.get<std::int64_t>();
  if (value.is_number()) return value.get<double>();
  return value.is_string() ? value.get<std::string>() : value.dump();
}

std::vector<std::string> parameter_names(const nlohmann::json& root, const std::string& file) {
  const auto keys = root.find("tune_params_keys");
  const auto cache = root.find("cache");
  if (keys == root.end() || !keys->is_array() || keys->empty() ||
      !std::ranges::all_of(*keys, [](const nlohmann::json& key) { return key.is_string(); }) || cache == root.end() ||
      !cache->is_object())
    throw bad_recording(
        file, R"(a cache file of Kernel Tuner has a list of names, "tune_params_keys", and an object, "cache")");
  return keys->get<std::vector<std::string>>();
}

/// The values that occur, each with its index on the axis.
using Choices = std::map<nlohmann::json, std::uint64_t>;

Axis recorded_axis(const nlohmann::json& cache, const std::string& name, Choices& choices, const std::string& file) {
  for (const auto& [key, entry] : cache.items()) {
    if (!entry.contains(name)) throw bad_recording(file, fmt::format("the entry \"{}\" has no \"{}\"", key, name));
    choices.emplace(entry[name], 0);
  }
  std::vector<Value> values;
  for (const auto& [choice, index] : choices) values.push_back(value_from(choice));
  Axis axis(name, values);
  for (auto& [choice, index] : choices) index = axis.find(value_from(choice).text()).value();
  return axis;
}

std::string text_member(const nlohmann::json& object, const char* key, const std::string& otherwise) {
  const auto member = object.find(key);
  const std::string text = member != object.end() && member->is_string() ? member->get<std::string>() : "";
  return text.empty() ? otherwise : text;
}

} // namespace

RecordedSpace::RecordedSpace(std::string_view text, const std::string& file) {
  const nlohmann::json root = parse_recording(text, file);
  const std::vector<std::string> names = parameter_names(root, file);
  const nlohmann::json& cache = root["cache"];
  title_ =
      text_member(root, "kernel_name", "a kernel") + " on " + text_member(root, "device_name", "an unnamed device");

  std::vector<Choices> choices(names.size());
  for (std::size_t at = 0; at < names.size(); ++at)
    space_.axes.push_back(recorded_axis(cache, names[at], choices[at], file));
  for (const nlohmann::json& entry : cache) {
    Point point;
    for (std::size_t at = 0; at < names.size(); ++at) point.push_back(choices[at].at(entry[names[at]]));
    Time time{std::nullopt, text_member(entry, "time", text_member(entry, "__error__", "it has no time"))};
    if (const auto found = entry.find("time"); found != entry.end() && found->is_number() && found->get<double>() > 0) {
      time = {found->get<double>(), ""};
      optimum_ = std::min(optimum_, *time.milliseconds);
    }
    if (times_.emplace(point, std::move(time)).second) space_.listed.push_back(std::move(point));
  }
  if (std::isinf(optimum_)) throw bad_recording(file, R"(no entry of its "cache" has a "time")");
  std::ranges::sort(space_.listed);
  space_.allows = [this](const Point& point) { return times_.contains(point); };
}

std::vector<TuneTrial> RecordedSpace::replay(TuneStrategy strategy, std::size_t evaluations, std::uint64_t seed) const {
  const std::unique_ptr<Search> search = make_search(strategy, space_, seed);
  std::vector<TuneTrial> trials;
  while (trials.size() < std::min(evaluations, size())) {
    const std::optional<Point> point = search->propose();
    if (!point) break;
    const Time& time = times_.at(*point);
    search->observe(*point, time.milliseconds);

    const TuneOutcome failure =
        time.failure.starts_with("Compil") ? TuneOutcome::compile_failed : TuneOutcome::launch_failed;
    TuneTrial& trial = trials.emplace_back(
        TuneTrial{{}, time.milliseconds ? TuneOutcome::timed : failure, time.milliseconds, time.failure});
    for (std::size_t at = 0; at < point->size(); ++at)
      trial.values[space_.axes[at].name()] = space_.axes[at].value((*point)[at]);
  }
  return trials;
}

} // namespace kiln::tuning
