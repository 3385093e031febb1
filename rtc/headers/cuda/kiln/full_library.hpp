#pragma once

// For a source that uses more of the standard library than the prelude and its own includes have.
#include <algorithm>
#include <cfloat>
#include <compare>
#include <concepts>
#include <cstdint>
#include <cstdio>
#include <cstring>
#if __has_include(<kiln/libcudacxx.hpp>)
#include <kiln/libcudacxx.hpp>
#endif

// An #if must see the macros of the prelude and no others, so kiln undefines those of <cfloat> and <cstdint> next.
#define __COUNTER__ __COUNTER__
#define isfinite __kiln_isfinite
#define isinf __kiln_isinf
#define isnan __kiln_isnan
#define signbit __kiln_signbit
#define KILN_HID_MACROS
