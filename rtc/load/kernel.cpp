#include "rtc/load/module_data.hpp"
#include "src/params/launch_settings.hpp"
#include "src/support/text.hpp"
#include "src/target/limits.hpp"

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

[[noreturn]] void refuse_extent(const detail::KernelData& kernel, std::size_t axis, std::int64_t blocks,
                                std::int64_t most) {
  const char letter = "xyz"[axis];
  if (blocks < 0) refuse_launch(kernel, fmt::format("its grid has an extent of {} in {}", blocks, letter));
  if (blocks > most)
    refuse_launch(kernel, fmt::format("its grid has {} blocks in {}, but {} allows {}", blocks, letter,
                                      kernel.device->info.name, most));
  refuse_launch(kernel, fmt::format("its grid has {} blocks in {}, which are no whole clusters of {}", blocks, letter,
                                    kernel.shape.cluster[axis]));
}

[[noreturn]] void refuse_threads(const detail::KernelData& kernel, const Extent& threads) {
  const std::string block = fmt::format("a block of {}x{}x{} threads", threads[0], threads[1], threads[2]);
  if (!kernel.resolved->threads_at_launch)
    refuse_launch(kernel, "it takes " + block + R"( only if its entry has "threads_at_launch": true)");
  refuse_launch(kernel, fmt::format("{} is not within its bound, {}.threads = {}, with 1 to {} along z", block,
                                    kernel.resolved->key, kernel.resolved->block_size(),
                                    limits_of(kernel.settings->target()).block_extent[2]));
}

[[noreturn]] void refuse_no_threads(const detail::KernelData& kernel) {
  refuse_launch(kernel, R"(its entry does not know its block, so give it with Grid::with_threads; or set "threads" to )"
                        R"(that block and remove "threads_at_launch": "required")");
}

void report_unset(const detail::KernelData& kernel, const detail::AwaitedVariable& variable) {
  const std::string& name = kernel.place->data->compiled.symbols.variables[variable.index].name;
  if (variable.is_copied_by_host || !kernel.place->on_unset)
    refuse_launch(kernel, fmt::format("it uses '{}', which nothing has set in this module; the application's own copy "
                                      "is another variable, so set it with Module::write{}",
                                      name,
                                      variable.is_copied_by_host ? " where the source has cudaMemcpyToSymbol"
                                                                 : ", or give it an initialiser such as = {}"));
  kernel.place->is_set[variable.index] = true;
  kernel.place->on_unset({.level = Level::warning,
                          .message = fmt::format("the candidates run with zeros in '{}'; write it before tuning, to a "
                                                 "module that stays loaded, or in the step's reset",
                                                 name)});
}

[[noreturn]] void refuse_cooperative(const detail::KernelData& kernel, double blocks, std::int64_t most) {
  const bool is_cpu = kernel.device->target.backend() == Backend::cpu;
  refuse_launch(kernel, fmt::format("it is cooperative and its grid has {:.0f} blocks, but {} runs {} at once", blocks,
                                    is_cpu ? "the CPU back end" : kernel.device->info.name, most));
}

[[noreturn]] void blame(const detail::KernelData& kernel, const DeviceError& error) {
  Diagnostic failure = error.diagnostic();
  if (failure.kernels.empty()) {
    failure.kernels = {kernel.resolved->name};
    failure.notes.push_back({kernel.resolved->declared, "met while launching " + kernel.resolved->name});
  }
  throw DeviceError(std::move(failure));
}

std::int64_t blocks_at_once(const detail::KernelData& kernel, const rtc::LaunchShape& shape) {
  const std::uint64_t key = std::uint64_t{shape.shared_bytes} << 11U | static_cast<unsigned>(shape.block_size());
  const std::uint64_t last = kernel.last_occupancy.load(std::memory_order_relaxed);
  if (last >> 32U == key) return static_cast<std::uint32_t>(last);
  const std::int64_t blocks = kernel.function->blocks_at_once(shape);
  kernel.last_occupancy.store(key << 32U | static_cast<std::uint32_t>(blocks), std::memory_order_relaxed);
  return blocks;
}

Extent automatic_blocks_of(const detail::KernelData& kernel, const rtc::LaunchShape& shape) {
  const int multiprocessors = kernel.device->info.multiprocessors;
  std::int64_t blocks = kernel.given_blocks;
  if (blocks == 0) {
    blocks = std::int64_t{kernel.resolved->min_blocks} * multiprocessors;
    if (shape.cooperative && blocks != 0) blocks = std::min(blocks, blocks_at_once(kernel, shape));
    if (blocks == 0 && !shape.cooperative && kernel.device->target.backend() == Backend::cpu) blocks = multiprocessors;
    if (blocks == 0) blocks = blocks_at_once(kernel, shape);
  }
  // With none resident there is a refusal that says why, rather than nothing being launched.
  const auto [x, y, z] = shape.cluster;
  if (x == 0) return {std::max<std::int64_t>(blocks, 1), 1, 1};
  const std::int64_t in_a_cluster = std::int64_t{x} * y * z;
  if (kernel.given_blocks % in_a_cluster != 0)
    throw InputError(
        fmt::format("{}.blocks = {}, which is not whole clusters of {}", kernel.resolved->key, blocks, in_a_cluster));
  return {std::max<std::int64_t>(blocks / in_a_cluster, 1) * x, y, z};
}

