#include "tests/unit/rtc/hip/suite/fixture.hpp"

#include "rtc/toolchain/compiler.hpp"
#include "rtc/toolchain/elf.hpp"
#include "src/source/builtin.hpp"
#include "src/support/text.hpp"

namespace kiln::testing {
namespace {

using ::testing::Contains;
using ::testing::ContainsRegex;

const CompileOptions with_assembly{.assembly = true};
const CompileOptions in_this_process{.in_process = true, .cache = {.enabled = false}};

/// The lines of one function.
std::string function_in(const Image& image, const std::string& symbol) {
  for (const Binary& binary : image.binaries()) {
    std::string lines;
    bool inside = false;
    for (const std::string_view line : split(binary.assembly, '\n')) {
      if (!line.starts_with('\t') && !line.starts_with(';')) inside = line == symbol + ":";
      if (inside) lines.append(line).append("\n");
    }
    if (!lines.empty()) return lines;
  }
  return "";
}

class HiprtcTarget : public Hiprtc, public ::testing::WithParamInterface<const char*> {};

TEST_P(HiprtcTarget, CompilesAnOrdinaryCudaSourceAtItsWarpSize) {
  const Settings asked = settings(read_file(source_path("tests/unit/rtc/hip/ordinary.cu")).value(), {{"ordinary", ""}},
                                  GetParam(), R"("options": {"hip": ["-Wall", "-Werror"]},)");
  const Image image = compile(asked);
  const Resources& got = image.kernel("ordinary").resources;
  EXPECT_EQ(got.warp_size, std::string_view(GetParam()).starts_with("gfx9") || GetParam()[7] == ':' ? 64 : 32);
  EXPECT_EQ(got.warp_size, asked.target().warp_size());
  EXPECT_EQ(got.max_threads, 256);
  EXPECT_EQ(got.shared_bytes, 1024);
  EXPECT_GT(got.registers, 0);
  EXPECT_GT(got.scalar_registers, 0);
  EXPECT_THAT(image.warnings(), IsEmpty());
  EXPECT_THAT(image.compiler(), ContainsRegex("^hiprtc [67]\\.[0-9]"));
  EXPECT_THAT(std::string(image.binaries().at(0).code), HasSubstr("amdhsa--" + asked.target().architecture()));
}

INSTANTIATE_TEST_SUITE_P(Hip, HiprtcTarget,
                         ::testing::Values("gfx906", "gfx908", "gfx90a", "gfx942", "gfx1030", "gfx1100",
                                           "gfx1100:warp64"),
                         [](const auto& target) { return replace_all(target.param, ":", "_"); });

TEST_F(Hiprtc, MinBlocksLimitsTheRegistersOfTheCodeObject) {
  const std::string source = R"(
    template <class Bounds> __global__ void KILN_BOUNDS(Bounds) hungry(float* data, int rounds) {
      float kept[100];
      _Pragma("unroll") for (int i = 0; i < 100; ++i) kept[i] = data[threadIdx.x + 256 * i];
      for (int round = 0; round < rounds; ++round)
        _Pragma("unroll") for (int i = 0; i < 100; ++i) kept[i] = kept[i] * kept[(i + 1) % 100] + 1;
      _Pragma("unroll") for (int i = 0; i < 100; ++i) data[threadIdx.x + 256 * i] = kept[i];
    })";
  const auto bounded = [](const std::string& name, int threads, int blocks) {
    return std::pair<const std::string, std::string>{name, "\"entry\": \"hungry<P::" + name +
                                                               ">\", \"threads\": " + std::to_string(threads) +
                                                               ", \"min_blocks\": " + std::to_string(blocks)};
  };
  const Image cdna = compile(settings(source, {bounded("roomy", 256, 2), bounded("tight", 1024, 2)}));
  const Resources& roomy = cdna.kernel("roomy").resources;
  const Resources& tight = cdna.kernel("tight").resources;
  EXPECT_EQ(roomy.waves_per_simd, 2);
  EXPECT_GT(roomy.registers, 100);
  EXPECT_EQ(tight.waves_per_simd, 8);
  EXPECT_EQ(tight.registers, 512 / 8);
  EXPECT_GT(tight.spill_bytes, roomy.spill_bytes);
  EXPECT_GT(tight.stack_bytes, 0);

