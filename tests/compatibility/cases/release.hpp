#pragma once

#include "tests/support/support.hpp"

namespace kiln::testing {

/// A copy of a release's samples, which a test may write to.
class Release : public Scratch {
public:
  explicit Release(const std::string& version = "1.0") {
    std::filesystem::copy(source_path("tests/compatibility/" + version), path(),
                          std::filesystem::copy_options::recursive);
  }
};

} // namespace kiln::testing
