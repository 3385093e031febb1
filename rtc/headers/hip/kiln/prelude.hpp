#pragma once

// The compiler's flags renamed these while hiprtc's own header was read.
#undef std
#undef int32_t
#undef uint32_t
#undef int64_t
#undef uint64_t

#include <kiln/hip/intrinsics.hpp>
#include <kiln/hip/warp.hpp>

// HIP's launch bounds, where 0 waves means none, and a warning for each bit of the second bound, from which
// kiln learns what the code object does not record. The warnings are off in the user's code.
#pragma clang diagnostic ignored "-Wuser-defined-warnings"
#define KILN_WAVES_BIT(waves, bit) diagnose_if(((waves) & bit) == bit, "kiln waves bit " #bit, "warning")
#define KILN_BOUNDS_OF(threads, waves)                                                                                 \
  __attribute__((amdgpu_flat_work_group_size(1, threads), amdgpu_waves_per_eu(waves), KILN_WAVES_BIT(waves, 0),        \
                 KILN_WAVES_BIT(waves, 1), KILN_WAVES_BIT(waves, 2), KILN_WAVES_BIT(waves, 4),                         \
                 KILN_WAVES_BIT(waves, 8), KILN_WAVES_BIT(waves, 16)))
#define KILN_FIRST_TWO_BOUNDS(threads, waves, ...) KILN_BOUNDS_OF(threads, waves)
#undef __launch_bounds__
#define __launch_bounds__(...) KILN_FIRST_TWO_BOUNDS(__VA_ARGS__, 0, 0)

// A code object keeps both kinds of variable in one section, so the symbol's tag tells them apart. `used` keeps a
// static one, which the optimiser would replace with its initial value; kiln then compiles again, to export it,
// which `used` would prevent. kiln writes KILN_KEPT into the declarations of `__device__` variables.
#ifdef KILN_EXPORTS_FOLLOW
#define KILN_KEPT
#else
#define KILN_KEPT __attribute__((used))
#endif
#undef __constant__
#define __constant__ __attribute__((constant, abi_tag("kiln_constant"))) KILN_KEPT
#pragma clang diagnostic ignored "-Wignored-attributes" // For `used` on an extern declaration.
extern "C" {
// Shows kiln in which section this compiler puts them. Each source of a link has it.
__attribute__((weak)) __constant__ char __kiln_sample_constant;
}

#ifndef __grid_constant__
#define __grid_constant__
#endif

// As under NVRTC and on the CPU, a function with no annotation can be called from a kernel.
#pragma clang force_cuda_host_device begin
// kiln puts these around kernels' heads, where that would forbid a second declaration.
#define KILN_HEAD _Pragma("clang force_cuda_host_device end")
#define KILN_HEAD_END _Pragma("clang force_cuda_host_device begin")

// NVRTC has these built in.
#include <cassert>
#include <initializer_list>
#include <new>
#ifndef NULL
#define NULL __null
#endif
