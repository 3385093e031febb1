#pragma once

#include <cstddef>

namespace kiln::benchmarks {

/// How often this thread has called `operator new`. Linking allocations.cpp replaces that operator.
[[nodiscard]] std::size_t allocations() noexcept;

} // namespace kiln::benchmarks
