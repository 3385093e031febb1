#include "rtc/image/checks.hpp"

#include "rtc/image/launch_needs.hpp"
#include "src/support/access.hpp"
#include "src/support/text.hpp"
#include "src/target/limits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace kiln::rtc {
namespace {

using detail::BinaryData;

/// 90 for `sm_90a`.
int compute_capability(const Target& target) {
  return leading_number(std::string_view(target.architecture()).substr(std::strlen("sm_")));
}

bool runs_cubin(const Target& device, const Target& code) {
  const int has = compute_capability(device);
  const int needs = compute_capability(code);
  // Tegra parts share a major version with desktop ones, but no code.
  constexpr std::array tegra{53, 62, 72, 87, 88, 101};
  if (code.name().ends_with('a') || std::ranges::count(tegra, has) != 0 || std::ranges::count(tegra, needs) != 0)
    return has == needs;
  return has / 10 == needs / 10 && has >= needs;
}

/// Code that says nothing of a feature runs with it on or off.
bool runs_code_object(const Target& device, const Target& code) {
  const auto conflicts = [&](std::string_view feature) {
    if (!feature.ends_with('+') && !feature.ends_with('-')) return false;
    const std::string opposite =
        std::string(feature.substr(0, feature.size() - 1)) + (feature.back() == '+' ? '-' : '+');
    return device.name().find(opposite) != std::string::npos;
  };
  return device.architecture() == code.architecture() && std::ranges::none_of(split(code.name(), ':'), conflicts);
}

void check_target(const Target& target, const DeviceInfo& device) {
  if (!runs_code(Target(device.target), target))
    throw InputError(fmt::format("the image was compiled for {}, which {} ({}) cannot run; compile for its target()",
                                 target.name(), device.name, device.target));
  if (target.warp_size() != device.warp_size)
    throw InputError(fmt::format("the image was compiled for {} with a warp size of {}, but this device ({}) runs {}",
                                 target.name(), target.warp_size(), device.name, device.warp_size));
}

void check_digest(const BinaryData& binary) {
  const std::vector<KernelSymbol>& symbols = binary.compiled.symbols.kernels;
  const auto holds = [](std::string_view bytes, const std::string& digest) {
    return !digest.empty() && ::memmem(bytes.data(), bytes.size(), digest.data(), digest.size()) != nullptr;
  };
  bool ok = symbols.size() == binary.kernels.size() && binary.probe_digests.size() == binary.kernels.size();
  for (std::size_t i = 0; ok && i < binary.kernels.size(); ++i) {
    const std::string& digest = binary.probe_digests[i];
    const bool searched = i > 0 && digest == binary.probe_digests[i - 1];
    ok = holds(symbols[i].probe_symbol, digest) && (searched || holds(binary.compiled.code, digest));
  }
  if (!ok)
    throw DeviceError(fmt::format("{} was not built from these settings and sources: it lacks their digest {}",
                                  binary.name, binary.digest));
}

/// One kernel of one binary, against its settings and the device.
struct KernelCheck {
  const Settings& settings;
  const params::Kernel& kernel;
  const Resources& resources;

  [[nodiscard]] Diagnostic about(std::string_view setting, std::string message) const {
    const std::string key = fmt::format("{}.{}", kernel.key, setting);
    return {.where = kernel.declared,
            .message = std::move(message),
            .key = key,
            .kernels = {kernel.name},
            .notes = params::value_notes(settings, {key})};
  }

  void warp_size() const {
    const int baked = settings.target().warp_size();
    if (resources.warp_size == baked) return;
    throw DeviceError(Diagnostic{.where = kernel.declared,
                                 .message = fmt::format("{} has a warp size of {} baked in, but its binary runs {}",
                                                        kernel.name, baked, resources.warp_size),
                                 .kernels = {kernel.name}});
  }

  /// A build refuses this, so only a damaged bundle can have it.
  void bounds() const {
    if (kernel.has_settings && resources.max_threads != 0 && resources.max_threads < kernel.block_size())
      throw DeviceError(about("threads", fmt::format("{}.threads = {}, but the launch bound in its binary is {}",
                                                     kernel.key, kernel.block_size(), resources.max_threads)));
  }

