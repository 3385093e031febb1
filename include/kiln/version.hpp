#pragma once

#include <kiln/export.hpp>

#include <string_view>

#define KILN_VERSION_MAJOR 1
#define KILN_VERSION_MINOR 2
#define KILN_VERSION_PATCH 0

namespace kiln {

/// Of the library that was loaded, whose last number may differ from these headers': "1.2.0".
[[nodiscard]] KILN_API std::string_view version() noexcept;

} // namespace kiln