  // 8 blocks of 8 waves, on the 4 SIMDs of a work-group processor, which have 1536 registers a lane.
  const Resources rdna = compile(settings(source, {bounded("tight", 256, 8)}, "gfx1100")).kernel("tight").resources;
  EXPECT_EQ(rdna.waves_per_simd, 16);
  EXPECT_EQ(rdna.registers, 1536 / 16);
}

TEST_F(Hiprtc, ReportsTheBoundsThatTheCompilerKept) {
  const std::string source = R"(
    __global__ void none() {}
    __global__ void __launch_bounds__(1024) first_only() {}
    static __global__ void __launch_bounds__(256, 7) own() {}
    extern "C" __global__ void __launch_bounds__(256, 20) dropped() {})";
  const std::map<std::string, std::string> kernels{
      {"none", ""}, {"first_only", R"("threads": 1024)"}, {"own", ""}, {"dropped", ""}, {"twin", R"("entry": "own")"}};
  for (const char* options : {"", R"("options": {"hip": ["-w"]},)"}) {
    const Image image = compile(settings(source, kernels, "gfx90a", options));
    const auto bounds = [&](const char* name) {
      return std::pair(image.kernel(name).resources.max_threads, image.kernel(name).resources.waves_per_simd);
    };
    EXPECT_EQ(bounds("none"), std::pair(256, 0));
    EXPECT_EQ(bounds("first_only"), std::pair(1024, 0));
    EXPECT_EQ(bounds("own"), std::pair(256, 7));
    EXPECT_EQ(bounds("twin"), std::pair(256, 7));
    EXPECT_EQ(bounds("dropped"), std::pair(256, 0));
    ASSERT_THAT(image.warnings(), SizeIs(1));
    EXPECT_THAT(image.warnings()[0].text(), AllOf(HasSubstr("k.cu:5"), HasSubstr("desired occupancy was 20")));
  }
}

TEST_F(Hiprtc, FeaturesKeepTheirBasesValuesAndReachTheCompiler) {
  const Image image = compile(
      settings(empty_kernel, {{"k", ""}}, "gfx90a:sramecc+:xnack-", R"("targets": {"gfx90a": {"k.threads": 192}},)"));
  EXPECT_EQ(image.kernel("k").resources.max_threads, 192);
  EXPECT_THAT(std::string(image.binaries().at(0).code), HasSubstr("amdhsa--gfx90a:sramecc+:xnack-"));
}

TEST_F(Hiprtc, WritesCodeObjectsOfNoLaterVersionThanFive) {
  constexpr std::size_t abi_version = 8; // In an ELF header, where 3 stands for the fifth.
  for (const char* members : {"", R"("link": [],)", R"("compiler": "full",)"}) {
    KILN_SKIP_IF(has(members, "full") ? why_no_full_compiler(Backend::hip) : "");
    EXPECT_LE(compile(settings("#include <hip/hip_runtime.h>\n__global__ void k(int* o) { *o = blockDim.x; }",
                               {{"k", ""}}, "gfx90a", members))
                  .binaries()
                  .at(0)
                  .code.at(abi_version),
              3)
        << members;
  }
}

