#include "tools/kiln/application.hpp"

#include "rtc/application/host_file.hpp"
#include "rtc/recompile/sources.hpp"
#include "src/json/encoding.hpp"
#include "src/support/input.hpp"
#include "src/support/lists.hpp"
#include "src/support/text.hpp"
#include "tools/kiln/json_output.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::cli {
namespace {

constexpr std::string_view elf = "\177ELF";
constexpr std::string_view archive = "!<ar";

#if KILN_HAS_ATTACH
using rtc::application::Configuration;
using rtc::recompile::Sources;

std::shared_ptr<const Sources> read_application(const std::filesystem::path& path) {
  if (read_start(path, archive.size()) == archive)
    throw InputError(Diagnostic{
        .where = {path}, .message = "kiln reads no static library; name its objects, or the file that it goes into"});
  auto [paths, missing] = rtc::application::libraries_of(path);
  if (!missing.empty())
    print({.level = Level::warning,
           .where = {path},
           .message =
               "kiln cannot find " + abridge(missing) + ", and leaves out any kernels there; set LD_LIBRARY_PATH"});
  paths.insert(paths.begin(), path);
  auto files = std::make_shared<const Sources>(paths);
  if (files->kernels.empty())
    throw InputError(Diagnostic{.where = {path},
                                .message = files->unread().empty()
                                               ? "this file has no CUDA or HIP kernel that it registers with a runtime"
                                               : "kiln can read no kernel of this file",
                                .notes = files->unread()});
  for (const auto& [where, message] : files->unread())
    print({.level = Level::warning, .where = where, .message = message});
  return files;
}

void require_code(const params::Application& application, const Target& target) {
  for (std::size_t kernel = 0; kernel < application.kernels.size(); ++kernel)
    if (application.built(kernel, target)) return;
  const std::vector<std::string> names = transformed(application.targets, &Target::name);
  throw InputError(
      Diagnostic{.where = {application.file},
                 .message = "none of its code runs on " + target.name() + "; it was built for " + abridge(names, 20)});
}

std::optional<Subject> open_application(const Flags& flags) {
  Configuration configuration;
  std::error_code missing;
  if (!is_compiled(flags.program) && std::filesystem::is_regular_file(flags.program, missing))
    configuration.add(flags.program, read_text_file(flags.program, "defaults file"));
  const std::filesystem::path path =
      is_compiled(flags.program) ? std::filesystem::path(flags.program) : configuration.application();
  if (path.empty()) return std::nullopt;
  if (!flags.uses.empty()) throw InputError("--uses is for sources, and " + path.string() + " is compiled");
  for (const std::string& file : flags.configs) configuration.add(file, read_text_file(file, "override file"));
  const std::shared_ptr<const Sources> files = read_application(path);
  if (files->holds_defaults) configuration.hold(files->defaults().name, files->defaults().text);
  const Program program = configuration.program(files);
  const auto settings = [=, assignments = flags.assignments](const Target& target) {
    require_code(*files, files->as_run(target));
    Settings result = configuration.settings(program, target);
    for (const std::string& assignment : assignments) result.apply_assignment(assignment);
    return result;
  };
  return Subject{program, settings, files.get()};
}
#else
std::optional<Subject> open_application(const Flags& flags) {
  if (is_compiled(flags.program))
    throw UnavailableError("this kiln was built without KILN_WITH_ATTACH, so it reads no application");
  return std::nullopt;
}
#endif

/// 0 unless it is the same in all modules and on all targets. A bound that the file leaves out stays as it was built.
int common_bound(const params::Application& application, std::size_t kernel, int params::BuiltKernel::* bound) {
  std::set<int> values;
  for (const Target& target : application.targets)
    if (const std::optional<params::BuiltKernel> built = application.built(kernel, target))
      values.insert(built->is_uniform ? (*built).*bound : 0);
  return values.size() == 1 ? *values.begin() : 0;
}

} // namespace

bool is_compiled(const std::string& file) {
  std::error_code missing;
  if (!std::filesystem::is_regular_file(file, missing)) return false;
  const std::string start = read_start(file, elf.size());
  return start == elf || start == archive;
}

Subject open_subject(const Flags& flags) {
  if (std::error_code error;
      !std::filesystem::exists(flags.program, error) && !error && !flags.program.ends_with(".json"))
    throw InputError(Diagnostic{.where = {flags.program}, .message = "there is no such application or defaults file"});
  if (std::optional<Subject> application = open_application(flags)) return *application;
  const Program program = flags.read_program();
  return {program, [&flags, program](const Target& target) { return flags.settings(program, target); }};
}

void print_defaults(const Flags& flags, const std::string& name) {
  constexpr std::size_t longest_doc = 160;
  const Subject subject = open_subject(flags);
  const params::Application& application = *subject.application;
  if (application.holds_defaults) return fmt::print("{}", params::sources_of(subject.program).text);
  Json::object_t kernels;
  for (const auto& [key, spelled] : application.kernels) {
    Json entry{{"doc", spelled.size() > longest_doc ? spelled.substr(0, longest_doc) + "..." : spelled}};
    for (const auto& [bound, member] : {std::pair("threads", &params::BuiltKernel::threads),
                                        std::pair("min_blocks", &params::BuiltKernel::min_blocks),
                                        std::pair("max_registers", &params::BuiltKernel::max_registers)})
      if (const int value = common_bound(application, kernels.size(), member); value != 0) entry[bound] = value;
    kernels.push_back({key, std::move(entry)}); // Inserting by key would search all the earlier ones.
  }
  print_json({{"format", 1},
              {"name", name.empty() ? subject.program.name() : name},
              {"application", flags.program},
              {"kernels", kernels}});
}

} // namespace kiln::cli
