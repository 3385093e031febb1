#include "rtc/attach_tuning/tuner/tuned_application.hpp"

#include "rtc/toolchain/elf.hpp"
#include "src/json/encoding.hpp"

#include <algorithm>

namespace kiln::rtc::attach {
namespace {

DeviceInfo busiest_gpu(const Profile& profile) {
  std::map<std::string, double> times;
  for (const KernelProfile& kernel : profile.kernels) times[kernel.id.device] += kernel.milliseconds;
  const KernelProfile& any =
      *std::ranges::max_element(profile.kernels, {}, [&](const auto& own) { return times[own.id.device]; });
  return {.name = any.id.device, .target = any.target, .driver = any.driver, .index = any.device_index};
}

Settings settings_from(const std::vector<std::filesystem::path>& paths,
                       const std::shared_ptr<const recompile::Sources>& files, const DeviceInfo& gpu) {
  application::Configuration configuration;
  for (const std::filesystem::path& path : paths) configuration.add(path, read_text_file(path, "override file"));
  if (files->holds_defaults) configuration.hold(files->defaults().name, files->defaults().text);
  return configuration.settings(configuration.program(files), Target(gpu.target).with_device_name(gpu.name));
}

} // namespace

TunedApplication::TunedApplication(const Profile& profile, const std::vector<std::filesystem::path>& configuration)
    : gpu(busiest_gpu(profile)), paths(profile.files.begin(), profile.files.end()),
      files(std::make_shared<const recompile::Sources>(paths)), settings(settings_from(configuration, files, gpu)) {
  for (std::size_t at = 0; at < files->modules(); ++at) digest = digest.then(files->part(at).module.bytes);
  for (const params::Kernel& kernel : params::resolve(settings).kernels) {
    if (!kernel.built) continue;
    for (const auto& [module, symbol] : files->places[kernel.in_application]) {
      const application::Files::Part& part = files->part(module);
      places_[{paths[part.file], part.module.address, symbol}] = {kernel.key, kernel.in_application, module, symbol};
    }
  }
}

std::optional<TunedApplication::Place> TunedApplication::place_of(const KernelId& id) const {
  const auto found = places_.find({id.file, id.module, id.symbol});
  return found == places_.end() ? std::nullopt : std::optional(found->second);
}

std::string TunedApplication::name_of(const KernelId& id) const {
  const std::optional<Place> place = place_of(id);
  return place ? place->key : demangle_symbol(id.symbol);
}

const params::Kernel& kernel_with_key(const Settings& settings, const std::string& key) {
  return *std::ranges::find(params::resolve(settings).kernels, key, &params::Kernel::key);
}

} // namespace kiln::rtc::attach
