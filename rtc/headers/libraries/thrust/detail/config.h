#pragma once

// Thrust's CUDA system is host code that launches kernels. With its serial one, a kernel's `thrust::device` is
// `thrust::seq`.
#if __has_include(<cuda/std/algorithm>) || __has_include(<cuda/std/__algorithm_>)
#ifndef THRUST_DEVICE_SYSTEM
#define THRUST_DEVICE_SYSTEM THRUST_DEVICE_SYSTEM_CPP
#endif
#include <stdexcept>
#endif
#include_next <thrust/detail/config.h>

// NVRTC refuses a host function even if nothing calls it.
#undef _CCCL_HOST
#define _CCCL_HOST
