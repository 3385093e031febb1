#pragma once

#ifdef KILN_CPLUSPLUS
#undef __cplusplus
#define __cplusplus KILN_CPLUSPLUS
#endif

#if __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ < 3
#include <kiln/bit_cast.hpp>
#endif

#include <kiln/implicit_macros.hpp>
#include <kiln/offsetof.hpp>
#include <kiln/predefined.hpp>

#include <kiln/intrinsics.hpp>
#include <kiln/math.hpp>
#include <kiln/min_max.hpp>

#ifndef KILN_BARE
#include <cmath>
#include <cstdlib>
#include <kiln/implicit_types.hpp>
#include <limits>
#endif

// NVRTC has none. This way a use is an error, and an #ifdef does not hide it.
#define __COUNTER__ __COUNTER__

// NVRTC ignores these attributes, `packed` and a trailing `aligned` among them, and would lay the type out otherwise.
#pragma nv_diag_error 1097, 1835, 1866

#define KILN_BOUNDS_OF(threads, min_blocks) __launch_bounds__(threads, min_blocks)
