#pragma once

#include "tools/kiln/init/trial.hpp"

// Each of these takes an image from `Trial::whole`.
namespace kiln::cli::init {

[[nodiscard]] std::set<std::string> kernel_names(const Image& image);

/// Without those of the sources that it links, and without those of CUB and its like, which go to `of_libraries`.
[[nodiscard]] std::vector<FoundKernel> own_kernels(const Image& image, std::set<std::string>& of_libraries);

} // namespace kiln::cli::init
