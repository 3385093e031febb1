#pragma once

#include "tools/bench/matrix/csr.hpp"

#include <string_view>

namespace kiln::bench {

[[nodiscard]] std::vector<std::string> generator_names();

/// A square matrix with about so many nonzeros, the same on every run. Throws InputError.
[[nodiscard]] Csr generate_matrix(std::string_view kind, std::uint64_t nonzeros);

} // namespace kiln::bench
