#pragma once

// It makes enumerators of these names, and defines them again.
#undef FP_NAN
#undef FP_INFINITE
#undef FP_ZERO
#undef FP_SUBNORMAL
#undef FP_NORMAL
#include <cutlass/./floating_point_nvrtc.h>
