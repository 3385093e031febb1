#pragma once

// Goes before the prelude. The C library's headers may redefine its macros in silence, but not the other way round.
#define KILN_READS_C_LIBRARY
#include <kiln/implicit_macros.hpp>

// Without libstdc++'s around them.
#define _GLIBCXX_INCLUDE_NEXT_C_HEADERS
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#undef _GLIBCXX_INCLUDE_NEXT_C_HEADERS

// In C++ these are functions.
#undef fpclassify
#undef isfinite
#undef isgreater
#undef isgreaterequal
#undef isinf
#undef isless
#undef islessequal
#undef islessgreater
#undef isnan
#undef isnormal
#undef isunordered
#undef signbit