  void fits(const DeviceInfo& device) const {
    if (std::cmp_greater(std::int64_t{resources.shared_bytes} + kernel.shared_bytes, device.max_shared_bytes))
      throw InputError(about("shared_bytes", fmt::format("{} needs {} bytes of static and {} of dynamic shared memory, "
                                                         "but {} allows a block {} in all",
                                                         kernel.name, resources.shared_bytes, kernel.shared_bytes,
                                                         device.name, device.max_shared_bytes)));
    if (resources.registers == 0) return;
    const Occupancy resident = occupancy(settings.target(), kernel.block_size(), resources, 0);
    if (resident.blocks == 0 && resident.limited_by == "registers")
      throw InputError(
          about("threads", fmt::format("{} uses {} registers a thread, too many for a block of {} on {}", kernel.name,
                                       resources.registers, kernel.block_size(), settings.target().name())));
  }
};

std::vector<KernelCheck> checks_of(const Settings& settings, const BinaryData& binary) {
  std::vector<KernelCheck> checks;
  checks.reserve(binary.kernels.size());
  for (std::size_t i = 0; i < binary.kernels.size(); ++i)
    checks.push_back(
        {settings, params::resolve(settings).kernels[binary.kernels[i]], binary.compiled.symbols.kernels[i].resources});
  return checks;
}

void check_bounds(const Settings& settings, const BinaryData& binary) {
  for (const KernelCheck& check : checks_of(settings, binary)) {
    check.warp_size();
    check.bounds();
  }
  std::vector<Diagnostic> faults = contradicted_clusters(settings, binary);
  std::ranges::move(grid_syncs_without_key(settings, binary), std::back_inserter(faults));
  if (!faults.empty()) throw DeviceError(std::move(faults));
}

} // namespace

bool runs_code(const Target& device, const Target& code) {
  if (device.backend() != code.backend()) return false;
  if (code.backend() == Backend::cuda) return runs_cubin(device, code);
  return code.backend() == Backend::cpu || runs_code_object(device, code);
}

bool runs_warp_size(const DeviceInfo& device, const Target& code) {
  // RDNA runs the size that a code object asks for.
  const bool has_both = code.backend() == Backend::hip && Target(code.architecture()).warp_size() == 32;
  return has_both || device.warp_size == code.warp_size();
}

void check_bounds(const Image& image) {
  for (const BinaryData& binary : detail::Access::impl(image).binaries) check_bounds(image.settings(), binary);
}

std::vector<Diagnostic> bounds_not_bundled(const Image& image) {
  std::vector<Diagnostic> warnings;
  const Backend backend = image.settings().target().backend();
  for (const BinaryData& binary : detail::Access::impl(image).binaries) {
    for (const KernelCheck& check : checks_of(image.settings(), binary)) {
      const params::Kernel& kernel = check.kernel;
      if (backend != Backend::cuda || kernel.min_blocks == 0 || check.resources.min_blocks == kernel.min_blocks)
        continue;
      warnings.push_back(
          check.about("min_blocks", fmt::format("{}.min_blocks = {}, but an earlier kiln packed its binary "
                                                "without that bound; build the bundle again",
                                                kernel.key, kernel.min_blocks)));
      warnings.back().level = Level::warning;
    }
  }
  return warnings;
}

std::vector<Diagnostic> unreached_min_blocks(const Image& image) {
  std::vector<Diagnostic> notices;
  const Target& target = image.settings().target();
  for (const BinaryData& binary : detail::Access::impl(image).binaries) {
    for (const KernelCheck& check : checks_of(image.settings(), binary)) {
      const params::Kernel& kernel = check.kernel;
      if (target.backend() == Backend::cpu || kernel.min_blocks == 0) continue;
      const Occupancy resident = occupancy(target, kernel.block_size(), check.resources, kernel.shared_bytes);
      if (resident.blocks >= kernel.min_blocks) continue;
      notices.push_back(check.about(
          "min_blocks", fmt::format("{}.min_blocks = {}, but on {} its binary is limited to {} by {}", kernel.key,
                                    kernel.min_blocks, target.name(), resident.blocks, resident.limited_by)));
      notices.back().level = Level::notice;
    }
  }
  return notices;
}

void check_image(const detail::ImageData& image, const DeviceInfo& device) {
  check_target(image.settings.target(), device);
  for (const BinaryData& binary : image.binaries) {
    check_digest(binary);
    check_bounds(image.settings, binary);
    for (const KernelCheck& check : checks_of(image.settings, binary)) check.fits(device);
  }
}

} // namespace kiln::rtc
