#include "rtc/tune/supervision.hpp"

#include "src/support/digest.hpp"
#include "src/support/publish.hpp"
#include "src/support/system.hpp"

#include <nlohmann/json.hpp>
#include <unistd.h>

namespace kiln::tuning {
namespace {

constexpr const char* folder_variable = "KILN_TUNE_SUPERVISOR";
/// The command and the application may be of different releases. Both ignore keys that they do not know.
constexpr int options_format = 1;

// MessagePack, because a path need not be UTF-8.
void write_packed(const std::filesystem::path& path, const nlohmann::json& content) {
  std::string bytes;
  nlohmann::json::to_msgpack(content, bytes);
  write_file(path, bytes);
}

nlohmann::json read_packed(const std::filesystem::path& path) {
  return nlohmann::json::from_msgpack(read_file(path).value_or(""), true, false);
}

template <class T> void put(nlohmann::json& to, const char* key, const std::optional<T>& value) {
  if (value) to[key] = *value;
}

template <class T> void take(const nlohmann::json& from, const char* key, std::optional<T>& to) {
  if (from.contains(key)) to = from[key].get<T>();
}

} // namespace

std::optional<std::string> rank() {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"})
    if (auto number = environment(name)) return number;
  return std::nullopt;
}

std::string SupervisorOptions::send() const {
  const auto full = [](const std::filesystem::path& path) {
    return path.empty() ? std::string() : std::filesystem::absolute(path).string();
  };
  nlohmann::json given{
      {"format", options_format}, {"output", full(output)}, {"report", full(report)}, {"journal", full(journal)}};
  given["flush_cache"] = flush_cache;
  given["tolerance"] = tolerance;
  put(given, "evaluations", evaluations);
  put(given, "milliseconds", milliseconds);
  put(given, "seed", seed);
  put(given, "strategy", strategy);
  write_packed(folder / "orders", given);
  return std::string(folder_variable) + "=" + full(folder);
}

SupervisorOptions SupervisorOptions::received() {
  SupervisorOptions supervisor{.folder = environment(folder_variable).value_or("")};
  const nlohmann::json given = supervisor.folder.empty() ? nlohmann::json() : read_packed(supervisor.folder / "orders");
  if (!given.is_object()) return {}; // The variable has reached another machine.
  if (given.value("format", 0) != options_format)
    throw InputError("this `kiln tune` is too new for the application's kiln library; use the command of that release");
  take(given, "evaluations", supervisor.evaluations);
  take(given, "milliseconds", supervisor.milliseconds);
  take(given, "seed", supervisor.seed);
  take(given, "strategy", supervisor.strategy);
  supervisor.output = given.value("output", "");
  supervisor.report = given.value("report", "");
  supervisor.journal = given.value("journal", "");
  supervisor.flush_cache = given.value("flush_cache", false);
  supervisor.tolerance = given.value("tolerance", "");
  return supervisor;
}

void SupervisorOptions::apply(TuneOptions& options) const {
  if (!tolerance.empty())
    throw InputError("--tolerance is for an attached application; this one calls kiln::tune(), so give its step a "
                     "`check` that allows the difference");
  // Other arguments or another output suggest other data. Ranks share a search whatever they are given.
  const Digest caller = folder.empty() || rank()
                            ? Digest()
                            : Digest::of(read_file("/proc/self/cmdline").value_or("")).then(options.output.native());
  if (evaluations || milliseconds) {
    options.evaluations = evaluations.value_or(0);
    options.time = std::chrono::milliseconds(milliseconds.value_or(0));
  }
  options.seed = seed.value_or(options.seed);
  options.strategy = strategy.value_or(options.strategy);
  options.flush_cache = options.flush_cache || flush_cache;
  if (!output.empty()) options.output = output;
  if (!report.empty()) options.report = report;
  if (!journal.empty()) options.journal = journal;
  if (options.journal.empty() && !folder.empty()) options.journal = folder / "journal" / caller.hex();
}

int SupervisorOptions::count_search(const std::string& name) const {
  int earlier = 0;
  const std::string start = Digest::of(rank().value_or("")).then(name).hex() + "-";
  while (!create_file(folder / "activities" / (start + std::to_string(earlier)), "")) ++earlier;
  return earlier;
}

void announce(const SupervisorOptions& supervisor, const Activity& activity) {
  if (supervisor.folder.empty()) return;
  write_packed(supervisor.folder / "activities" / (std::to_string(::getpid()) + ".now"),
               {{"what", activity.what},
                {"failure_file", activity.failure_file.string()},
                {"allowed_seconds", activity.allowed_seconds},
                {"clock", activity.clock}});
}

std::vector<Activity> activities(const SupervisorOptions& supervisor) {
  std::vector<Activity> found;
  std::error_code none_yet;
  for (const auto& file : std::filesystem::directory_iterator(supervisor.folder / "activities", none_yet)) {
    if (file.path().extension() != ".now") continue;
    if (const nlohmann::json now = read_packed(file.path()); now.is_object())
      found.push_back({now.value("what", ""), now.value("failure_file", ""), now.value("allowed_seconds", 0.0),
                       now.value("clock", 0.0)});
  }
  return found;
}

void forget_activities(const SupervisorOptions& supervisor) {
  std::filesystem::remove_all(supervisor.folder / "activities");
}

} // namespace kiln::tuning
