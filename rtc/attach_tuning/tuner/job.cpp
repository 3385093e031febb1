#include "rtc/attach_tuning/tuner/job.hpp"

#include "rtc/tune/output/text.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

namespace kiln::rtc::attach {

TuneOptions Job::options() const {
  return {.strategy = request.flags.strategy.value_or(TuneStrategy::model),
          .seed = request.flags.seed.value_or(0),
          .on_progress = request.on_progress};
}

std::filesystem::path Job::folder_for(const tuning::SettingsSpace& space, const std::string& what) const {
  tuning::Conditions conditions{.program = settings.program().name(),
                                .device = application.gpu.name,
                                .target = application.gpu.target,
                                .compiler = application.gpu.driver,
                                .source = application.digest.hex(),
                                .kernels = {{"command", request.runs.command.arguments}},
                                .measure = what + (request.flags.flush_cache ? " with a flushed cache" : "")};
  Digest current;
  for (const Parameter& parameter : settings.parameters())
    current = current.then(parameter.name).then(parameter.value.value_or("").text());
  conditions.current["all"] = current.hex();
  for (const tuning::Axis& axis : space.space().axes) {
    constexpr std::uint64_t most_listed = 100;
    conditions.space[axis.name()] = {std::to_string(axis.size())};
    for (std::uint64_t at = 0; at < std::min(axis.size(), most_listed); ++at)
      conditions.space[axis.name()].push_back(axis.value(at).text());
  }
  return tuning::search_folder(journal, conditions, nullptr);
}

std::map<std::string, std::string> json_literals(const std::map<std::string, Value>& values) {
  std::map<std::string, std::string> literals;
  for (const auto& [key, value] : values) literals[key] = tuning::json_literal(value);
  return literals;
}

std::string override_text(const std::map<std::string, std::string>& values) {
  std::vector<std::string> members;
  members.reserve(values.size());
  for (const auto& [key, json] : values) members.push_back(fmt::format(R"("{}": {})", key, json));
  return R"({"set": {)" + join(members, ", ") + "}}\n";
}

} // namespace kiln::rtc::attach
