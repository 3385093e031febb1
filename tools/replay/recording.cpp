#include "tools/replay/recording.hpp"

#include "src/json/limits.hpp"
#include "src/support/text.hpp"

#include <kiln/error.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace kiln::tuning {
namespace {

InputError bad_recording(const std::string& file, const std::string& message, int line = 0) {
  return InputError(Diagnostic{.where = {.file = file, .line = line}, .message = message});
}

/// Python writes NaN and Infinity, and an interrupted run leaves its last two objects open. Lines keep their numbers.
std::string as_strict_json(std::string_view text) {
  std::string strict;
  strict.reserve(text.size() + 2);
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
  const std::string strict = as_strict_json(text);
  json::check_limits(strict, file);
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

std::string text_member(const nlohmann::json& object, const std::string& key, const std::string& otherwise) {
  const auto member = object.find(key);
  const std::string text = member != object.end() && member->is_string() ? member->get<std::string>() : "";
  return text.empty() ? otherwise : text;
}

/// Null if there is none.
const nlohmann::json& member_of(const nlohmann::json& object, const std::string& key) {
  static const nlohmann::json none;
  const auto found = object.find(key);
  return found == object.end() ? none : *found;
}

/// Of a list, the mean.
std::optional<double> number_in(const nlohmann::json& value) {
  if (value.is_number()) return value.get<double>();
  if (!value.is_array() || value.empty()) return std::nullopt;
  double sum = 0;
  for (const nlohmann::json& item : value) {
    if (!item.is_number()) return std::nullopt;
    sum += item.get<double>();
  }
  return sum / static_cast<double>(value.size());
}

/// The first, if there are several.
std::string objective_in(const nlohmann::json& named) {
  const nlohmann::json& first = named.is_array() && !named.empty() ? named.front() : named;
  return first.is_string() ? first.get<std::string>() : "time";
}

/// Neither format has to say which way is better. Kernel Tuner goes by the name too.
bool is_better_higher(const std::string& objective) {
  const std::string name = lower_case(objective);
  return has_any(name, {"fitness", "flop", "throughput", "bandwidth"}) || name.ends_with("/s") ||
         name.ends_with("/w") || name.ends_with("/j");
}

/// Nothing for a unit that is not a time's.
std::optional<double> milliseconds_in(std::string_view unit) {
  if (unit == "s" || unit.starts_with("sec")) return 1e3;
  if (unit == "ms" || unit.starts_with("mil")) return 1;
  if (unit == "us" || unit.starts_with("micro")) return 1e-3;
  if (unit == "ns" || unit.starts_with("nano")) return 1e-6;
  return std::nullopt;
}

std::vector<Value> values_in(const nlohmann::json& configuration, const std::vector<std::string>& names,
                             const std::string& entry, const std::string& file) {
  std::vector<Value> values;
  values.reserve(names.size());
  for (const std::string& name : names) {
    if (!configuration.contains(name)) throw bad_recording(file, fmt::format("{} has no \"{}\"", entry, name));
    values.push_back(value_from(configuration[name]));
  }
  return values;
}

void read_cache(const nlohmann::json& root, const std::string& file, Recording& recording) {
  const nlohmann::json& keys = member_of(root, "tune_params_keys");
  if (!keys.is_array() || keys.empty() || !std::ranges::all_of(keys, &nlohmann::json::is_string) ||
      !member_of(root, "cache").is_object())
    throw bad_recording(file, R"(a cache file of Kernel Tuner has a list of names, "tune_params_keys", and an object, )"
                              R"("cache"; a T4 file has a list, "results")");
  recording.names = keys.get<std::vector<std::string>>();
  recording.title =
      text_member(root, "kernel_name", "a kernel") + " on " + text_member(root, "device_name", "an unnamed device");
  if (recording.objective.empty()) recording.objective = objective_in(member_of(root, "objective"));
  for (const auto& [key, item] : root["cache"].items()) {
    const std::string failure =
        text_member(item, recording.objective, text_member(item, "time", text_member(item, "__error__", "")));
    recording.entries.push_back({values_in(item, recording.names, fmt::format("the entry \"{}\"", key), file),
                                 number_in(member_of(item, recording.objective)), number_in(member_of(item, "time")),
                                 failure});
  }
}

/// In the order of the file, as a cache file has them: a seed then gives both the same search.
std::vector<std::string> parameters_in_t4(std::string_view text, const nlohmann::json& first) {
  std::vector<std::string> names;
  for (const auto& [name, value] : first.items()) names.push_back(name);
  const std::size_t start = text.find("\"configuration\"");
  std::ranges::sort(names, {},
                    [&](const std::string& name) { return std::pair(text.find('"' + name + '"', start), name); });
  return names;
}

void read_t4(std::string_view text, const nlohmann::json& root, const std::string& file, Recording& recording) {
  const nlohmann::json& results = root["results"];
  if (results.empty() || !member_of(results.front(), "configuration").is_object() ||
      results.front()["configuration"].empty())
    throw bad_recording(file, R"(its "results" start with no "configuration")");
  recording.names = parameters_in_t4(text, results.front()["configuration"]);
  recording.title = file;
  if (recording.objective.empty()) recording.objective = objective_in(member_of(results.front(), "objectives"));
  const double usual_unit = milliseconds_in(text_member(member_of(root, "metadata"), "timeunit", "")).value_or(1);
  for (const nlohmann::json& result : results) {
    const std::string label = fmt::format("result {}", recording.entries.size() + 1);
    Recording::Entry& entry = recording.entries.emplace_back();
    entry.values = values_in(member_of(result, "configuration"), recording.names, label, file);
    std::optional<double> time = number_in(member_of(member_of(result, "times"), "runtimes"));
    double unit = usual_unit;
    for (const nlohmann::json& measurement : member_of(result, "measurements")) {
      const std::string name = text_member(measurement, "name", "");
      if (name == recording.objective) entry.value = number_in(member_of(measurement, "value"));
      if (name != "time") continue;
      time = number_in(member_of(measurement, "value"));
      unit = milliseconds_in(text_member(measurement, "unit", "")).value_or(usual_unit);
    }
    if (time) entry.milliseconds = *time * unit;
    if (const std::string state = text_member(result, "invalidity", "correct"); state != "correct")
      entry.failure = state;
    else if (member_of(result, "correctness") == 0)
      entry.failure = "correctness";
  }
}

} // namespace

Recording::Recording(std::string_view text, const std::string& file, const std::string& wanted) : objective(wanted) {
  const nlohmann::json root = parse_recording(text, file);
  if (member_of(root, "results").is_array())
    read_t4(text, root, file, *this);
  else
    read_cache(root, file, *this);
  const nlohmann::json& said = member_of(root, "objective_higher_is_better");
  is_maximised = said.is_boolean() && wanted.empty() ? said.get<bool>() : is_better_higher(objective);
  for (Entry& entry : entries) {
    if (!(entry.milliseconds > 0.0)) entry.milliseconds.reset();
    if (objective == "time") entry.value = entry.milliseconds;
    if (!entry.failure.empty()) entry.value.reset();
    if (!entry.value && entry.failure.empty()) entry.failure = "it has no " + objective;
  }
  if (std::ranges::none_of(entries, [](const Entry& entry) { return entry.value.has_value(); }))
    throw bad_recording(file, "no entry has a \"" + objective + '"');
}

} // namespace kiln::tuning
