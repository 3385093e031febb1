#include "rtc/attach/worker/gpus.hpp"

#include "src/support/system.hpp"
#include "src/support/text.hpp"
#include "src/support/wire.hpp"
#include "src/target/selector.hpp"

#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

namespace kiln {
void fields(auto& io, DeviceInfo& d) { io(d.name, d.target, d.driver, d.index); }
} // namespace kiln

namespace kiln::rtc::attach {
namespace {

void show_all_gpus() {
  // An instance of a partitioned GPU has no other name.
  if (has(environment("CUDA_VISIBLE_DEVICES").value_or(""), "MIG-")) return;
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"})
    ::unsetenv(name);
}

/// All that decides which GPUs a driver finds. Nothing if the system does not show that.
std::optional<Digest> state_of_the_node(Backend backend) {
  const bool is_cuda = backend == Backend::cuda;
  const std::optional<std::string> boot = read_file("/proc/sys/kernel/random/boot_id");
  if (!boot || ::access(is_cuda ? "/dev/nvidiactl" : "/dev/kfd", F_OK) != 0) return std::nullopt;
  std::string state =
      *boot +
      read_file(is_cuda ? "/sys/module/nvidia/version" : "/sys/class/kfd/kfd/topology/generation_id").value_or("");
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "CUDA_MPS_PIPE_DIRECTORY", "LD_LIBRARY_PATH",
                           "HSA_OVERRIDE_GFX_VERSION", "HSA_XNACK", "KILN_HIP_RUNTIME"})
    state += '\n' + environment(name).value_or("");
  // A batch system or a container may allow a job only some.
  glob_t nodes{};
  ::glob(is_cuda ? "/dev/nvidia{[0-9]*,-caps/*}" : "/dev/dri/renderD*", GLOB_BRACE, nullptr, &nodes);
  for (const char* node : std::span(nodes.gl_pathv, nodes.gl_pathc))
    if (::access(node, R_OK) == 0) state += node;
  ::globfree(&nodes);
  return Digest::of(state).then(name_of(backend));
}

DeviceList ask_the_driver(Backend backend) {
  const DeviceList all = find_devices(backend);
  DeviceList kinds{.reason = all.reason};
  for (const DeviceInfo& gpu : all.devices) {
    constexpr int oldest_for_cuda_12 = 50;
    if (backend == Backend::cuda && leading_number(gpu.target.substr(3)) < oldest_for_cuda_12) continue;
    if (!Selector::is_valid(gpu.target))
      throw UnavailableError("KILN_CONFIG cannot be applied on this node, since kiln does not know the " + gpu.target +
                             " of its " + gpu.name);
    if (std::ranges::none_of(kinds.devices,
                             [&](const auto& own) { return own.name == gpu.name && own.target == gpu.target; }))
      kinds.devices.push_back(gpu);
  }
  if (kinds.devices.empty() && !all.devices.empty()) kinds.reason = "all are older than sm_50";
  return kinds;
}

} // namespace

DeviceList gpus_of_the_node(Backend backend, Cache& cache) {
  show_all_gpus();
  const std::optional<Digest> state = state_of_the_node(backend);
  if (!state) return ask_the_driver(backend);
  // Of many ranks that start together, one asks.
  for (std::unique_ptr<CacheLock> lock;; lock = cache.try_lock({.digest = *state}, {})) {
    if (const std::optional<std::string> known = cache.noted(*state))
      return {.devices = wire::unpack<std::vector<DeviceInfo>>(*known)};
    if (lock) {
      DeviceList found = ask_the_driver(backend);
      if (!found.devices.empty()) cache.note(*state, wire::pack(found.devices));
      return found;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

} // namespace kiln::rtc::attach
