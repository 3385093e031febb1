#pragma once

#include "tools/bench/matrix/csr.hpp"

#include <filesystem>
#include <string_view>

namespace kiln::bench {

/// Reads Matrix Market text. Symmetry is expanded, duplicates are summed, and an array's zeros are dropped.
/// `most` limits rows, columns and nonzeros. Throws InputError, with the place in `file`.
[[nodiscard]] Csr parse_matrix_market(std::string_view bytes, const std::string& file,
                                      std::int64_t most = max_matrix_extent);
[[nodiscard]] Csr read_matrix_market(const std::filesystem::path& file);

} // namespace kiln::bench