TEST_F(Hiprtc, AnUnknownTargetIsAnErrorThatNamesTheLibraryAndItsTargets) {
  const rtc::Toolchain toolchain = rtc::hip::find_toolchain();
  const auto compiler = rtc::hip::open_compiler(toolchain);
  const auto reason = [&](const char* target) {
    return thrown<UnavailableError>([&] { return compiler->front_end({.codegen = {.target = target}}); })
        .diagnostic()
        .message;
  };
  EXPECT_THAT(reason("gfx9ff"), AllOf(HasSubstr(toolchain.path), HasSubstr("gfx9ff"), HasSubstr("gfx90a, ")));
  EXPECT_THAT(reason(""), HasSubstr("its targets are"));
  EXPECT_THAT(reason("gfx1030:xnack+"), HasSubstr("gfx1030 does not have these features"));
  EXPECT_THROW((void)compile(settings(empty_kernel, {{"k", ""}}, "gfx1990")), UnavailableError);
}

TEST_F(Hiprtc, AnOptionCannotChangeTheTarget) {
  for (const std::string option : {"--offload-arch=gfx9ff", "-mwavefrontsize64"}) {
    const Settings asked =
        settings(empty_kernel, {{"k", ""}}, "gfx1100", R"("options": {"hip": [")" + option + "\"]},");
    EXPECT_THAT(thrown<Error>([&] { return compile(asked); }).what(), HasSubstr(option + "' would change the target"));
  }
}

TEST_F(Hiprtc, TheCodeIsTheSameEachTimeAndWithAssembly) {
  const Settings asked = settings(R"(static __constant__ int a, b, c, d;
    __global__ void k(int* x) { *x = a + c; }
    __global__ void l(int* x) { *x = b; }
    __global__ void m(const char** x) { *x = __FILE__; })",
                                  {{"k", ""}, {"l", ""}, {"m", ""}});
  const Image first = compile(asked, {.jobs = 1, .cache = {.enabled = false}});
  const Image second = compile(asked, {.jobs = 1, .cache = {.enabled = false}});
  EXPECT_TRUE(first.binaries().at(0).code == second.binaries().at(0).code);
  // The digest in a symbol's name differs.
  const Image listed = compile(asked, {.jobs = 1, .assembly = true});
  const auto text = [](const Image& image) {
    return rtc::ElfFile(image.binaries().at(0).code).section(".text")->bytes;
  };
  EXPECT_TRUE(text(first) == text(listed));
  EXPECT_THAT(std::string(listed.binaries().at(0).assembly), AllOf(HasSubstr("s_endpgm"), Not(HasSubstr("comgr-"))));
}

TEST_F(Hiprtc, AssemblyTracesInlinedCodeAndNamesCalledFunctions) {
  scratch.write("lib/scale.hpp", "inline __device__ float scale(float x) {\n  return x * 1.1;\n}\n");
  const std::string source = R"(#include "lib/scale.hpp"
    extern "C" __device__ __noinline__ float apart(float x) { return 3 * x; }
    extern "C" __global__ void KILN_BOUNDS(P::k) k(float* x, double* y) {
      x[0] = scale(x[1]);
      y[0] = sin(y[1]);
      x[2] = apart(x[3]);
    })";
  const Image image = compile(settings(source, {{"k", ""}}), with_assembly);
  const std::string kernel = function_in(image, "k");
  EXPECT_THAT(kernel, ContainsRegex("\n; [^ ]*lib/scale.hpp:2 @ [^ ]*k.cu:4\n(\t[^\n]*\n)*\tv_mul_f64"));
  EXPECT_THAT(kernel, ContainsRegex("\n; ./hiprtc_runtime.h:[0-9]+ @ [^ ]*k.cu:5\n(\t[^\n]*\n)*\tv_fma_f64"));
  EXPECT_THAT(kernel, ContainsRegex("\ts_add[^\n]* ; apart\n"));
  EXPECT_THAT(function_in(image, "apart"), AllOf(HasSubstr("k.cu:2\n"), HasSubstr("v_mul_f32")));
}

