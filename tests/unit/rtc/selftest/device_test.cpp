#include "rtc/selftest/rules/probe.hpp"
#include "tests/unit/rtc/selftest/project.hpp"

#include <fmt/format.h>

#include <set>

namespace kiln::selftest {
namespace {

/// `cpu`, `cpu:warp64`, or a vendor's name for its first GPU.
class OnADevice : public ::testing::TestWithParam<std::string> {
protected:
  void SetUp() override {
    const Backend backend = GetParam() == "cuda" ? Backend::cuda : GetParam() == "hip" ? Backend::hip : Backend::cpu;
    KILN_NEEDS_DEVICE(backend);
    target = backend == Backend::cpu ? GetParam() : find_devices(backend).devices.front().target;
  }

  std::string target;
};

class OnAGpu : public OnADevice {};

INSTANTIATE_TEST_SUITE_P(Probe, OnADevice, ::testing::Values("cpu", "cpu:warp64", "cuda", "hip"), name_of_target);
INSTANTIATE_TEST_SUITE_P(Figures, OnAGpu, ::testing::Values("cuda"), name_of_target);

const std::string every_type = R"("constants": {
    "flag": true, "count": -7, "big": {"type": "uint", "default": 4000000000},
    "least": {"type": "int64", "default": -9223372036854775808}, "most": {"type": "uint64", "default": 18446744073709551615},
    "zero": -0.0, "tiny": 1e-45, "nothing": {"type": "float", "default": "nan"}, "endless": {"type": "double", "default": "-inf"},
    "pi": {"type": "double", "default": 3.141592653589793}, "rows": {"type": "float[]", "default": [85.2, 86.0, 0.1]},
    "mode": {"type": "enum", "default": "b", "values": ["a", "b"]}, "unset": {"type": "int"},
    "storage": {"type": "type", "default": "unsigned short", "values": ["float", "unsigned short"]}},
  "kernels": {"k": {"source": "k.cu", "threads": [32, 2], "constants": {"ids": {"type": "int64[]", "default": [1, -2]}}}})";

TEST_P(OnADevice, SeesEveryKindOfValueAsTheHostDoes) {
  const Project project(every_type, "__global__ void k(float* p) { p[0] = 1; }\n");
  Report report = project.check({target}, {});
  std::erase_if(report.findings, [](const Finding& finding) { return finding.rule == "unused-constant"; });
  EXPECT_THAT(report.findings, IsEmpty());
  EXPECT_THAT(report.targets[0].device, Not(IsEmpty()));
  EXPECT_EQ(report.targets[0].values_probed, 2 + 13 + 11 + 1); // Warp sizes, constants, launch settings, k.ids.

  // The planted fault: a binary that was baked from other values than the host's.
  const Settings baked(project.program(), Target(target));
  Settings host = baked;
  host.set("zero", 0.0F).set("rows", std::vector{85.2F, 86.0F, 0.2F}).set("mode", "a");
  host.set("k.ids", std::vector<std::int64_t>{1, 2});
  Findings findings;
  compare_probe(Device::for_target(target), compile_probe(Compiler({.assembly = true}), baked), host, target, findings);
  EXPECT_THAT(findings.sorted(false),
              UnorderedElementsAre(
                  is_finding("probe", Level::error, "zero has the bits 0x80000000 on the device, but 0x0 on the host"),
                  is_finding("probe", Level::error, "rows[2]"), is_finding("probe", Level::error, "mode"),
                  is_finding("probe", Level::error, "k.ids[1]")));
}

TEST(Probe, AWarpSizeThatTheHostAssumedWronglyIsAFinding) {
  KILN_NEEDS_DEVICE(Backend::cpu);
  const Project project(R"("kernels": {"k": {"threads": 64}})", "");
  const Settings baked(project.program(), Target("cpu"));
  Findings findings;
  compare_probe(Device::cpu(), compile_probe(Compiler(), baked), baked.for_target(Target("cpu:warp64")), "cpu",
                findings);
  EXPECT_THAT(findings.sorted(false),
              Contains(is_finding("probe", Level::error, "hardware's warp size has the bits 0x20")));
}

TEST_P(OnAGpu, RegistersStackSharedMemoryAndOccupancyAreTheDriversOwn) {
  struct Shape {
    int threads, min_blocks, live, tile, stack, dynamic;
  };
  constexpr std::array<Shape, 10> shapes{{{32, 0, 1, 1, 1, 0},
                                          {96, 0, 1, 1, 1, 0},
                                          {1024, 0, 1, 1, 1, 0},
                                          {128, 0, 70, 1, 1, 0},
                                          {160, 0, 150, 1, 1, 0},
                                          {256, 4, 96, 1, 1, 0},
                                          {64, 0, 1, 3001, 1, 0},
                                          {64, 0, 1, 12000, 1, 0},
                                          {128, 0, 1, 100, 200, 0},
                                          {128, 0, 1, 1000, 1, 50000}}};
  std::string kernels;
  for (const auto& [threads, min_blocks, live, tile, stack, dynamic] : shapes)
    kernels +=
        fmt::format(R"({0}"k{1}": {{"source": "k.cu", "entry": "k<demo::params::k{1}, {2}, {3}, {4}>", "threads": {5},
                              "min_blocks": {6}, "shared_bytes": {7}}})",
                    kernels.empty() ? "" : ", ", kernels.size(), live, tile, stack, threads, min_blocks, dynamic);
  const Project project(R"("kernels": {)" + kernels + "}", R"(
template <class P, int Live, int Tile, int Stack> __global__ void KILN_BOUNDS(P) k(volatile float* p, int at) {
  __shared__ float tile[Tile];
  float live[Live];
  volatile float indexed[Stack];
#pragma unroll
  for (int i = 0; i < Live; ++i) live[i] = p[i * 64 + threadIdx.x];
  tile[threadIdx.x % Tile] = live[0];
  indexed[at % Stack] = live[0];
  __syncthreads();
#pragma unroll
  for (int i = 0; i < Live; ++i) p[i * 64 + threadIdx.x] = live[Live - 1 - i] + tile[at % Tile] + indexed[at / 2 % Stack];
})");
  const Report report = project.check({target});
  ASSERT_THAT(report.findings, IsEmpty());

  // Compiled as an application does, without line information.
  const Module module = Device::for_target(target).load(compile(Settings(project.program(), Target(target))));
  std::set<std::string> limits;
  for (const KernelResult& row : report.targets[0].kernels) {
    const KernelBase kernel = module.inspect(row.name);
    EXPECT_EQ(row.resources.registers, kernel.resources().registers) << row.name;
    EXPECT_EQ(row.resources.stack_bytes, kernel.resources().stack_bytes) << row.name;
    EXPECT_EQ(row.resources.shared_bytes, kernel.resources().shared_bytes) << row.name;
    EXPECT_EQ(row.resident_blocks, kernel.resident_blocks()) << row.name;
    limits.insert(row.limited_by);
  }
  EXPECT_THAT(limits, ElementsAre("blocks", "registers", "shared memory", "threads"));
}

} // namespace
} // namespace kiln::selftest
