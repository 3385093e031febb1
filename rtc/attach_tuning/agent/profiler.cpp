#include "rtc/attach_tuning/agent/profiler.hpp"

#include "rtc/cuda/driver/api.hpp"

#include <algorithm>
#include <numeric>

namespace kiln::rtc::attach {
namespace {

std::optional<std::vector<std::size_t>> parameter_sizes_of(const Runtime& runtime, const void* host) {
  void* function = nullptr;
  if (runtime.vendor != Vendor::cuda || cuda::driver_api().parameter_info == nullptr ||
      runtime.driver_function(&function, host) != 0)
    return std::nullopt;
  std::vector<std::size_t> sizes;
  for (std::size_t offset = 0, size = 0;
       cuda::driver_api().parameter_info(static_cast<CUfunction>(function), sizes.size(), &offset, &size) ==
       CUDA_SUCCESS;)
    sizes.push_back(size);
  return sizes;
}

void* take_event(Profiler::Device& device) {
  if (device.spare_events.empty()) return device.driver->create_event();
  void* event = device.spare_events.back();
  device.spare_events.pop_back();
  return event;
}

} // namespace

int current_device(const Runtime& runtime) {
  int index = 0;
  if (runtime.current_device(&index) != 0) throw Error("the thread has no device");
  return index;
}

Profiler::Device& Profiler::open(const Runtime& runtime, int index) {
  Device& device = devices_[{runtime.vendor, index}];
#if KILN_HAS_HIP
  if (!device.driver && runtime.vendor == Vendor::hip) device.driver = hip::open_current();
#endif
  if (!device.driver && runtime.vendor == Vendor::cuda) device.driver = cuda::open_current();
  if (!device.driver) throw Error("kiln cannot open the device");
  return device;
}

Profiler::Kernel& Profiler::kernel_for(const Runtime& runtime, const KernelRegistry::Kernel& registered,
                                       const DeviceInfo& gpu) {
  KernelId id = registered.id;
  id.device = gpu.name;
  const auto [known, is_new] = kernels_.try_emplace(id);
  if (is_new) known->second = {{id, gpu.target, gpu.driver, gpu.index}, parameter_sizes_of(runtime, registered.host)};
  return known->second;
}

Sample Profiler::sample_of(const Launch& launch, const Timing& timing) {
  constexpr std::uintptr_t legacy_stream = 1;
  const auto& sizes = timing.kernel->parameter_sizes;
  Sample sample{.ordinal = timing.ordinal,
                .grid = {launch.grid.x, launch.grid.y, launch.grid.z},
                .block = {launch.block.x, launch.block.y, launch.block.z},
                .shared_bytes = launch.shared_bytes,
                .has_own_stream = reinterpret_cast<std::uintptr_t>(launch.stream) > legacy_stream};
  if (launch.is_cooperative) sample.obstacle = "it is launched cooperatively";
  if (launch.has_attributes) sample.obstacle = "its launch has attributes, such as a cluster's size";
  if (!sizes) sample.obstacle = "the driver does not tell its parameters, as those of CUDA 12.4 and later do";
  for (std::size_t at = 0; sizes && launch.arguments != nullptr && at < sizes->size(); ++at)
    sample.arguments.emplace_back(static_cast<const char*>(launch.arguments[at]), (*sizes)[at]);
  return sample;
}

/// At random, since every n-th launch could miss a whole kind.
void Profiler::draw_sample(const Launch& launch, Timing& timing) {
  constexpr std::size_t bytes_for_samples = 256 << 10;
  const std::vector<std::size_t> none;
  const std::vector<std::size_t>& sizes = timing.kernel->parameter_sizes ? *timing.kernel->parameter_sizes : none;
  const std::size_t bytes = std::accumulate(sizes.begin(), sizes.end(), std::size_t{1});
  const std::size_t most = std::clamp<std::size_t>(bytes_for_samples / bytes, 64, 1024);
  const std::size_t place = timing.ordinal < most ? timing.ordinal : random_() % (timing.ordinal + 1);
  if (place >= most) return;
  std::vector<Sample>& samples = timing.kernel->samples;
  samples.resize(std::max(samples.size(), place + 1));
  samples[place] = sample_of(launch, timing);
  timing.sample = place;
}

std::optional<Profiler::Timing> Profiler::prepare(const Runtime& runtime, const KernelRegistry::Kernel& registered,
                                                  const Launch& launch, const void* chosen) {
  const int index = current_device(runtime);
  // Asking about a kernel makes a context and loads it, which would otherwise count as its time.
  if (alignas(std::size_t) std::array<int, 256> attributes{}; loaded_.emplace(chosen, index).second)
    (void)runtime.kernel_attributes(attributes.data(), chosen);
  Device& device = open(runtime, index);
  Kernel& kernel = kernel_for(runtime, registered, device.driver->info());
  if (launch.stream != nullptr && device.driver->is_capturing(launch.stream)) {
    ++kernel.captured;
    return std::nullopt;
  }
  Timing timing{&kernel, registered.host, &device, kernel.launches++};
  draw_sample(launch, timing);
  timing.start = take_event(device);
  timing.stop = take_event(device);
  return timing;
}

void Profiler::collect(std::size_t left) {
  while (pending_.size() > left) {
    const Timing timing = pending_.front();
    pending_.pop_front();
    timing.device->driver->synchronize_event(timing.stop);
    const double milliseconds = timing.device->driver->elapsed_milliseconds(timing.start, timing.stop);
    timing.kernel->milliseconds += milliseconds;
    if (timing.sample && timing.kernel->samples[*timing.sample].ordinal == timing.ordinal)
      timing.kernel->samples[*timing.sample].milliseconds = milliseconds;
    timing.device->spare_events.insert(timing.device->spare_events.end(), {timing.start, timing.stop});
  }
}

void Profiler::forget_devices() {
  pending_.clear();
  loaded_.clear();
  for (auto& [place, device] : devices_) device = {};
}

void Profiler::add_to(Profile& profile) const {
  for (const auto& [id, kernel] : kernels_) profile.kernels.emplace_back(kernel);
}

} // namespace kiln::rtc::attach
