#pragma once

#include "tests/support/support.hpp"

namespace kiln::testing {

/// A copy of the samples of 1.0, which a test may write to.
class Release : public Scratch {
public:
  Release() {
    std::filesystem::copy(source_path("tests/compatibility/1.0"), path(), std::filesystem::copy_options::recursive);
  }
};

} // namespace kiln::testing
