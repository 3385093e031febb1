#pragma once

#define KILN_BOUNDS_OF(threads, min_blocks) __launch_bounds__(threads, min_blocks)

// nvcc warns of the wrapper's references to device arrays, and then compiles them correctly.
#pragma nv_diag_suppress 20094
