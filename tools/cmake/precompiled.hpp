// What nearly every source of the library reads. Sources still include what they use: the linter runs without this.
#pragma once

// fmt would switch optimisation on for itself. Behind a precompiled header, g++ then leaves __OPTIMIZE__ defined, and
// its intrinsics do not compile.
#ifndef __OPTIMIZE__
#define FMT_GCC_PRAGMA(pragma)
#endif

#include "src/params/resolved.hpp"

#include <kiln/kiln.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <set>
