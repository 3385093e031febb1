#pragma once

#if __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ < 3
#include <kiln/bit_cast.hpp>
#endif

#if defined(__CUDACC_RTC_INT128__) && !defined(__SIZEOF_INT128__)
#define __SIZEOF_INT128__ 16
#endif

#define KILN_BOUNDS_OF(threads, min_blocks) __launch_bounds__(threads, min_blocks)
