#pragma once

#include "src/params/model.hpp"

namespace kiln::params {

/// Why a kernel cannot have this key; empty if it can.
[[nodiscard]] std::string kernel_name_fault(std::string_view name);

/// Reads the bytes of the defaults file `sources.defaults`. Throws InputError.
[[nodiscard]] std::shared_ptr<const ProgramData> read_defaults(std::string_view bytes, Sources sources,
                                                               std::string_view uses = {});

} // namespace kiln::params
