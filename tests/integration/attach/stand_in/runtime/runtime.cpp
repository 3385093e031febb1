// Both vendors' runtimes, with no execution. It reads the modules that it is given, refuses a launch as the real one
// would, and prints each other one. Its devices are the targets in STAND_IN_TARGETS.
#include "rtc/application/module.hpp"
#include "rtc/attach/hooks/records.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"
#include "src/target/limits.hpp"

#include <fmt/format.h>

#include <list>
#include <mutex>

namespace {

using namespace kiln;
using namespace kiln::rtc::attach;

constexpr int invalid_value = 1;
constexpr int no_such_kernel = 98;
constexpr int too_many_blocks = 720;
constexpr int multiprocessors = 4;

struct Wrapper {
  std::uint64_t magic;
  const char* bytes;
};

struct Kernel {
  const rtc::application::Module* module;
  std::string symbol;
  std::size_t most_shared = 48 << 10;
};

struct State {
  std::recursive_mutex mutex;
  std::list<rtc::application::Module> modules;
  std::map<const void*, Kernel> kernels;
};

State& state() {
  static auto* const own = new State;
  return *own;
}

thread_local int current = 0;
thread_local int last_error = 0;
thread_local LaunchConfig pushed;
thread_local bool is_node_cooperative = false; ///< The latest one.

std::vector<Target> targets() {
  const std::string names = environment("STAND_IN_TARGETS").value_or("");
  std::vector<Target> all;
  for (const std::string_view name : split(names, ','))
    if (!name.empty()) all.emplace_back(name);
  return all;
}

int fail(int status) { return last_error = status; }

/// A handle is the address of the kernel's record.
Kernel* kernel_at(const void* address) {
  const std::lock_guard lock(state().mutex);
  for (auto& [host, kernel] : state().kernels)
    if (host == address || &kernel == address) return &kernel;
  return nullptr;
}

std::optional<Resources> resources_of(const void* address) {
  const Kernel* kernel = kernel_at(address);
  if (kernel == nullptr || targets().empty()) return std::nullopt;
  const auto built = rtc::application::format_of(kernel->module->backend).read(*kernel->module, targets().at(current));
  for (const rtc::KernelSymbol& each : built.value_or(rtc::BuiltModule()).code.symbols.kernels)
    if (each.symbol == kernel->symbol) return each.resources;
  return std::nullopt;
}

int resident_blocks(const Resources& own, std::uint64_t threads) {
  const Target target = targets().at(current);
  return std::cmp_greater(threads, largest_block(target.backend(), own))
             ? 0
             : occupancy(target, static_cast<int>(threads), own, 0).blocks;
}

int launch(const void* address, Dim grid, Dim block, std::size_t shared, bool is_cooperative = false) {
  const std::optional<Resources> own = resources_of(address);
  if (!own) return fail(no_such_kernel);
  const int blocks = resident_blocks(*own, block.count());
  if (blocks == 0 || grid.count() == 0 || shared > kernel_at(address)->most_shared) return fail(invalid_value);
  if (is_cooperative && std::cmp_greater(grid.count(), blocks * multiprocessors)) return fail(too_many_blocks);
  const std::string& symbol = kernel_at(address)->symbol;
  fmt::print("{}{}: {} threads, bound {}\n", symbol.substr(0, symbol.find('$')), has(symbol, "$") ? " as built" : "",
             block.count(), own->max_threads);
  return 0;
}

void** add_module(Backend backend, const Wrapper* wrapper) {
  const std::size_t bytes = rtc::application::format_of(backend).length({wrapper->bytes, std::size_t{1} << 30U});
  const std::lock_guard lock(state().mutex);
  return reinterpret_cast<void**>(
      &state().modules.emplace_back(rtc::application::Module{backend, 0, {wrapper->bytes, bytes}}));
}

template <Vendor vendor> int set_node(void* handle, const KernelNode<vendor>* node) {
  *static_cast<KernelNode<vendor>*>(handle) = *node;
  return launch(node->kernel, node->grid, node->block, node->shared_bytes, is_node_cooperative);
}

template <Vendor vendor> int add_node(void** handle, const KernelNode<vendor>* node) {
  static KernelNode<vendor> latest;
  is_node_cooperative = false;
  return set_node(*handle = &latest, node);
}

template <class T> int answer(T* out, T value) {
  *out = value;
  return 0;
}

int attribute(int which, int device) {
  const int capability = leading_number(targets().at(device).name().substr(3));
  return which == 75 ? capability / 10 : which == 76 ? capability % 10 : multiprocessors;
}

int get_attributes(int* attributes, std::size_t bound, const void* kernel) {
  const std::optional<Resources> own = resources_of(kernel);
  return own ? answer(attributes + bound, largest_block(targets().at(current).backend(), *own)) : fail(no_such_kernel);
}

} // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of names.
// clang-format off
#define KILN_LAUNCH(name, is_cooperative)                                                                              \
  int name(const void* kernel, Dim grid, Dim block, void**, unsigned shared, void*) {                                  \
    return launch(kernel, grid, block, shared, is_cooperative);                                                        \
  }

