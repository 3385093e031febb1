#pragma once

// CUDA 12.9 leaves this out under NVRTC, and needs it all the same.
#if __has_include(<thrust/detail/execute_with_dependencies.h>)
#include <thrust/detail/execute_with_dependencies.h>
#endif

#include <thrust/detail/./execute_with_allocator.h>
