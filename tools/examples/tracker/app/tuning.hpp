#pragma once

#include "app/options.hpp"
#include "core/pipeline.hpp"

namespace tracker {

/// Tunes every kernel on the pipeline's event, and gives the module with the best values.
[[nodiscard]] kiln::Module tune(const kiln::Device& device, const kiln::Module& current, Pipeline& pipeline,
                                const Options& options, const kiln::CompileOptions& compile);

} // namespace tracker
