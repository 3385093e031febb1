#include "rtc/tune/conditions.hpp"

#include "rtc/image/image_data.hpp"
#include "rtc/image/staleness.hpp"
#include "rtc/tune/journal.hpp"
#include "src/params/resolved.hpp"
#include "src/support/access.hpp"
#include "src/support/digest.hpp"
#include "src/support/lists.hpp"
#include "src/support/publish.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"

#include <kiln/compile.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

namespace kiln::tuning {
namespace {

/// Of every file in a search's folder. Keys may be added to them; any other change needs a new number.
constexpr int journal_format = 1;
constexpr const char* conditions_file = "search.json";

std::vector<std::string> declared_choices(const Parameter& parameter) {
  if (parameter.values.empty() && parameter.min && parameter.max)
    return {"min " + parameter.min->text(), "max " + parameter.max->text(), fmt::format("step {}", parameter.step)};
  return transformed(parameter.values, &Value::text);
}

std::string stored_text(const Conditions& c) {
  nlohmann::ordered_json all{{"format", journal_format}, {"program", c.program},
                             {"device", c.device},       {"target", c.target},
                             {"compiler", c.compiler},   {"source", c.source},
                             {"kernels", c.kernels},     {"current", c.current},
                             {"space", c.space},         {"host_parameters", c.host_parameters}};
  if (!c.measure.empty()) all["measure"] = c.measure;
  if (!c.libraries.empty()) all["libraries"] = c.libraries;
  return all.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

/// Null if it is missing or damaged.
nlohmann::json read_conditions(const std::filesystem::path& file) {
  nlohmann::json stored = nlohmann::json::parse(read_journal_file(file).value_or(""), nullptr, false);
  if (!stored.is_object() || !stored["format"].is_number_integer()) return nullptr;
  if (stored["format"] > journal_format)
    throw InputError(Diagnostic{.where = {.file = file.string()},
                                .message = fmt::format("this journal has format {}, and this kiln reads format {}; it "
                                                       "needs a newer kiln, or use another folder",
                                                       stored["format"].dump(), journal_format)});
  return stored;
}

bool vary_the_same(const nlohmann::json& a, const nlohmann::json& b) {
  return a.size() == b.size() &&
         std::ranges::all_of(a.items(), [&](const auto& parameter) { return b.contains(parameter.key()); });
}

/// A name that only one side has is a setting of another release, or one that the source does not read.
bool agree(const nlohmann::json& a, const nlohmann::json& b) {
  if (!a.is_object() || !b.is_object()) return a == b;
  return std::ranges::all_of(
      a.items(), [&](const auto& member) { return b.value(member.key(), member.value()) == member.value(); });
}

} // namespace

Conditions conditions_of(const Device& device, const Image& current, const std::vector<std::string>& varied,
                         const TuneOptions& options) {
  const Settings& settings = current.settings();
  const std::set<std::string> on_host(options.host_parameters.begin(), options.host_parameters.end());
  Conditions conditions{.program = settings.program().name(),
                        .device = device.info().name,
                        .target = device.target().name(),
                        .compiler = current.compiler(),
                        .source = rtc::source_digest(settings, &current),
                        .host_parameters = {on_host.begin(), on_host.end()},
                        .measure = options.objective + (options.flush_cache ? " with a flushed cache" : "")};
  for (const params::Kernel& kernel : params::resolve(settings).kernels) {
    if (kernel.source.empty() || !kernel.on_backend) continue;
    std::vector<std::string>& build = conditions.kernels[kernel.name];
    build = {kernel.source, kernel.entry, kernel.defines ? "defines" : "no defines"};
    build.insert(build.end(), kernel.options.begin(), kernel.options.end());
    // What is at its default is left out, so that the journals of releases without it still match.
    if (kernel.compiler == params::CompilerKind::full) build.emplace_back("full compiler");
    if (kernel.threads_at_launch) build.emplace_back("threads at launch");
    if (kernel.late_bounds) build.emplace_back("late bounds");
    if (kernel.link) {
      build.emplace_back("link");
      for (const params::LinkedSource& linked : *kernel.link) {
        build.push_back(linked.path);
        if (linked.own_options) build.insert(build.end(), linked.options.begin(), linked.options.end());
      }
    }
  }
  for (const detail::BinaryData& binary : detail::Access::impl(current).binaries)
    for (const source::Discovered& discovered : binary.compiled.provenance.discovered)
      for (const auto& [name, digest] : discovered.libraries) conditions.libraries[name] = digest;
  for (const Parameter& parameter : settings.parameters())
    conditions.current[parameter.name] = parameter.value ? parameter.value->text() : parameter.origin.expression;
  for (const std::string& name : varied) conditions.space[name] = declared_choices(settings.parameter(name));
  return conditions;
}

Digest digest_of(const Conditions& conditions) { return Digest::of(stored_text(conditions)); }

std::filesystem::path search_folder(const std::filesystem::path& journal, const Conditions& conditions,
                                    const NoticeHandler& on_notice) {
  const std::string text = stored_text(conditions);
  nlohmann::json wanted = nlohmann::json::parse(text);
  std::set<std::filesystem::path> folders;
  std::error_code none_yet;
  for (const auto& entry : std::filesystem::directory_iterator(journal, none_yet))
    if (entry.path().filename().string().starts_with(conditions.program + "-")) folders.insert(entry.path());

  // By content and not by name, so that keys which another release adds make no difference.
  std::vector<std::string> nearest;
  for (const std::filesystem::path& folder : folders) {
    nlohmann::json stored = read_conditions(folder / conditions_file);
    if (stored.is_null() || stored["device"] != wanted["device"] || stored["target"] != wanted["target"] ||
        !vary_the_same(wanted["space"], stored["space"]))
      continue;
    std::vector<std::string> changed;
    for (const auto& [key, words] : {std::pair{"compiler", "the compiler"},
                                     {"source", "the kernels' source"},
                                     {"kernels", "the kernels' entries or options"},
                                     {"current", "the current values"},
                                     {"space", "the values to try"},
                                     {"host_parameters", "host_parameters"},
                                     {"measure", "what is measured"}})
      if (!agree(stored[key], wanted[key])) changed.emplace_back(words);
    // Journals of 1.0 and 1.1 list none.
    if (stored.contains("libraries") && !agree(stored["libraries"], wanted["libraries"]))
      changed.emplace_back("a header in system_include_dirs");
    if (changed.empty()) return folder;
    if (nearest.empty() || changed.size() < nearest.size()) nearest = std::move(changed);
  }
  if (!nearest.empty() && on_notice)
    on_notice({.level = Level::notice,
               .where = {.file = journal.string()},
               .message = "this search starts afresh, since " + join(nearest, " and ") + " changed"});

  // Ranks that start together come to the same name.
  std::filesystem::path folder =
      journal / fmt::format("{}-{}", conditions.program, Digest::of(text).hex().substr(0, 16));
  write_file(folder / conditions_file, text);
  return folder;
}

} // namespace kiln::tuning
