#pragma once

#if __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ < 3
#include <kiln/bit_cast.hpp>
#endif

#define KILN_BOUNDS_OF(threads, min_blocks) __launch_bounds__(threads, min_blocks)
