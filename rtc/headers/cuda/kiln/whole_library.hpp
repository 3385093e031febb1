#pragma once

// For a source that has turned out to lack a standard name.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#if __has_include(<kiln/libcudacxx.hpp>)
#include <kiln/libcudacxx.hpp>
#endif
