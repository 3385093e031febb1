#include "rtc/compile/build.hpp"
#include "rtc/load/checks.hpp"
#include "rtc/load/head_start.hpp"
#include "rtc/load/module_data.hpp"
#include "rtc/signature/signature.hpp"
#include "src/support/access.hpp"

#include <fmt/format.h>

namespace kiln {
namespace {

using detail::Access;
using detail::KernelData;
using detail::ModuleData;

void work_out_launch(KernelData& kernel, std::size_t index) {
  const params::Kernel& resolved = *kernel.resolved;
  const DeviceInfo& device = kernel.device->info;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    kernel.threads[axis] = resolved.threads[axis];
    kernel.items_per_block[axis] = std::int64_t{resolved.threads[axis]} * resolved.items_per_thread[axis];
  }
  kernel.max_grid = kernel.device->driver->max_grid(resolved.threads);
  kernel.shared_bytes = resolved.shared_bytes;
  kernel.max_shared_bytes = device.max_shared_bytes - kernel.compiled->resources.shared_bytes;
  const std::int64_t blocks = params::blocks_for(*kernel.settings, index, device.multiprocessors);
  kernel.automatic_blocks = blocks != 0 ? blocks : std::int64_t{resolved.min_blocks} * device.multiprocessors;
}

void load_part(ModuleData& module, const params::Resolved& resolved, const detail::ImageData::Part& part,
               std::unique_ptr<rtc::LoadedBinary> loaded) {
  const rtc::LoadedBinary& binary =
      *module.binaries.emplace_back(loaded ? std::move(loaded) : module.device->driver->load(part.output));
  for (std::size_t i = 0; i < part.kernels.size(); ++i) {
    KernelData& kernel = module.kernels[module.by_name.size()];
    kernel.device = module.device.get();
    kernel.settings = &module.image.settings();
    kernel.resolved = &resolved.kernels[part.kernels[i]];
    kernel.compiled = &part.output.kernels[i];
    kernel.part = module.binaries.size() - 1;
    work_out_launch(kernel, part.kernels[i]);
    // Now, not at the first launch: the driver may wait for running kernels while it loads a function.
    kernel.function = binary.function(*kernel.compiled);
    module.by_name.emplace(kernel.resolved->name, &kernel);
  }
}

/// `head_start` may be null.
Module load_image(const std::shared_ptr<const detail::DeviceData>& device, const Image& image,
                  rtc::HeadStart* head_start) {
  const detail::ImageData& data = Access::impl(image);
  rtc::check_image(data, *device);

  std::size_t count = 0;
  for (const auto& part : data.parts) count += part.kernels.size();
  const auto module = std::make_shared<ModuleData>(ModuleData{device, image, {}, std::vector<KernelData>(count)});
  module->binaries.reserve(data.parts.size());
  module->by_name.reserve(count);
  const params::Resolved& resolved = params::resolve(data.settings);
  rtc::LoadedParts loaded = head_start != nullptr ? head_start->finish(data) : rtc::LoadedParts(data.parts.size());
  for (std::size_t at = 0; at < loaded.size(); ++at)
    load_part(*module, resolved, data.parts[at], std::move(loaded[at]));
  return Access::make<Module>(module);
}

void check_signature(const KernelData& kernel, std::span<const detail::ArgumentType> types) {
  const std::string& name = kernel.resolved->name;
  const std::optional<rtc::Signature> real = rtc::read_probe(kernel.compiled->probe_symbol);
  if (!real) throw DeviceError(fmt::format("the binary of {} does not record its signature", name));
  const rtc::Signature host = rtc::host_signature(types);
  if (const auto why = rtc::mismatch(host, *real))
    throw InputError(Diagnostic{
        .message = fmt::format("wrong signature for {}: {}", name, *why),
        .kernels = {name},
        .notes = {{.message = "the host asks for " + rtc::text_of(host)},
                  {kernel.resolved->declared, fmt::format("{} is {}", kernel.resolved->entry, rtc::text_of(*real))}}});
}

} // namespace

const KernelData& ModuleData::kernel(std::string_view name) const {
  if (const auto found = by_name.find(name); found != by_name.end()) return *found->second;
  (void)image.kernel(name); // It knows why.
  throw InputError(fmt::format("no binary holds the kernel '{}'", name));
}

Module Device::load(const Image& image) const { return load_image(impl_, image, nullptr); }

Module Device::compile_and_load(const Settings& settings, const CompileOptions& options) const {
  detail::Scheduler scheduler(options);
  std::optional<rtc::HeadStart> head_start;
  // A code object for AMD or the CPU may have constructors.
  if (target().backend() == Backend::cuda && rtc::runs_code(Target(info().target), settings.target()))
    head_start.emplace(scheduler.cache(), *impl_->driver, settings);
  const Image image = detail::Build(scheduler).run({settings}).whole();
  return load_image(impl_, image, head_start ? &*head_start : nullptr);
}

const Image& Module::image() const noexcept { return impl_->image; }

KernelBase Module::inspect(std::string_view name) const {
  return Access::make<KernelBase>(std::shared_ptr<const KernelData>(impl_, &impl_->kernel(name)));
}

KernelBase Module::checked_kernel(std::string_view name, std::span<const detail::ArgumentType> types) const {
  KernelBase kernel = inspect(name);
  check_signature(Access::impl(kernel), types);
  return kernel;
}

} // namespace kiln
