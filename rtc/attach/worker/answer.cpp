#include "rtc/attach/worker/answer.hpp"

#include "rtc/application/host_file.hpp"
#include "rtc/attach/worker/gpus.hpp"
#include "rtc/attach/worker/replacements.hpp"
#include "rtc/build/build.hpp"
#include "rtc/cache/snapshot.hpp"
#include "rtc/image/staleness.hpp"
#include "rtc/recompile/sources.hpp"
#include "src/emit/attached.hpp"
#include "src/json/encoding.hpp"
#include "src/support/lists.hpp"
#include "src/support/places.hpp"
#include "src/support/text.hpp"
#include "src/support/wire.hpp"

#include <algorithm>

namespace kiln::rtc::attach {
namespace {

using application::Configuration;
using application::Files;

/// What to say of each kernel that the configuration names, if no module has it.
std::vector<Named> look_for_names(const Configuration& configuration, const Files& files) {
  const std::vector<std::string> keys = transformed(files.kernels, &Files::Kernel::key);
  std::vector<Named> named;
  for (const auto& [key, where] : configuration.kernels()) {
    named.push_back({key});
    if (std::ranges::binary_search(keys, key)) continue;
    Diagnostic unknown{.where = where, .key = key, .notes = files.unread()};
    if (!unknown.notes.empty()) {
      unknown.message = "no module that kiln can read has a kernel " + quote(key) + suggestion(key, keys);
      throw InputError(unknown);
    }
    unknown.level = Level::warning;
    const std::string similar = suggestion(key, keys);
    unknown.message = "no attached module had a kernel " + quote(key) + ", so its values were not used" + similar;
    named.back().suggests = !similar.empty();
    if (similar.empty())
      unknown.notes = {
          {.message = "`kiln explain` lists the keys; each shared library with kernels has to be attached too"}};
    named.back().unknown = unknown.text() + '\n';
  }
  return named;
}

/// The loader gives an exported template's instance one address in all files, and the runtime keeps whichever module
/// registers that first.
void refuse_shared_kernels(const Reply& reply, const Query& query) {
  for (const Replacement& replacement : reply.replacements) {
    for (const Override& kernel : replacement.overrides) {
      if (kernel.copy.empty()) continue;
      if (!application::has_dynamic_symbol(query.files[replacement.file], kernel.symbol)) continue;
      for (std::size_t at = 0; at < query.files.size(); ++at) {
        const std::filesystem::path& other = query.files[at];
        if (std::ranges::count(reply.read, at) != 0 || !application::has_dynamic_symbol(other, kernel.symbol)) continue;
        const Files files({other});
        for (std::size_t own = 0; own < files.kernels.size(); ++own)
          if (std::ranges::count(files.places[own], kernel.symbol, &Application::Place::symbol) != 0)
            throw InputError("KILN_CONFIG cannot change " + files.kernels[own].name + ", since " + other.string() +
                             " has that kernel too and is not attached; link it with kiln::attach");
      }
    }
  }
}

void add_values(Reply& reply, const Settings& settings) {
  const GpuValues& own =
      reply.values.emplace_back(GpuValues{capability_of(settings.target()), emit::value_table(settings)});
  reply.changes_values =
      reply.changes_values || own.table != emit::value_table(Settings(settings.program(), settings.target()));
}

Reply work_out(const Query& query, Configuration configuration, const std::vector<DeviceInfo>& gpus,
               detail::Scheduler& scheduler) {
  std::vector<std::filesystem::path> paths;
  std::vector<std::uint64_t> positions;
  for (std::size_t at = 0; at < query.files.size(); ++at) {
    const std::filesystem::path& file = query.files[at];
    if (at != 0 && !application::is_attached(file) && !(query.is_preloaded && application::has_shared_runtime(file)))
      continue;
    paths.push_back(file);
    positions.push_back(at);
  }
  const auto files = std::make_shared<recompile::Sources>(
      paths, recompile::Sources::Defaults{query.defaults.path, query.defaults.bytes});
  const auto& [name, text] = files->defaults();
  if (files->holds_defaults) configuration.hold(name, text);
  Reply reply{.named = look_for_names(configuration, *files), .read = positions};
  if (files->holds_defaults) reply.configuration = {{name, text, true}};
  std::set<std::string> expected;
  for (const Named& each : reply.named) expected.insert(each.key);
  files->restrict_to(configuration.words(), expected);
  const Program program = configuration.program(files);

  const std::vector<Settings> all = transformed(gpus, [&](const DeviceInfo& gpu) {
    return configuration.settings(program, Target(gpu.target).with_device_name(gpu.name));
  });
  for (const Diagnostic& notice : all.front().notices()) reply.messages += notice.text() + '\n';
  for (const Settings& settings : all) {
    if (files->has_records()) add_values(reply, settings);
    const auto is_other_source = [&](const std::string& source) {
      return std::ranges::any_of(params::resolve(settings).kernels, [&](const params::Kernel& kernel) {
        const std::string then = kernel.variants.empty() ? "" : tuned_code(source, kernel.key);
        return !then.empty() && then != files->parameters(kernel.in_application, settings.target()).code;
      });
    };
    for (const Diagnostic& notice : stale_tuning(settings, "", is_other_source)) reply.messages += notice.text() + '\n';
  }
  reply.replacements = replacements_for(*files, all, gpus, scheduler);
  for (Replacement& replacement : reply.replacements) replacement.file = positions.at(replacement.file);
  refuse_shared_kernels(reply, query);
  return reply;
}

/// The files, other than the application's and the configuration, that could change a reply.
std::vector<std::string> tools_for(Backend backend, const DeviceInfo& gpu) {
  std::vector<std::string> files;
  for (const int toolkit : {12, 13}) try {
      const Toolchain toolchain = detail::find_assembler(backend, toolkit, gpu);
      files.insert(files.end(), toolchain.files.begin(), toolchain.files.end());
      files.push_back(toolchain.companion);
    } catch (const UnavailableError&) {
      files.emplace_back();
    }
  return files;
}

/// A warm start reads no module: the cache has the whole reply, for as long as no file behind it changes.
Reply remembered_reply(Query& query, std::string& notices) {
  CompileOptions options{.on_notice = [&](const Diagnostic& notice) { notices += notice.text() + '\n'; }};
  Cache cache(options.cache, nullptr);
  const DeviceList gpus = gpus_of_the_node(query.backend, cache);
  if (gpus.devices.empty()) return {.no_gpu = gpus.reason};

  if (query.configuration.empty())
    for (const std::filesystem::path& file : paths_in_variable("KILN_CONFIG"))
      query.configuration.push_back({file, read_text_file(file, "override file")});
  Configuration configuration;
  for (const ConfigFile& file : query.configuration) configuration.add(file.path, file.bytes);
  options.bundles = paths_in_variable("KILN_BUNDLE");
  std::vector<std::string> files = tools_for(query.backend, gpus.devices.front());
  files.insert(files.end(), query.files.begin(), query.files.end());
  files.insert(files.end(), options.bundles.begin(), options.bundles.end());
  const auto snapshot = cache::Snapshot::of_files(files);
  Digest key = snapshot.stat_signature().then(configuration.digest()).then(query.is_preloaded ? "preloaded" : "linked");
  key = key.then(query.defaults.bytes);
  for (const DeviceInfo& gpu : gpus.devices) key = key.then(gpu.name).then(gpu.target).then(gpu.driver);
  if (const std::optional<std::string> known = cache.noted(key)) return wire::unpack<Reply>(*known);

  detail::Scheduler scheduler(options);
  Reply reply = work_out(query, std::move(configuration), gpus.devices, scheduler);
  if (snapshot.settled()) cache.note(key, wire::pack(reply));
  return reply;
}

} // namespace

Reply answer(Query query) {
  std::string notices;
  Reply reply;
  try {
    reply = remembered_reply(query, notices);
    reply.configuration.insert(reply.configuration.begin(), query.configuration.begin(), query.configuration.end());
    for (const char* variable : {"CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT"})
      if (query.backend == Backend::cuda && !reply.replacements.empty() && environment(variable) == "1")
        throw InputError(std::string(variable) +
                         " makes the driver refuse the machine code that KILN_CONFIG gives; unset one of them");
  } catch (const Error& error) {
    reply = {.exit_code = exit_code(error), .messages = error.what() + std::string("\n")};
  } catch (const std::exception& error) {
    reply = {.exit_code = 1, .messages = std::string("error: ") + error.what() + '\n'};
  }
  reply.messages.insert(0, notices);
  return reply;
}

} // namespace kiln::rtc::attach