/// Gives the largest grid for such blocks.
Extent choose_threads(const detail::KernelData& kernel, const Extent& threads, rtc::LaunchShape& shape) {
  const params::Kernel& resolved = *kernel.resolved;
  if (std::ranges::equal(threads, resolved.threads)) return kernel.max_grid;
  if (kernel.compiled->fixes_threads) refuse_launch(kernel, "__block_size__ in its source allows no other block");
  const int bound = resolved.block_size();
  constexpr int usual_depth = 64; // Every target takes it.
  if (!resolved.threads_at_launch || std::ranges::min(threads) < 1 || std::ranges::max(threads) > bound ||
      threads[0] * threads[1] * threads[2] > bound ||
      (threads[2] > usual_depth && threads[2] > limits_of(kernel.settings->target()).block_extent[2]))
    refuse_threads(kernel, threads);
  std::ranges::copy(threads, shape.threads.begin());
  return kernel.device->driver->max_grid(
      {static_cast<int>(threads[0]), static_cast<int>(threads[1]), static_cast<int>(threads[2])});
}

inline rtc::LaunchShape shape_of(const detail::KernelData& kernel, const Grid& grid) {
  rtc::LaunchShape shape = kernel.shape;
  const std::size_t shared_bytes = grid.shared_bytes.value_or(shape.shared_bytes);
  if (shared_bytes > kernel.max_shared_bytes) refuse_shared(kernel, shared_bytes);
  shape.shared_bytes = static_cast<unsigned>(shared_bytes);
  shape.priority = grid.priority;
  shape.overlaps_previous = grid.overlaps_previous && kernel.can_overlap;
  if (!grid.threads && kernel.resolved->launch_must_give_threads) refuse_no_threads(kernel);
  const Extent most = grid.threads ? choose_threads(kernel, *grid.threads, shape) : kernel.max_grid;

  const Extent extent = grid.kind == Grid::Kind::automatic ? automatic_blocks_of(kernel, shape) : grid.extent;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    std::int64_t count = extent[axis];
    const std::int64_t cluster = shape.cluster[axis];
    if (grid.kind == Grid::Kind::cover && count > 1)
      count = (count - 1) / (std::int64_t{shape.threads[axis]} * kernel.resolved->items_per_thread[axis]) + 1;
    if (count < 0 || count > most[axis]) refuse_extent(kernel, axis, count, most[axis]);
    if (cluster > 1 && count % cluster != 0) {
      if (grid.kind == Grid::Kind::cover) count += cluster - count % cluster;
      if (grid.kind != Grid::Kind::cover || count > most[axis]) refuse_extent(kernel, axis, count, most[axis]);
    }
    shape.blocks[axis] = static_cast<unsigned>(count);
  }
  if (shape.cooperative) {
    const double all = 1.0 * shape.blocks[0] * shape.blocks[1] * shape.blocks[2];
    if (const std::int64_t room = blocks_at_once(kernel, shape); all > static_cast<double>(room))
      refuse_cooperative(kernel, all, room);
  }
  return shape;
}

bool is_setting(std::string_view name, const params::Kernel& kernel) {
  const params::LaunchSetting* setting = params::launch_setting(name);
  return (setting != nullptr && setting->is_in(kernel)) || name == "math" || name == "budget";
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
  if (name == "blocks") {
    const auto [x, y, z] = automatic_blocks_of(*impl_, impl_->shape);
    return x * y * z;
  }
  if (among(impl_->resolved->constants) || is_setting(name.substr(0, name.find('.')), *impl_->resolved))
    return settings.value(fmt::format("{}.{}", impl_->resolved->key, name));
  const std::vector<params::Constant>& of_program = params::resolve(settings).constants;
  if (among(of_program) || name.find('.') != std::string_view::npos) return settings.value(name);

  if (params::launch_setting(name) != nullptr) return settings.value(fmt::format("{}.{}", impl_->resolved->key, name));

  std::vector<std::string> known{"math"};
  for (const params::LaunchSetting& setting : params::launch_settings) known.emplace_back(setting.name);
  add_names(known, impl_->resolved->constants);
  add_names(known, of_program);
  throw InputError(Diagnostic{.message = fmt::format("neither {} nor its program has a value '{}'{}", this->name(),
                                                     name, suggestion(name, known)),
                              .key = std::string(name),
                              .kernels = {this->name()}});
}

Extent KernelBase::blocks(const Grid& grid) const {
  const auto [x, y, z] = shape_of(*impl_, grid).blocks;
  return {x, y, z};
}

Resources KernelBase::resources() const { return impl_->function->resources(); }

int KernelBase::resident_blocks() const {
  return impl_->function->resident_blocks(impl_->shape.block_size(), impl_->shape.shared_bytes);
}

void* KernelBase::native() const {
  if (impl_->place->watcher) (*impl_->place->watcher)(nullptr, nullptr, nullptr);
  return impl_->function->native();
}

void* KernelBase::native_module() const { return impl_->place->native(); }

void KernelBase::refuse_argument(std::size_t number, const std::string& value) const {
  refuse_launch(*impl_,
                fmt::format("argument {} is {}, which its parameter's type cannot hold exactly", number, value));
}

void KernelBase::launch_packed(const Grid& grid, StreamRef stream, void** arguments) const {
  const detail::KernelData& kernel = *impl_;
  const rtc::LaunchShape shape = shape_of(kernel, grid);
  if (shape.blocks[0] == 0 || shape.blocks[1] == 0 || shape.blocks[2] == 0) return;
  for (const detail::AwaitedVariable& variable : kernel.awaited)
    if (!kernel.place->is_set[variable.index]) report_unset(kernel, variable);
  if (kernel.place->watcher) [[unlikely]]
    (*kernel.place->watcher)(&kernel, kernel.device->native(stream), arguments);
  try {
    kernel.function->launch(shape, kernel.device->native(stream), arguments);
  } catch (const DeviceError& error) {
    blame(kernel, error);
  }
}

} // namespace kiln
