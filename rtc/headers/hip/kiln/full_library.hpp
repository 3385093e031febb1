#pragma once

// For a source that uses more of the standard library than the prelude and its own includes have. These come along
// with hipcc's own headers.
#include <array>
#include <concepts>
#if __has_include(<tuple>)
#include <tuple>
#endif
