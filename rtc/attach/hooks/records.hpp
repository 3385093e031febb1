#pragma once

#include "rtc/attach/core/core.hpp"

// The runtimes' structs, so that one build of the hooks serves every toolkit.
namespace kiln::rtc::attach {

/// cudaLaunchConfig_t and hipLaunchConfig_t.
struct LaunchConfig {
  struct Attribute {
    int id;
    alignas(8) int value[16];

    /// No attribute, overlap with the launch before, or a priority.
    [[nodiscard]] bool is_for_the_scheduler() const { return id == 0 || id == 6 || id == 8; }
  };

  Dim grid;
  Dim block;
  std::size_t shared_bytes;
  void* stream;
  const Attribute* attributes;
  unsigned count;
};

/// The start of cudaMemcpy3DParms and hipMemcpy3DParms.
struct Copy3D {
  struct Side {
    const void* array;
    std::size_t position[3];
    const void* address;
    std::size_t pitch_and_extents[3];
  };

  Side from;
  Side to;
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
