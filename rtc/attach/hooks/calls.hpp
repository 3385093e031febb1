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

  static int launch(auto real, const void* kernel, Dim grid, Dim block, auto... rest) {
    return real(choose(runtime<vendor>(), kernel, block), grid, block, rest...);
  }
  static int launch_together(auto real, const void* kernel, Dim grid, Dim block, void** arguments, auto shared,
                             void* stream) {
    return real(choose(runtime<vendor>(), kernel, block, grid.count(), shared), grid, block, arguments, shared, stream);
  }
  static int launch_configured(auto real, const LaunchConfig* config, const void* kernel, void** arguments) {
    if (config == nullptr) return real(config, kernel, arguments);
    bool is_cooperative = false;
    for (unsigned at = 0; config->attributes != nullptr && at < config->count; ++at)
      if (const auto& each = config->attributes[at]; each.id == cooperative_attribute)
        is_cooperative = each.value[0] != 0;
    const std::uint64_t together = is_cooperative ? config->grid.count() : 0;
    return real(config, choose(runtime<vendor>(), kernel, config->block, together, config->shared_bytes), arguments);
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
    const void* copy = nullptr;
    if (Pair* pair = find_pair(runtime<vendor>(), kernel);
        pair != nullptr && status == 0 && real(&copy, copy_in(*pair)) == 0)
      add_handles(runtime<vendor>(), *pair, *handle, copy);
    return status;
  }
  /// For the driver's API.
  static int get_handle(auto real, const void** handle, const void* kernel) {
    return real(handle, choose_blindly(runtime<vendor>(), kernel));
  }

  static int set_on_both(auto real, const void* kernel, auto... setting) {
    const int status = real(kernel, setting...);
    const Pair* pair = find_pair(runtime<vendor>(), kernel);
    return pair == nullptr || status != 0 ? status : real(copy_in(*pair), setting...);
  }

  /// A question about a block is for the kernel that a launch of it would run.
  static const void* asked(const void* kernel, std::uint64_t threads) {
    const Pair* pair = find_pair(runtime<vendor>(), kernel);
    return pair == nullptr || fits(runtime<vendor>(), *pair, threads) ? kernel : copy_in(*pair);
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
