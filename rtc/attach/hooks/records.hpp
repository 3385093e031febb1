#pragma once

#include "rtc/attach/core/core.hpp"

// The runtimes' structs, so that one build of the hooks serves every toolkit.
namespace kiln::rtc::attach {

/// cudaLaunchConfig_t and hipLaunchConfig_t.
struct LaunchConfig {
  struct Attribute {
    int id;
    alignas(8) int value[16];
  };

  Dim grid;
  Dim block;
  std::size_t shared_bytes;
  void* stream;
  const Attribute* attributes;
  unsigned count;
};

/// cudaLaunchParams and hipLaunchParams.
struct DeviceLaunch {
  const void* kernel;
  Dim grid;
  Dim block;
  void** arguments;
  std::size_t shared_bytes;
  void* stream;
};

template <Vendor> struct KernelNode;

template <> struct KernelNode<Vendor::cuda> {
  const void* kernel;
  Dim grid;
  Dim block;
  unsigned shared_bytes;
  void** arguments;
  void** extra;
};

template <> struct KernelNode<Vendor::hip> {
  Dim block;
  void** extra;
  const void* kernel;
  Dim grid;
  void** arguments;
  unsigned shared_bytes;
};

/// cudaGraphNodeParams and hipGraphNodeParams.
template <Vendor vendor> struct AnyNode {
  static constexpr int kernel_type = 0;

  int type;
  int reserved[3];
  KernelNode<vendor> node;
  char rest[240 - sizeof(KernelNode<vendor>)];
};

} // namespace kiln::rtc::attach
