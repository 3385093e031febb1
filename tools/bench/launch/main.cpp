// The host time of a launch through kiln, against the driver's own call with the same function, stream and arguments.
#include "rtc/cuda/driver/context.hpp"
#include "src/target/limits.hpp"
#include "tools/bench/harness/compare.hpp"
#include "tools/bench/launch/allocations.hpp"

#include <kiln/kiln.hpp>

namespace kiln::benchmarks {
namespace {

constexpr int launches = 200; // Few enough never to fill the driver's queue, which would time the GPU.
constexpr int rounds = 501;
constexpr int items = 256;
constexpr double most_ratio = 1.03;

/// A way to launch: what the kernel's entry has, what the launch chooses, and what that is to the driver.
struct Way {
  const char* name;
  const char* entry;
  Grid grid;
  std::optional<CUlaunchAttribute> attribute{};
  unsigned blocks = 1;
  unsigned threads = items;
  bool has_context = true;
};

CUlaunchAttribute attribute_of(CUlaunchAttributeID id, CUlaunchAttributeValue value) {
  CUlaunchAttribute attribute{};
  attribute.id = id;
  attribute.value = value;
  return attribute;
}

std::vector<Way> ways_on(const Device& device) {
  std::vector<Way> ways{
      {"plain", "", cover(items)},
      {.name = "from a thread with no context", .entry = "", .grid = cover(items), .has_context = false},
      {"block chosen at launch",
       R"(, "threads_at_launch": true)",
       cover(items).with_threads(items / 2),
       {},
       2,
       items / 2},
      {"priority", "", cover(items).with_priority(-1), attribute_of(CU_LAUNCH_ATTRIBUTE_PRIORITY, {.priority = -1})},
      {"cooperative", R"(, "cooperative": true)", cover(items),
       attribute_of(CU_LAUNCH_ATTRIBUTE_COOPERATIVE, {.cooperative = 1})}};
  if (limits_of(device.target()).blocks_per_cluster == 1) return ways;
  ways.push_back({"cluster", R"(, "cluster": 2)", cover(items),
                  attribute_of(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, {.clusterDim = {2, 1, 1}}), 2});
  ways.push_back({"overlap", "", cover(items).with_overlap(),
                  attribute_of(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                               {.programmaticStreamSerializationAllowed = 1})});
  return ways;
}

Kernel<void(float*, float, int)> scale_kernel(const Device& device, const std::string& entry) {
  const auto program = Program::from_memory(
      R"({"name": "launch", "kernels": {"scale": {"source": "scale.cu", "threads": 256, "instances": [])" + entry +
          "}}}",
      {{"scale.cu", R"(
#include <launch/params.hpp>
template <class T> __global__ void KILN_BOUNDS(launch::params::scale) scale(T* values, T factor, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) values[i] *= factor;
})"}});
  return device.compile_and_load(Settings(program, device.target()), {.cache = {.enabled = false}})
      .instance<void(float*, float, int)>("scale", {type<float>});
}

/// Gives whether it meets the goal.
bool compare_launch(const Device& device, const Way& way) {
  const rtc::cuda::DriverApi& api = rtc::cuda::driver_api();
  const auto kernel = scale_kernel(device, way.entry);
  const Stream stream = device.stream();
  const Buffer values(device, std::vector<float>(items, 1.5F));
  const rtc::cuda::Context context(api, 0, nullptr);
  const rtc::cuda::ContextScope current = context.enter();

  std::size_t allocated = 0;
  const auto microseconds = [&](auto launch) {
    launch(); // The first after a wait costs more.
    const std::size_t before = allocations();
    const double time = seconds([&] {
      for (int i = 0; i < launches; ++i) launch();
    });
    allocated += allocations() - before;
    stream.synchronize();
    return time * 1e6 / launches;
  };
  const auto bare = [&, function = static_cast<CUfunction>(kernel.native()),
                     native = static_cast<CUstream>(stream.native())] {
    float* data = values;
    float factor = 1;
    int count = items;
    std::array<void*, 3> arguments{&data, &factor, &count};
    if (!way.attribute)
      return api.check(
          api.cuLaunchKernel(function, way.blocks, 1, 1, way.threads, 1, 1, 0, native, arguments.data(), nullptr),
          "launch");
    CUlaunchAttribute attribute = *way.attribute;
    const CUlaunchConfig config{way.blocks, 1, 1, way.threads, 1, 1, 0, native, &attribute, 1};
    api.check(api.cuLaunchKernelEx(&config, function, arguments.data(), nullptr), "launch");
  };
  const auto typed = [&] {
    const rtc::cuda::ContextScope scope(api, way.has_context ? context.get() : nullptr);
    return microseconds([&] { kernel.launch(way.grid, stream, values, 1.0F, items); });
  };
  const std::vector<double> times =
      in_turn(rounds, {[&] { return microseconds(bare); }, typed, [&] { return microseconds(bare); }});
  fmt::print("  {:30} {:7.3f} us {:7.3f} x {:10.3f} x {:12}\n", way.name, times[0], times[1] / times[0],
             times[2] / times[0], allocated);
  return allocated == 0 && (!way.has_context || times[1] <= most_ratio * times[0]);
}

void compare_launches() {
  const Device device = Device::gpu();
  fmt::print("launch: host time on {}, median of {} rounds of {}\n", device.info().name, rounds, launches);
  fmt::print("  {:30} {:>10} {:>9} {:>12} {:>12}\n", "", "bare", "kiln", "bare again", "allocations");
  bool met = true;
  for (const Way& way : ways_on(device)) met = compare_launch(device, way) && met;
  fmt::print("  the goal of no allocation and at most {} x is {}\n", most_ratio, met ? "met" : "missed");
}

} // namespace
} // namespace kiln::benchmarks

int main() { return kiln::benchmarks::run("launch", kiln::benchmarks::compare_launches); }
