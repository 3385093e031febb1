#include "rtc/build/build.hpp"
#include "rtc/image/checks.hpp"
#include "rtc/load/module_data.hpp"
#include "rtc/signature/members.hpp"
#include "rtc/signature/signature.hpp"
#include "rtc/toolchain/trace.hpp"
#include "src/params/names.hpp"
#include "src/support/access.hpp"
#include "src/target/limits.hpp"

#include <fmt/format.h>

namespace kiln {
namespace {

using detail::Access;
using detail::KernelData;
using detail::ModuleData;

void work_out_launch(KernelData& kernel, std::size_t index) {
  const params::Kernel& resolved = *kernel.resolved;
  const DeviceInfo& device = kernel.device->info;
  std::ranges::copy(resolved.threads, kernel.shape.threads.begin());
  // If the source declares a cluster, the entry has the same or none.
  const std::array<int, 3>& cluster = kernel.compiled->cluster[0] != 0 ? kernel.compiled->cluster : resolved.cluster;
  const int blocks_in_a_cluster = cluster[0] * cluster[1] * cluster[2];
  if (blocks_in_a_cluster > 1) std::ranges::copy(cluster, kernel.shape.cluster.begin());
  kernel.shape.shared_bytes = static_cast<unsigned>(resolved.shared_bytes);
  kernel.shape.cooperative = resolved.cooperative != 0;
  kernel.max_grid = kernel.device->driver->max_grid(resolved.threads);
  kernel.max_shared_bytes = device.max_shared_bytes - kernel.compiled->resources.shared_bytes;
  kernel.given_blocks = params::blocks_for(*kernel.settings, index, device.multiprocessors);
  kernel.function->prepare(resolved.carveout, blocks_in_a_cluster);
}

Module make_module(const std::shared_ptr<const detail::DeviceData>& device, const Image& image, rtc::Preloader* early) {
  const auto module = std::make_shared<const ModuleData>(device, image, early);
  const std::lock_guard lock(*device->mutex);
  std::erase_if(device->modules, [](const auto& known) { return known.expired(); });
  device->modules.push_back(module);
  return Access::make<Module>(module);
}

} // namespace

detail::LoadedImage::LoadedImage(const DeviceData& device, Image loaded, rtc::Preloader* early)
    : image(std::move(loaded)), kernels(image.kernels().size()) {
  const ImageData& data = Access::impl(image);
  const rtc::TraceRange range("load", data.settings.program().name());
  rtc::check_image(data, device.info);
  const params::Resolved& resolved = params::resolve(data.settings);
  const bool can_overlap = limits_of(data.settings.target()).blocks_per_cluster > 1; // Both came with sm_90.
  binaries.reserve(data.binaries.size());
  by_name.reserve(kernels.size());
  for (const BinaryData& binary : data.binaries) {
    const std::span own = std::span(kernels).subspan(by_name.size(), binary.kernels.size());
    binaries.push_back(
        {&binary, nullptr, own, std::vector<std::atomic<bool>>(binary.compiled.symbols.variables.size())});
    for (std::size_t at = 0; at < own.size(); ++at) {
      KernelData& kernel = own[at];
      kernel.device = &device;
      kernel.can_overlap = can_overlap;
      kernel.settings = &image.settings();
      kernel.resolved = &resolved.kernels[binary.kernels[at]];
      kernel.compiled = &binary.compiled.symbols.kernels[at];
      kernel.place = &binaries.back();
      kernel.signature = rtc::read_probe(kernel.compiled->probe_symbol);
      kernel.types = rtc::trees_in(kernel.compiled->probe_symbol);
      for (const rtc::TypeTree& type : kernel.types)
        if (type.name_hash != 0 && !binary.compiled.symbols.variables.empty())
          binaries.back().variable_types.emplace(type.name_hash, type);
      std::ranges::copy_if(binary.awaited, std::back_inserter(kernel.awaited), [&](const AwaitedVariable& each) {
        return std::ranges::count(kernel.compiled->variables, binary.compiled.symbols.variables[each.index].symbol) !=
               0;
      });
      by_name.emplace(kernel.resolved->name, &kernel);
    }
  }
  // Last, so that a preloader has had all the time above.
  auto kernel = kernels.begin();
  for (BinaryOnDevice& place : binaries) {
    std::optional<rtc::LoadedCode> ready = early == nullptr ? std::nullopt : early->take(place.data->compiled);
    rtc::LoadedCode code = ready ? std::move(*ready) : rtc::load_code(*device.driver, place.data->compiled);
    place.loaded = std::move(code.binary);
    for (std::size_t at = 0; at < place.kernels.size(); ++at, ++kernel) {
      kernel->binary = place.loaded.get();
      kernel->function = std::move(code.functions[at]);
      work_out_launch(*kernel, place.data->kernels[at]);
    }
  }
}

ModuleData::ModuleData(std::shared_ptr<const DeviceData> on, const Image& image, rtc::Preloader* early)
    : device(std::move(on)), own(*device, image, early),
      has_patterns(std::ranges::count(params::resolve(image.settings()).kernels, params::Form::pattern,
                                      &params::Kernel::form) != 0) {}

const KernelData& ModuleData::kernel(std::string_view name) const {
  if (const auto found = own.by_name.find(name); found != own.by_name.end()) return *found->second;
  if (const std::size_t open = name.find('<'); open != std::string_view::npos && name.ends_with('>')) {
    const std::string plain =
        params::instance_name(name.substr(0, open), name.substr(open + 1, name.size() - open - 2));
    if (const auto found = own.by_name.find(plain); found != own.by_name.end()) return *found->second;
    const std::lock_guard lock(mutex);
    if (const auto found = made.find(plain); found != made.end()) return *found->second;
  }
  (void)own.image.kernel(name); // It knows why.
  throw InputError(fmt::format("no binary holds the kernel '{}'", name));
}

std::vector<const detail::BinaryOnDevice*> ModuleData::all_binaries() const {
  std::vector<const BinaryOnDevice*> all;
  all.reserve(own.binaries.size() + instances.size());
  for (const BinaryOnDevice& binary : own.binaries) all.push_back(&binary);
  for (const LoadedImage& instance : instances)
    for (const BinaryOnDevice& binary : instance.binaries) all.push_back(&binary);
  return all;
}

void detail::check_signature(const KernelData& kernel, std::span<const detail::ArgumentType> types) {
  const std::string& name = kernel.resolved->name;
  const std::optional<rtc::Signature>& real = kernel.signature;
  if (!real) throw DeviceError(fmt::format("the binary of {} does not record its signature", name));
  const rtc::Signature host = rtc::host_signature(types);
  std::optional<std::string> why = rtc::mismatch(host, *real);
  for (std::size_t at = 0; !why && at < types.size() && kernel.types.size() >= types.size(); ++at) {
    why =
        rtc::difference_of(fmt::format("(argument {})", at + 1), rtc::host_tree(types[at].describe), kernel.types[at]);
    if (why) *why += R"(; build both from one declaration, and make a constant that changes it "fixed")";
  }
  if (why)
    throw InputError(Diagnostic{
        .message = fmt::format("wrong signature for {}: {}", name, *why),
        .kernels = {name},
        .notes = {{.message = "the host asks for " + rtc::text_of(host)},
                  {kernel.resolved->declared, fmt::format("{} is {}", kernel.resolved->entry, rtc::text_of(*real))}}});
}

Module Device::load(const Image& image) const { return make_module(impl_, image, nullptr); }

Module Device::compile_and_load(const Settings& settings, const CompileOptions& options) const {
  detail::Scheduler scheduler(options);
  // A code object for AMD or the CPU may have constructors.
  if (target().backend() != Backend::cuda || !rtc::runs_code(Target(info().target), settings.target()))
    return load(detail::Build(scheduler).run({settings}).whole());
  rtc::Preloader early(*impl_->driver);
  const auto preload = std::bind_front(&rtc::Preloader::add, &early);
  return make_module(impl_, detail::Build(scheduler).run({settings}, preload).whole(), &early);
}

const Image& Module::image() const noexcept { return impl_->own.image; }

std::vector<void*> Module::native() const {
  std::vector<void*> handles;
  handles.reserve(impl_->own.binaries.size());
  for (const detail::BinaryOnDevice& binary : impl_->own.binaries) handles.push_back(binary.native());
  return handles;
}

KernelBase Module::inspect(std::string_view name) const {
  return Access::make<KernelBase>(std::shared_ptr<const KernelData>(impl_, &impl_->kernel(name)));
}

KernelBase Module::checked_kernel(std::string_view name, std::span<const detail::ArgumentType> types) const {
  KernelBase kernel = inspect(name);
  check_signature(Access::impl(kernel), types);
  return kernel;
}

} // namespace kiln
