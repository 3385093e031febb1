#pragma once

#include "tests/unit/rtc/project.hpp"

namespace kiln::testing {

/// A program `t` whose one source, k.cu, is in memory. `kernels` are the members of "kernels".
inline Program program_of(const std::string& kernels, const std::string& source, const std::string& members = "") {
  return Program::from_memory(R"({"name": "t", )" + members + R"("kernels": {)" + kernels + "}}",
                              {{"k.cu", "#include <t/params.hpp>\nnamespace P = t::params;\n" + source}});
}

/// The parameter is a back end, whose first device runs the kernels.
class Launches : public EveryDevice {
protected:
  static Module module_of(const Program& program) {
    const Device on = device();
    return on.compile_and_load(Settings(program, on.target()));
  }
};

class OnAGpuWithClusters : public ::testing::Test {
protected:
  void SetUp() override {
    KILN_NEEDS_DEVICE(Backend::cuda);
    KILN_SKIP_IF(std::stoi(Device::gpu().info().target.substr(3)) < 90 ? "needs sm_90 or later" : "");
  }
};

template <class Action> std::string refusal_of(const Action& action) { return thrown<InputError>(action).what(); }

/// Each block adds up what all wrote before the barrier.
inline const std::string syncing_kernel = R"(
#include <cooperative_groups.h>
__global__ void KILN_BOUNDS(P::k) k(int step, int* marks, int* sums) {
  if (threadIdx.x == 0) marks[blockIdx.x] = step;
  cooperative_groups::this_grid().sync();
  if (threadIdx.x == 1)
    for (unsigned i = 0; i < gridDim.x; ++i) sums[blockIdx.x] += marks[i];
})";

} // namespace kiln::testing
