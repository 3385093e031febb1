#include "tools/launcher/defaults.hpp"

#include "rtc/recompile/recompile.hpp"
#include "rtc/recompile/sources.hpp"
#include "src/emit/attached.hpp"
#include "src/json/encoding.hpp"
#include "src/source/builtin.hpp"
#include "src/support/publish.hpp"
#include "src/target/limits.hpp"
#include "src/target/selector.hpp"

#include <algorithm>

namespace kiln::launcher {
namespace {

constexpr std::size_t all_of_them = std::numeric_limits<std::size_t>::max();

/// As an application that has no code yet.
Program program_in(const std::string& file) {
  const std::string text = read_text_file(file, "defaults file");
  rtc::application::Configuration configuration;
  configuration.hold(file, text);
  const auto application = std::make_shared<rtc::recompile::Sources>(std::vector<std::filesystem::path>());
  application->holds_defaults = true;
  return configuration.program(application);
}

bool is_a_target(const std::string& selector) {
  return Selector::is_valid(selector) && (selector.starts_with("sm_") || selector.starts_with("gfx"));
}

} // namespace

Defaults::Defaults(const Request& request, std::vector<std::string> selectors)
    : program_(program_in(request.defaults)), selectors_(std::move(selectors)),
      copy_for_editors_(request.copy_for_editors) {
  const std::vector<std::string> devices = params::device_selectors(for_known_gpus({}, 1).front());
  if (!devices.empty())
    throw InputError(Diagnostic{.where = {request.defaults},
                                .message = "a build cannot tell whether it is for 'device:" + devices.front() +
                                           "'; move those values to an override file"});
}

std::vector<Settings> Defaults::for_known_gpus(const std::vector<std::string>& selectors, std::size_t most) const {
  std::vector<std::string> names{"sm_90", "gfx90a"};
  std::ranges::transform(known_architectures(), std::back_inserter(names),
                         [](const Limits& row) { return std::string(row.architecture); });
  std::ranges::copy(selectors, std::back_inserter(names));
  std::vector<Settings> all;
  std::exception_ptr first_fault;
  for (std::size_t at = 0; at < names.size() && all.size() < most; ++at) {
    const auto matches = [&](const std::string& selector) { return Selector(selector).matches(Target(names[at])); };
    if (!is_a_target(names[at]) || (!selectors.empty() && std::ranges::none_of(selectors, matches))) continue;
    try {
      const Settings settings(program_, Target(names[at]));
      settings.check();
      // They may name variants, such as sm_90a.
      if (all.empty()) std::ranges::copy(params::selectors(settings), std::back_inserter(names));
      all.push_back(settings);
    } catch (const InputError&) {
      if (!first_fault) first_fault = std::current_exception();
    }
  }
  if (all.empty() && first_fault) std::rethrow_exception(first_fault);
  if (all.empty()) throw InputError("--target " + selectors.front() + " matches no GPU");
  return all;
}

std::vector<Settings> Defaults::for_targets(const std::vector<Target>& targets,
                                            const std::vector<std::string>& reads) const {
  std::vector<Settings> all;
  for (const Target& target : targets) all.emplace_back(program_, target).check();
  return all.empty() ? for_known_gpus(selectors_, depends_on_the_target(reads) ? all_of_them : 1) : all;
}

bool Defaults::depends_on_the_target(const std::vector<std::string>& keys) const {
  const std::set<std::string> by_target = params::keys_by_target(for_known_gpus({}, 1).front());
  return std::ranges::any_of(keys, [&](const std::string& key) { return by_target.contains(key); });
}

std::vector<Target> Defaults::targets_not_served(const Record& record, bool has_targets) const {
  std::vector<Target> targets;
  for (const Settings& settings :
       depends_on_the_target(record.reads) ? for_known_gpus({}, all_of_them) : std::vector<Settings>()) {
    const std::vector<std::string> values = rtc::recompile::values_of(settings, record.reads);
    const auto runs = [&](const Record::Version& version) {
      return !has_targets || version.ir == Digest{} || version.may_run_on(settings.target());
    };
    if (std::ranges::count(record.versions, values, &Record::Version::values) == 0 &&
        std::ranges::any_of(record.versions, runs))
      targets.push_back(settings.target());
  }
  return targets;
}

std::string Defaults::write_headers(const std::filesystem::path& parent, const Targets& targets,
                                    const std::string& source) const {
  const std::vector<Settings> all = for_targets(targets.all);
  std::map<std::string, std::string> files = emit::attached_headers(
      all.front(), targets.all.empty() ? std::vector<Settings>() : all, source, targets.architectures);
  files[program_.name() + "/value.hpp"] = emit::value_header(for_known_gpus({}, 1).front());
  for (const source::BuiltinHeader& builtin : source::builtin_headers())
    if (builtin.group == "all" && builtin.name.starts_with("kiln/device"))
      files[std::string(builtin.name)] = builtin.text;
  // Named after its content, since many compiles write it at once.
  Digest digest;
  for (const auto& [name, text] : files) digest = digest.then(text);
  const std::filesystem::path folder = (parent / ".kiln" / digest.hex().substr(0, 16)).lexically_normal();
  for (const auto& [name, text] : files) {
    update_file(folder / name, text);
    if (!copy_for_editors_.empty()) update_file(std::filesystem::path(copy_for_editors_) / name, text);
  }
  return folder;
}

} // namespace kiln::launcher