#define KILN_RUNTIME(api, per_thread, bound_at)                                                                        \
  void** __##api##RegisterFatBinary(const Wrapper* wrapper) { return add_module(Backend::api, wrapper); }              \
  void __##api##RegisterVar() {}                                                                                       \
  void __##api##RegisterFunction(void** module, const void* host, const char*, const char* symbol) {                   \
    const std::lock_guard lock(state().mutex);                                                                         \
    state().kernels.emplace(host, Kernel{reinterpret_cast<const rtc::application::Module*>(module), symbol});          \
  }                                                                                                                    \
  void __##api##UnregisterFatBinary(const void* module) {                                                              \
    const std::lock_guard lock(state().mutex);                                                                         \
    std::erase_if(state().kernels, [&](const auto& entry) { return entry.second.module == module; });                  \
  }                                                                                                                    \
  int __##api##PushCallConfiguration(Dim grid, Dim block, std::size_t shared, void* stream) {                          \
    return answer(&pushed, {grid, block, shared, stream, nullptr, 0});                                                 \
  }                                                                                                                    \
  int __##api##PopCallConfiguration(Dim* grid, Dim* block, std::size_t* shared, void** stream) {                       \
    return answer(grid, pushed.grid) + answer(block, pushed.block) + answer(shared, pushed.shared_bytes) +             \
           answer(stream, pushed.stream);                                                                              \
  }                                                                                                                    \
  KILN_LAUNCH(api##LaunchKernel, false)                                                                                \
  KILN_LAUNCH(api##LaunchKernel##per_thread, false)                                                                    \
  KILN_LAUNCH(api##LaunchCooperativeKernel, true)                                                                      \
  KILN_LAUNCH(api##LaunchCooperativeKernel##per_thread, true)                                                          \
  int api##GraphAddKernelNode(void** handle, void*, void*, std::size_t, const KernelNode<Vendor::api>* node) {         \
    return add_node(handle, node);                                                                                     \
  }                                                                                                                    \
  int api##GraphKernelNodeSetParams(void* handle, const KernelNode<Vendor::api>* node) { return set_node(handle, node); } \
  int api##GraphExecKernelNodeSetParams(void*, void* handle, const KernelNode<Vendor::api>* node) {                    \
    return set_node(handle, node);                                                                                     \
  }                                                                                                                    \
  int api##GraphKernelNodeGetParams(const KernelNode<Vendor::api>* handle, KernelNode<Vendor::api>* node) {            \
    return answer(node, *handle);                                                                                      \
  }                                                                                                                    \
  int api##GraphKernelNodeSetAttribute(void*, int, const int* is) { return answer(&is_node_cooperative, *is != 0); }   \
  int api##GraphKernelNodeGetAttribute(void*, int, int* is) { return answer<int>(is, is_node_cooperative); }           \
  int api##FuncSetAttribute(const void* kernel, int, int bytes) {                                                      \
    return answer<std::size_t>(&kernel_at(kernel)->most_shared, bytes);                                                \
  }                                                                                                                    \
  int api##FuncGetAttributes(int* attributes, const void* kernel) { return get_attributes(attributes, bound_at, kernel); } \
  int api##OccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel, int threads, std::size_t) {      \
    return answer(blocks, resident_blocks(resources_of(kernel).value(), threads));                                     \
  }                                                                                                                    \
  int api##GetDeviceCount(int* count) { return answer(count, static_cast<int>(targets().size())); }                    \
  int api##GetDevice(int* device) { return answer(device, current); }                                                  \
  int api##SetDevice(int device) { return answer(&current, device); }                                                  \
  int api##DeviceGetAttribute(int* value, int which, int device) { return answer(value, attribute(which, device)); }                         \
  int api##GetLastError() { return std::exchange(last_error, 0); }

extern "C" {
KILN_RUNTIME(cuda, _ptsz, 6)
KILN_RUNTIME(hip, _spt, 7)
KILN_LAUNCH(__cudaLaunchKernel, false)
KILN_LAUNCH(__cudaLaunchKernel_ptsz, false)
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

void __cudaRegisterFatBinaryEnd() {}
char __cudaInitModule() { return 1; }
int __cudaGetKernel(const void** handle, const void* kernel) { return answer<const void*>(handle, kernel_at(kernel)); }
int cudaGetKernel(const void** handle, const void* kernel) { return answer<const void*>(handle, kernel_at(kernel)); }
int cudaRuntimeGetVersion(int* version) {
  return answer(version, leading_number(environment("STAND_IN_RUNTIME").value()));
}

int cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* kernel, int threads) {
  return answer(blocks, resident_blocks(resources_of(kernel).value(), threads));
}
int cudaLaunchKernelExC(const LaunchConfig* config, const void* kernel) {
  return launch(kernel, config->grid, config->block, config->shared_bytes, config->count != 0);
}
int cudaLaunchKernelExC_ptsz(const LaunchConfig* config, const void* kernel) {
  return launch(kernel, config->grid, config->block, config->shared_bytes, config->count != 0);
}
int cudaGraphAddNode(void** handle, void*, void*, void*, AnyNode<Vendor::cuda>* older, AnyNode<Vendor::cuda>* newer) {
  return add_node(handle, &(environment("STAND_IN_RUNTIME") < "13" ? older : newer)->node);
}
} // extern "C"
