#pragma once

#include <kiln/device/lanes.hpp>

// For launches `with_overlap()`. Where kernels cannot overlap, these do nothing.
namespace kiln {

/// Until the stream's previous kernel has ended, and its writes can be seen.
KILN_DEVICE_FUNCTION void wait_for_previous_kernel() {
#if KILN_DEVICE_NVIDIA && defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/// The next kernel may start once every block has called this or has ended.
KILN_DEVICE_FUNCTION void let_next_kernel_start() {
#if KILN_DEVICE_NVIDIA && defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

} // namespace kiln
