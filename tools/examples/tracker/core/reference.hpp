#pragma once

#include "core/event.hpp"

// The first two steps in plain C++, to check the kernels against.
namespace tracker::reference {

[[nodiscard]] std::vector<Link> find_neighbours(const Detector& detector, const Event& event, int threads);
[[nodiscard]] std::vector<Link> clean_links(const std::vector<Link>& links);

} // namespace tracker::reference
