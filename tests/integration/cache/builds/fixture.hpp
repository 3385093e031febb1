#pragma once

#include "tests/support/cache/faults.hpp"
#include "tests/support/cache/project.hpp"

namespace kiln::testing {

namespace fs = std::filesystem;

/// Until the end of the scope, this is a node with no compiler and no worker.
struct BareNode {
  ScopedVariable nvrtc{"KILN_NVRTC", "/nonexistent/libnvrtc.so"};
  ScopedVariable hiprtc{"KILN_HIPRTC", "/nonexistent/libhiprtc.so"};
  ScopedVariable cxx{"KILN_CXX", "/nonexistent/c++"};
  ScopedVariable worker{"KILN_WORKER", "/nonexistent/kiln-worker"};
};

class BuildTest : public ::testing::Test {
protected:
  [[nodiscard]] Image build(const std::string& target, int scale = 1) {
    notices.texts.clear();
    return compile(project.settings(target, scale), options);
  }

  Project project;
  Scratch scratch;
  Notices notices;
  CompileOptions options{.cache = {.directory = scratch / "cache", .explain_misses = true},
                         .on_notice = notices.handler()};
};

} // namespace kiln::testing
