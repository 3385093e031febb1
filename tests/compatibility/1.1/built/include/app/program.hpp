// Written by kiln_add_program.
#pragma once

#include <kiln/program.hpp>

namespace app {
[[nodiscard]] kiln::Program program();
} // namespace app
