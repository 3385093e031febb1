#pragma once

#include "src/source/scan.hpp"

#include <span>

namespace kiln::source {

/// The offset of the first use of a variable that is not plainly a read of its value; npos if all are.
/// `all` are the source's files, which tell what is an array.
[[nodiscard]] std::size_t first_write(const Scan& scan, std::string_view variable, std::span<const Scan* const> all);

} // namespace kiln::source
