#include "tests/unit/rtc/cpu/fixture.hpp"

namespace kiln::testing {
namespace {

TEST_P(CpuKernels, MayNotHaveMoreThreadsThanTheirSourceAllows) {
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
  Settings settings(Program::from_file(file), device().target());
  settings.set("borrowed.threads", 128).set("unbounded.threads", 1024).set("exact.threads", 32);
  std::vector<std::string> faults;
  const InputError error = thrown<InputError>([&] { return compile(settings); });
  for (const Diagnostic& fault : error.diagnostics()) faults.push_back(fault.message);
  EXPECT_THAT(faults,
              ::testing::UnorderedElementsAre("tight.threads = 64, but its launch bound in the source is 32",
                                              "borrowed.threads = 128, but its launch bound in the source is 96"));
  EXPECT_EQ(
      compile(settings.set("tight.threads", 16).set("borrowed.threads", 64)).kernel("loose").resources.max_threads, 96);
}

} // namespace
} // namespace kiln::testing
