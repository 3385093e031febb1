#pragma once

// Thrust's CUDA system is host code that launches kernels. With its serial one, a kernel's `thrust::device` is
// `thrust::seq`.
#if __has_include(<cuda/std/algorithm>) || __has_include(<cuda/std/__algorithm_>)
#ifndef THRUST_DEVICE_SYSTEM
#define THRUST_DEVICE_SYSTEM THRUST_DEVICE_SYSTEM_CPP
#endif
#include <stdexcept>
#endif
#include <thrust/detail/./config.h>

// NVRTC refuses a host function even if nothing calls it.
#undef _CCCL_HOST
#define _CCCL_HOST

// Its markers for a profiler are host code too.
#ifndef _CCCL_NVTX_RANGE_SCOPE
#define _CCCL_NVTX_RANGE_SCOPE(name)
#define _CCCL_NVTX_RANGE_SCOPE_IF(condition, name)
#endif

// With no host compiler that it knows, this one would not align thrust::complex as the host does.
#if THRUST_VERSION < 200800
#undef THRUST_HOST_COMPILER
#define THRUST_HOST_COMPILER THRUST_HOST_COMPILER_GCC
#define THRUST_GCC_VERSION 120000
#endif
