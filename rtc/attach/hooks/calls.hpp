#pragma once

#include "rtc/attach/hooks/records.hpp"

#include <alloca.h>

namespace kiln::rtc::attach {

template <Vendor vendor> const Runtime& runtime();

/// What each kind of call does before it reaches `real`, the runtime's own function.
template <Vendor vendor> struct Calls {
  using Node = KernelNode<vendor>;

  static void** add_module(auto /*real*/, const void* wrapper) { return register_module(runtime<vendor>(), wrapper); }
  static void remove_module(auto /*real*/, void** module) { unregister_module(runtime<vendor>(), module); }
  static void add_kernel(auto real, void** module, const void* host, const char* device, const char* name,
                         auto... rest) {
    real(module, host, device, name, rest...);
    register_kernel(runtime<vendor>(), module, host, name);
  }

  template <class Closure> static RealCall call_of(const Closure& closure) {
    return {[](const void* own, const void* kernel) { return (*static_cast<const Closure*>(own))(kernel); }, &closure};
  }
  /// `unnamed` is what the function means by no stream.
  static void* stream_of(void* unnamed, void* stream) { return stream == nullptr ? unnamed : stream; }

  static int launch(auto real, void* unnamed, bool is_cooperative, const void* kernel, Dim grid, Dim block,
                    void** arguments, auto shared, void* stream, auto... rest) {
    const auto start = [&](const void* chosen) {
      return real(chosen, grid, block, arguments, shared, stream, rest...);
    };
    return attach::launch(runtime<vendor>(),
                          {kernel, grid, block, arguments, shared, stream_of(unnamed, stream), is_cooperative},
                          call_of(start));
  }
  static int launch_configured(auto real, void* unnamed, const LaunchConfig* config, const void* kernel,
                               void** arguments) {
    if (config == nullptr) return real(config, kernel, arguments);
    Launch own{kernel,    config->grid,         config->block,
               arguments, config->shared_bytes, stream_of(unnamed, config->stream)};
    for (unsigned at = 0; config->attributes != nullptr && at < config->count; ++at) {
      const LaunchConfig::Attribute& each = config->attributes[at];
      if (each.id == cooperative_attribute)
        own.is_cooperative = each.value[0] != 0;
      else
        own.has_attributes = own.has_attributes || !each.is_for_the_scheduler();
    }
    const auto start = [&](const void* chosen) { return real(config, chosen, arguments); };
    return attach::launch(runtime<vendor>(), own, call_of(start));
  }
  static int launch_on_devices(auto real, DeviceLaunch* launches, unsigned count, unsigned flags) {
    constexpr unsigned most_devices = 1024;
    if (launches == nullptr || count == 0 || count > most_devices) return real(launches, count, flags);
    auto* changed = static_cast<DeviceLaunch*>(alloca(count * sizeof(DeviceLaunch)));
    for (unsigned at = 0; at < count; ++at) {
      DeviceLaunch& one = changed[at] = launches[at];
      one.kernel = choose(runtime<vendor>(), one.kernel, one.block, one.grid.count(), one.shared_bytes);
    }
    return real(changed, count, flags);
  }
  static int launch_unseen(auto real, const void* kernel) { return real(choose_blindly(runtime<vendor>(), kernel)); }

  /// For `<<<>>>` in CUDA 13.
  static int get_launch_handle(auto real, const void** handle, const void* kernel) {
    const int status = real(handle, kernel);
    if (status == 0) add_handle(runtime<vendor>(), kernel, *handle, real);
    return status;
  }
  /// For the driver's API.
  static int get_handle(auto real, const void** handle, const void* kernel) {
    return real(handle, choose_blindly(runtime<vendor>(), kernel));
  }

  static int set_on_all(auto real, const void* kernel, auto... setting) {
    int status = real(kernel, setting...);
    const Pair* pair = find_pair(runtime<vendor>(), kernel);
    for (std::size_t at = 0; pair != nullptr && status == 0 && version_in(*pair, at) != nullptr; ++at)
      status = real(version_in(*pair, at), setting...);
    return status;
  }

  static int tell(auto real, const Event& event, auto... arguments) {
    const auto call = [&](const void* /*kernel*/) { return real(arguments...); };
    return pass_on(runtime<vendor>(), event, call_of(call));
  }
  static int copy(auto real, void* unnamed, Event event, auto... arguments) {
    event.stream = stream_of(unnamed, event.stream);
    return tell(real, event, arguments...);
  }

  /// A question about a block is for the kernel that a launch of it would run.
  static const void* asked(const void* kernel, std::uint64_t threads) {
    const Pair* pair = find_pair(runtime<vendor>(), kernel);
    return pair == nullptr || fits(runtime<vendor>(), *pair, threads) ? kernel : version_in(*pair, 0);
  }
  static int ask_blocks(auto real, int* blocks, const void* kernel, int threads, auto... rest) {
    return real(blocks, asked(kernel, threads), threads, rest...);
  }
  static int ask_shared(auto real, std::size_t* bytes, const void* kernel, int blocks, int threads) {
    return real(bytes, asked(kernel, threads), blocks, threads);
  }
  static int ask_clusters(auto real, int* answer, const void* kernel, const LaunchConfig* config) {
    return real(answer, config == nullptr ? kernel : asked(kernel, config->block.count()), config);
  }

  static const void* chosen(void* handle, const Node& node) {
    return choose_for_node(runtime<vendor>(), handle, node.kernel, node.grid, node.block, node.shared_bytes);
  }
  /// The runtime's function takes the others, and then the node.
  static int set_node(auto real, void* handle, Node* node, auto... others) {
    const void* kernel = node == nullptr ? nullptr : chosen(handle, *node);
    if (node == nullptr || kernel == node->kernel) return real(others..., node);
    Node changed = *node;
    changed.kernel = kernel;
    return real(others..., &changed);
  }
  static int set_any_node(auto real, void* handle, AnyNode<vendor>* any, auto... others) {
    if (any == nullptr || any->type != any->kernel_type) return real(others..., any);
    AnyNode<vendor> changed = *any;
    changed.node.kernel = chosen(handle, any->node);
    return real(others..., changed.node.kernel == any->node.kernel ? any : &changed);
  }
  /// CUDA 13 has put a parameter before the last two, and kept the name.
  static int add_any_node(auto real, auto version_of, void** added, void* graph, const void* after, void* a, void* b,
                          void* c) {
    int version = 0;
    if (version_of(&version) == 0 && version >= 13000)
      return set_any_node(real, nullptr, static_cast<AnyNode<vendor>*>(c), added, graph, after, a, b);
    const auto older = [&](void* node) { return real(added, graph, after, a, node, nullptr); };
    return set_any_node(older, nullptr, static_cast<AnyNode<vendor>*>(b));
  }
  /// The application knows only its own kernel.
  static int get_node(auto real, void* handle, Node* node) {
    const int status = real(handle, node);
    if (status == 0) node->kernel = site_of(runtime<vendor>(), node->kernel);
    return status;
  }
  /// A node may be made cooperative once it is there.
  static int set_node_attribute(auto real, auto get, auto set, void* handle, int attribute, const int* value) {
    if (Node node{}; attribute == cooperative_attribute && value != nullptr && *value != 0 && get(handle, &node) == 0) {
      const void* before = node.kernel;
      node.kernel = choose(runtime<vendor>(), before, node.block, node.grid.count(), node.shared_bytes);
      if (node.kernel != before) set(handle, &node);
    }
    return real(handle, attribute, value);
  }
};

} // namespace kiln::rtc::attach