TEST_F(Hiprtc, MathModesChooseFusionDivisionAndDenormals) {
  const auto code = [&](const std::string& math) {
    const std::string source = R"(extern "C" {
      __global__ void fuse(float* x) { x[0] = x[1] * x[2] + x[3]; }
      __global__ void rounded(float* x) { x[0] = __fadd_rn(__fmul_rn(x[1], x[2]), x[3]); }
      __global__ void divide(float* x) { x[0] = x[1] / x[2]; }
      __global__ void root(float* x) { x[0] = __fsqrt_rn(x[1]); }
      __global__ void tiny(float* x) { x[0] = __builtin_canonicalizef(0x1p-148F); } })";
    return compile(settings(source, {{"fuse", ""}, {"rounded", ""}, {"divide", ""}, {"root", ""}, {"tiny", ""}},
                            "gfx90a", R"("math": ")" + math + "\","),
                   with_assembly);
  };
  const auto keeps_denormals = ContainsRegex("v_mov_b32_e32 v[0-9]+, 2\n");
  const Image strict = code("strict");
  EXPECT_THAT(function_in(strict, "fuse"), AllOf(HasSubstr("v_mul_f32"), Not(HasSubstr("v_fma"))));
  EXPECT_THAT(function_in(strict, "divide"), HasSubstr("v_div_fixup_f32"));
  EXPECT_THAT(function_in(strict, "root"), HasSubstr("v_fma_f32")); // The correction of v_sqrt_f32.
  EXPECT_THAT(function_in(strict, "tiny"), keeps_denormals);
  const Image standard = code("default");
  EXPECT_THAT(function_in(standard, "fuse"), HasSubstr("v_fma"));
  EXPECT_THAT(function_in(standard, "rounded"), AllOf(HasSubstr("v_mul_f32"), Not(HasSubstr("v_fma"))));
  const Image fast = code("fast");
  EXPECT_THAT(function_in(fast, "divide"), AllOf(HasSubstr("v_rcp_f32"), Not(HasSubstr("v_div_fixup_f32"))));
  EXPECT_THAT(function_in(fast, "tiny"), AllOf(HasSubstr("global_store"), Not(keeps_denormals)));
}

TEST_F(Hiprtc, AnErrorHasItsPlaceAndNothingOfKilnsOwn) {
  const Settings asked = settings("__global__ void KILN_BOUNDS(P::k) k(int* x) {\n  *x = missing;\n}", {{"k", ""}});
  const auto error = thrown<CompileError>([&] { return compile(asked); });
  ASSERT_THAT(error.diagnostics(), SizeIs(1));
  EXPECT_THAT(error.diagnostic().where.text(), ::testing::EndsWith("k.cu:2:8"));
  EXPECT_THAT(error.diagnostic().log,
              AllOf(HasSubstr("missing"), Not(HasSubstr("waves")), Not(HasSubstr("generated"))));
}

TEST_F(Hiprtc, WhatOnlyNvidiaHasIsAnErrorThatSuggestsBackends) {
  for (const char* source : {"#include <cub/cub.cuh>\n__global__ void k() {}",
                             R"(__global__ void k(float* x) { asm("ex2.approx.f32 %0, %0;" : "+f"(*x)); })",
                             R"(__global__ void k() { asm volatile("membar.gl;"); })"})
    EXPECT_THAT(thrown<CompileError>([&] { return compile(settings(source, {{"k", ""}})); }).what(),
                HasSubstr(R"("backends": ["cuda"])"));
}

