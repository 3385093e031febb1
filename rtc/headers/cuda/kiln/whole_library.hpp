#pragma once

// For a source that has turned out to lack a standard name.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#if __has_include(<cuda/std/algorithm>) || __has_include(<cuda/std/__algorithm_>)
#include <kiln/libcudacxx.hpp>
#endif
