#pragma once

#include "src/params/model.hpp"

namespace kiln::params {

/// Reads the bytes of the defaults file `sources.defaults`. Throws InputError.
[[nodiscard]] std::shared_ptr<const ProgramData> read_defaults(std::string_view bytes, Sources sources,
                                                               std::string_view uses = {});

} // namespace kiln::params
