#include "tests/unit/rtc/cpu/fixture.hpp"

namespace kiln::testing {
namespace {

TEST_P(CpuKernels, ReportTheBoundsThatTheirSourceGives) {
  std::optional<ScopedVariable> compiler;
  if (GetParam().clang) compiler.emplace("KILN_CXX", find_clang().c_str());
  const Scratch scratch;
  scratch.write("k.cu", R"(#include <p/params.hpp>
    constexpr int n = 8;
    extern "C" __global__ void __launch_bounds__(32, 2) tight() {}
    namespace a { namespace { __global__ void KILN_BOUNDS(p::params::loose)
      borrowed(int*) {} } }
    namespace b { __global__ void borrowed() {} }
    template <class T, int N> __launch_bounds__(N * 2) __global__ void loose(T*) {}
    __global__ void __launch_bounds__(n * 8) hidden(int n) {})");
  const auto file = scratch.write("p.json", R"({"name": "p", "kernels": {
    "tight": {"source": "k.cu", "threads": 64},
    "borrowed": {"source": "k.cu", "entry": "a::borrowed", "threads": 64},
    "unbounded": {"source": "k.cu", "entry": "b::borrowed", "threads": 64},
    "loose": {"source": "k.cu", "entry": "loose<int, 128>", "threads": 96},
    "exact": {"source": "k.cu", "entry": "loose<int, 32>", "threads": 64},
    "hidden": {"source": "k.cu", "threads": 64}}})");
  const Image image = compile(Settings(Program::from_file(file), device().target()));
  std::vector<int> bounds;
  for (const CompiledKernel& kernel : image.kernels()) bounds.push_back(kernel.resources.max_threads);
  EXPECT_THAT(bounds, ElementsAre(32, 96, 64, 256, 64, 64));
  EXPECT_THAT(thrown<DeviceError>([&] { return device().load(image); }).what(),
              HasSubstr("tight.threads = 64, but the launch bound in its binary is 32"));
}

} // namespace
} // namespace kiln::testing
