#include "rtc/image/launch_needs.hpp"

#include "src/params/launch_settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace kiln::rtc {

std::vector<Diagnostic> grid_syncs_without_key(const Settings& settings, const detail::BinaryData& binary) {
  std::vector<Diagnostic> found;
  for (std::size_t at = 0; at < binary.kernels.size(); ++at) {
    const params::Kernel& kernel = params::resolve(settings).kernels[binary.kernels[at]];
    if (!binary.compiled.symbols.kernels[at].syncs_grid || kernel.cooperative != 0) continue;
    // Unoptimised, any group's barrier has the grid's in it.
    if (std::ranges::count(kernel.options, "-G") + std::ranges::count(kernel.options, "--device-debug") != 0) continue;
    found.push_back(
        {.level = Level::warning,
         .where = kernel.declared,
         .message =
             kernel.name + R"( synchronises its grid, which fails at launch unless its entry has "cooperative": true)",
         .key = kernel.key + ".cooperative",
         .kernels = {kernel.name}});
  }
  return found;
}

std::vector<Diagnostic> contradicted_clusters(const Settings& settings, const detail::BinaryData& binary) {
  std::vector<Diagnostic> found;
  for (std::size_t at = 0; at < binary.kernels.size(); ++at) {
    const std::array<int, 3>& declared = binary.compiled.symbols.kernels[at].cluster;
    if (declared[0] == 0) continue;
    const params::Kernel& kernel = params::resolve(settings).kernels[binary.kernels[at]];
    if (!params::launch_setting("cluster")->is_in(kernel) || declared == kernel.cluster) continue;
    const std::string key = kernel.key + ".cluster";
    found.push_back({.where = kernel.declared,
                     .message = fmt::format("{} = [{}], but the source declares __cluster_dims__({})", key,
                                            fmt::join(kernel.cluster, ", "), fmt::join(declared, ", ")),
                     .key = key,
                     .kernels = {kernel.name},
                     .notes = params::value_notes(settings, {key})});
  }
  return found;
}

} // namespace kiln::rtc