TEST_F(Hiprtc, ListsTheVariablesThatTheHostMayWrite) {
  rtc::SourceSet set{.codegen = {.toolchain = rtc::hip::find_toolchain(), .target = "gfx90a"},
                     .name = std::string(rtc::SourceSet::name_length, 'k'),
                     .headers = {{"empty.hpp", ""}},
                     .kernels = {{.entry = "k", .probe = "probe", .name = "k"}}};
  for (const source::BuiltinHeader& header : source::builtin_headers())
    if (header.group == "hip" || header.group == "gpu" || header.group == "all")
      set.headers.push_back({std::string(header.name), std::string(header.text)});
  set.text = R"(#define KILN_WARP_SIZE 64
    #include <kiln/prelude.hpp>
    #include <empty.hpp>
    namespace a { __constant__ float rows[3]; __device__ long count; static __constant__ short gain = 2; }
    extern "C" { __constant__ int plain; }
    __device__ const int fixed[2] = {1, 2};
    __constant__ const int table[2] = {3, 4};
    __global__ void k(int i) { static int calls; a::count += fixed[i] + table[i] + a::gain + calls++; }
    __global__ void probe() {})";
  const auto compiler = rtc::hip::open_compiler(set.codegen.toolchain);
  const rtc::Symbols symbols = compiler->assemble({set.codegen, compiler->front_end(set), {{}}}).symbols;
  std::vector<std::tuple<std::string, int, bool>> variables;
  variables.reserve(symbols.variables.size());
  for (const auto& variable : symbols.variables)
    variables.emplace_back(variable.name, variable.bytes, variable.constant);
  EXPECT_THAT(variables, ::testing::UnorderedElementsAre(
                             std::tuple("a::rows", 12, true), std::tuple("a::count", 8, false),
                             std::tuple("a::gain", 2, true), ::testing::FieldsAre("plain", 4, ::testing::_)));
}

TEST_F(Hiprtc, TheToolchainListsEveryLibraryThatGeneratesCode) {
  const rtc::Toolchain toolchain = rtc::hip::find_toolchain();
  EXPECT_THAT(toolchain.files, Contains(HasSubstr("libamd_comgr")));
  (void)compile(settings(empty_kernel, {{"k", ""}}), in_this_process);
  const std::string maps = read_file("/proc/self/maps").value();
  for (const std::string_view line : split(maps, '\n')) {
    const std::string file(line.substr(std::min(line.find('/'), line.size())));
    for (const char* part : {"/libhiprtc", "/libamd_comgr", "/libLLVM", "/libclang-cpp"})
      EXPECT_TRUE(file.find(part) == std::string::npos || std::ranges::count(toolchain.files, file) == 1) << file;
  }
  EXPECT_THAT(maps, HasSubstr(toolchain.path));
}

TEST_F(Hiprtc, ANamedLibraryThatCannotBeUsedIsAnError) {
  const Settings asked = settings(empty_kernel, {{"k", ""}});
  scratch.write("libamd_comgr.so.2", "not a library");
  for (const std::string name : {scratch / "missing.so", scratch.write("libhiprtc.so.6", "not a library")}) {
    const ScopedVariable variable("KILN_HIPRTC", name.c_str());
    EXPECT_THAT(thrown<UnavailableError>([&] { return compile(asked); }).what(), HasSubstr(name));
  }
}

TEST_F(Hiprtc, ATemporaryFolderThatCannotBeWrittenIsAClearError) {
  const Settings asked = settings(empty_kernel, {{"k", ""}});
  const ScopedVariable variable("TMPDIR", (scratch / "missing").c_str());
  EXPECT_THAT(thrown<UnavailableError>([&] { return compile(asked, in_this_process); }).what(),
              AllOf(HasSubstr("missing"), HasSubstr("set TMPDIR")));
}

TEST_F(Hiprtc, OptionsInTheEnvironmentNeverReachTheCode) {
  const Settings asked = settings("#ifdef SNEAKED\n#error\n#endif\n" + std::string(empty_kernel), {{"k", ""}});
  const ScopedVariable variable("HIPRTC_COMPILE_OPTIONS_APPEND", "-DSNEAKED");
  EXPECT_THAT(thrown<Error>([&] { return compile(asked, in_this_process); }).what(),
              HasSubstr("HIPRTC_COMPILE_OPTIONS_APPEND is set"));
  EXPECT_NO_THROW((void)compile(asked));
}

} // namespace
} // namespace kiln::testing
