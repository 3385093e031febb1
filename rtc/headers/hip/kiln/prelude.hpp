#pragma once

// The compiler's flags renamed these while hiprtc's own header was read.
#undef std
#undef int32_t
#undef uint32_t
#undef int64_t
#undef uint64_t
#undef warpSize

#ifdef KILN_CPLUSPLUS
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wbuiltin-macro-redefined"
#undef __cplusplus
#define __cplusplus KILN_CPLUSPLUS
#pragma clang diagnostic pop
#endif

#include <kiln/implicit_macros.hpp>
#include <kiln/integer_macros.hpp>
#include <kiln/offsetof.hpp>
#include <kiln/predefined.hpp>

static constexpr int warpSize = KILN_WARP_SIZE;

#include <kiln/hip/intrinsics.hpp>
#include <kiln/hip/warp.hpp>

// HIP's launch bounds, where 0 waves means none.
#define KILN_BOUNDS_OF(threads, waves)                                                                                 \
  __attribute__((amdgpu_flat_work_group_size(1, threads), amdgpu_waves_per_eu(waves)))
#define KILN_FIRST_TWO_BOUNDS(threads, waves, ...) KILN_BOUNDS_OF(threads, waves)
#undef __launch_bounds__
#define __launch_bounds__(...) KILN_FIRST_TWO_BOUNDS(__VA_ARGS__, 0, 0)

// So that the host can set a static variable that no kernel uses. kiln adds it to plain `__device__` ones too.
#define KILN_KEPT __attribute__((used))
#undef __constant__
#define __constant__ __attribute__((constant)) KILN_KEPT
#pragma clang diagnostic ignored "-Wignored-attributes" // For `used` on an extern declaration.
extern "C" {
// Shows kiln whether this compiler calls them const. Each source of a link has it.
__attribute__((weak)) __constant__ char __kiln_sample_constant;
}

#ifndef __grid_constant__
#define __grid_constant__
#endif

#ifdef KILN_HOST_LIBRARY
#include KILN_HOST_LIBRARY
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

#include <kiln/math.hpp>

#ifdef KILN_BARE
#include <kiln/min_max.hpp>
#else
#include <algorithm>
#include <cmath>
#include <compare>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <kiln/implicit_types.hpp>
#include <limits>
#endif
