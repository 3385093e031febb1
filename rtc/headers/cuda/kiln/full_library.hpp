#pragma once

// For a source that uses more of the standard library than the prelude and its own includes have.
#include <algorithm>
#include <compare>
#include <concepts>
#include <cstdint>
#include <cstdio>
#include <cstring>
#if __has_include(<kiln/libcudacxx.hpp>)
#include <kiln/libcudacxx.hpp>
#endif
