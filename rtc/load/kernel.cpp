#include "rtc/load/module_data.hpp"
#include "src/params/launch_settings.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln {
namespace {

using Extent = std::array<std::int64_t, 3>;

// The refusals are functions of their own so that a launch stays a few instructions.
[[noreturn]] void refuse_launch(const detail::KernelData& kernel, const std::string& why) {
  const std::string& name = kernel.resolved->name;
  throw InputError(Diagnostic{.message = fmt::format("cannot launch {}: {}", name, why), .kernels = {name}});
}

[[noreturn]] void refuse_shared(const detail::KernelData& kernel, std::size_t bytes) {
  const DeviceInfo& device = kernel.device->info;
  refuse_launch(kernel,
                fmt::format("it needs {} bytes of static and {} of dynamic shared memory, but {} allows a "
                            "block {} in all",
                            kernel.compiled->resources.shared_bytes, bytes, device.name, device.max_shared_bytes));
}

[[noreturn]] void refuse_extent(const detail::KernelData& kernel, std::size_t axis, std::int64_t blocks) {
  const char letter = "xyz"[axis];
  if (blocks < 0) refuse_launch(kernel, fmt::format("its grid has an extent of {} in {}", blocks, letter));
  refuse_launch(kernel, fmt::format("its grid has {} blocks in {}, but {} allows {}", blocks, letter,
                                    kernel.device->info.name, kernel.max_grid[axis]));
}

[[noreturn]] void blame(const detail::KernelData& kernel, const DeviceError& error) {
  Diagnostic failure = error.diagnostic();
  if (failure.kernels.empty()) {
    failure.kernels = {kernel.resolved->name};
    failure.notes.push_back({kernel.resolved->declared, "met while launching " + kernel.resolved->name});
  }
  throw DeviceError(std::move(failure));
}

std::size_t shared_bytes_of(const detail::KernelData& kernel, const Grid& grid) {
  const std::size_t bytes = grid.shared_bytes.value_or(kernel.shared_bytes);
  if (bytes > kernel.max_shared_bytes) refuse_shared(kernel, bytes);
  return bytes;
}

int resident_blocks_of(const detail::KernelData& kernel, std::uint64_t shared_bytes) {
  const std::uint64_t last = kernel.last_occupancy.load(std::memory_order_relaxed);
  if (last != 0 && last >> 32U == shared_bytes) return static_cast<int>(last);
  const int blocks = kernel.function->resident_blocks(kernel.resolved->block_size(), shared_bytes);
  kernel.last_occupancy.store(shared_bytes << 32U | static_cast<std::uint32_t>(blocks), std::memory_order_relaxed);
  return blocks;
}

std::int64_t automatic_blocks_of(const detail::KernelData& kernel, std::size_t shared_bytes) {
  if (kernel.automatic_blocks != 0) return kernel.automatic_blocks;
  // With none resident the driver gets to say why, rather than nothing being launched.
  return std::int64_t{std::max(resident_blocks_of(kernel, shared_bytes), 1)} * kernel.device->info.multiprocessors;
}

inline Extent blocks_of(const detail::KernelData& kernel, const Grid& grid, std::size_t shared_bytes) {
  Extent blocks = grid.extent;
  if (grid.kind == Grid::Kind::automatic) blocks = {automatic_blocks_of(kernel, shared_bytes), 1, 1};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    std::int64_t& count = blocks[axis];
    if (grid.kind == Grid::Kind::cover && count > 1) count = (count - 1) / kernel.items_per_block[axis] + 1;
    if (count < 0 || count > kernel.max_grid[axis]) refuse_extent(kernel, axis, count);
  }
  return blocks;
}

bool is_setting(std::string_view name) {
  return params::launch_setting(name) != nullptr || name == "math" || name == "budget";
}

void add_names(std::vector<std::string>& names, const std::vector<params::Constant>& constants) {
  for (const params::Constant& constant : constants) names.push_back(constant.name);
}

} // namespace

const std::string& KernelBase::name() const noexcept { return impl_->resolved->name; }

Value KernelBase::value(std::string_view name) const {
  const Settings& settings = *impl_->settings;
  const auto among = [&](const std::vector<params::Constant>& constants) {
    return std::ranges::find(constants, name, &params::Constant::name) != constants.end();
  };
  if (name == "warp_size") return settings.target().warp_size();
  if (name == "blocks") return automatic_blocks_of(*impl_, impl_->shared_bytes);
  if (among(impl_->resolved->constants) || is_setting(name.substr(0, name.find('.'))))
    return settings.value(fmt::format("{}.{}", this->name(), name));
  const std::vector<params::Constant>& of_program = params::resolve(settings).constants;
  if (among(of_program) || name.find('.') != std::string_view::npos) return settings.value(name);

  std::vector<std::string> known{"math"};
  for (const params::LaunchSetting& setting : params::launch_settings) known.emplace_back(setting.name);
  add_names(known, impl_->resolved->constants);
  add_names(known, of_program);
  throw InputError(Diagnostic{.message = fmt::format("neither {} nor its program has a value '{}'{}", this->name(),
                                                     name, suggestion(name, known)),
                              .key = std::string(name),
                              .kernels = {this->name()}});
}

Extent KernelBase::blocks(const Grid& grid) const { return blocks_of(*impl_, grid, shared_bytes_of(*impl_, grid)); }

Resources KernelBase::resources() const { return impl_->function->resources(); }

int KernelBase::resident_blocks() const { return resident_blocks_of(*impl_, impl_->shared_bytes); }

void KernelBase::launch_packed(const Grid& grid, StreamRef stream, void** arguments) const {
  const detail::KernelData& kernel = *impl_;
  const std::size_t shared_bytes = shared_bytes_of(kernel, grid);
  const auto [x, y, z] = blocks_of(kernel, grid, shared_bytes);
  if (x == 0 || y == 0 || z == 0) return;
  const rtc::LaunchShape shape{{static_cast<unsigned>(x), static_cast<unsigned>(y), static_cast<unsigned>(z)},
                               kernel.threads,
                               static_cast<unsigned>(shared_bytes)};
  try {
    kernel.function->launch(shape, kernel.device->native(stream), arguments);
  } catch (const DeviceError& error) {
    blame(kernel, error);
  }
}

} // namespace kiln
