#include "tests/unit/rtc/cpu/fixture.hpp"

#include "rtc/cpu/binary.hpp"
#include "rtc/toolchain/compiler.hpp"
#include "rtc/toolchain/driver.hpp"
#include "rtc/toolchain/elf.hpp"
#include "src/source/builtin.hpp"

#include <cstring>

namespace kiln::testing {
namespace {

using ::testing::Contains;
using ::testing::EndsWith;

/// Straight from the back end, with no wrapper.
rtc::Binary compile_alone(const std::string& source, std::vector<std::string> options = {}) {
  rtc::SourceSet set{
      .codegen = {.toolchain = rtc::cpu::find_toolchain(), .target = "cpu", .options = std::move(options)},
      .name = std::string(rtc::SourceSet::name_length, 'k'),
      .text = "#define KILN_WARP_SIZE 32\n#include <kiln/prelude.hpp>\n" + source +
              "\ntemplate <class T> __global__ void probe() {}",
      .kernels = {{"k", "probe<char>", {8, 4, 1}, "k"}}};
  for (const source::BuiltinHeader& header : source::builtin_headers())
    if (header.group == "cpu" || header.group == "all")
      set.headers.push_back({std::string(header.name), std::string(header.text)});
  const auto compiler = rtc::cpu::open_compiler(set.codegen.toolchain);
  return compiler->assemble({set.codegen, compiler->front_end(set), {{.threads = 32}}});
}

Diagnostic compile_error(std::string_view source) {
  return thrown<CompileError>([&] { return compile_text(source); }).diagnostic();
}

TEST(CpuCompiler, DependsOnTheLibrariesThatItsOptionsLink) {
  KILN_NEEDS_COMPILER(Backend::cpu);
  const Scratch scratch;
  const std::string library = scratch.write("my lib/libown.a", "!<arch>\n");
  const rtc::Binary binary = compile_alone("__global__ void k() {}", {"-L" + (scratch / "my lib").string(), "-lown"});
  EXPECT_THAT(binary.provenance.inputs.headers, Contains(library));
  for (const std::string& file : binary.provenance.inputs.headers) EXPECT_TRUE(std::filesystem::exists(file)) << file;
}

TEST(CpuCompiler, OutputIsReproducibleAndListsVariablesAndSystemHeaders) {
  KILN_NEEDS_COMPILER(Backend::cpu);
  const std::string source = R"(#include <stdint.h>
    namespace { __constant__ int32_t table[3]; }
    __device__ double total;
    __device__ const int fixed = 1;
    __shared__ int common;
    __global__ void k() { extern __shared__ int more[]; static int own; assert(++own + more[0] + common); })";
  const rtc::Binary binary = compile_alone(source);
  EXPECT_EQ(binary.provenance.log, "");
  EXPECT_TRUE(binary.code == compile_alone(source).code);
  EXPECT_EQ(binary.code.find(std::filesystem::temp_directory_path() / "kiln"), std::string::npos);

  std::vector<std::tuple<std::string, std::uint64_t, bool>> variables;
  variables.reserve(binary.symbols.variables.size());
  for (const rtc::VariableSymbol& v : binary.symbols.variables) variables.emplace_back(v.name, v.bytes, v.constant);
  EXPECT_THAT(variables, ::testing::UnorderedElementsAre(std::tuple("table", 12, true), std::tuple("total", 8, false)));
  EXPECT_THAT(binary.provenance.inputs.headers,
              AllOf(Contains(EndsWith("/stdint.h")), Not(Contains(HasSubstr("prelude")))));
  ASSERT_THAT(binary.symbols.kernels, SizeIs(1));
  EXPECT_EQ(binary.symbols.kernels[0].probe_symbol, "_Z5probeIcEvv");
  EXPECT_NE(binary.code.find("_Z5probeIcEvv"), std::string::npos);
  EXPECT_EQ(binary.symbols.kernels[0].resources.max_threads, 32);
}

TEST(CpuCompiler, TheDriverRefusesAnotherWarpSizeInstructionSetOrAbi) {
  KILN_NEEDS_COMPILER(Backend::cpu);
  const rtc::Binary binary = compile_alone("__global__ void k() {}");
  const auto refusal = [&](int warp_size, const cpu::Stamp& stamp) {
    rtc::Binary changed = binary;
    const std::string_view bytes = rtc::ElfFile(changed.code).section(rtc::cpu::stamp_section)->bytes;
    std::memcpy(const_cast<char*>(bytes.data()), &stamp, sizeof stamp);
    return thrown<DeviceError>([&] { return rtc::cpu::open_device(warp_size)->load(changed); }).diagnostic().message;
  };
  EXPECT_THAT(thrown<DeviceError>([&] { return rtc::cpu::open_device(64)->load(binary); }).what(),
              HasSubstr("compiled for warp size 32, but the device has 64"));
  EXPECT_THAT(refusal(32, {cpu::abi_version, 32, 4}), HasSubstr("x86-64-v4, which this processor lacks"));
  EXPECT_THAT(refusal(32, {cpu::abi_version + 1, 32, 0}), HasSubstr("not made by this kiln"));
  EXPECT_THROW((void)rtc::cpu::open_device(48), InputError);
}

TEST(CpuCompiler, InlinePtxIsAnErrorThatSuggestsBackends) {
  KILN_NEEDS_COMPILER(Backend::cpu);
  for (const std::filesystem::path& compiler : {std::filesystem::path(rtc::cpu::find_toolchain().path), find_clang()}) {
    if (compiler.empty()) continue;
    const ScopedVariable chosen("KILN_CXX", compiler.c_str());
    for (const std::string statement : {R"(asm volatile("mov.u32 %0, %%laneid;" : "=r"(*(int*)x));)",
                                        R"(asm("ld.global.f32 %0, [%1];" : "=f"(*x) : "l"(x));)"}) {
      const Diagnostic error = compile_error("__global__ void k(float* x) {\n" + statement + "\n}");
      EXPECT_THAT(error.message, AllOf(HasSubstr("inline PTX"), HasSubstr("\"backends\""))) << compiler << error.log;
      // clang's assembler runs without the source, so it quotes the instruction.
      EXPECT_THAT(error.text() + error.log, ::testing::AnyOf(HasSubstr("k.cu:2"), HasSubstr("%laneid;"))) << compiler;
    }
  }
}

TEST(CpuCompiler, CubIsAnErrorThatSuggestsBackends) {
  KILN_NEEDS_COMPILER(Backend::cpu);
  const Diagnostic error = compile_error("\n#include <cub/block/block_reduce.cuh>\n__global__ void k() {}");
  EXPECT_THAT(error.message, AllOf(HasSubstr("CUB"), HasSubstr("\"backends\"")));
  EXPECT_EQ(error.where.line, 2);
}

TEST(CpuCompiler, PtxInAKernelThatIsNotBuiltDoesNoHarm) {
  KILN_NEEDS_COMPILER(Backend::cpu);
  EXPECT_NO_THROW((void)compile_text(R"(__global__ void gpu_only() { asm volatile("bar.sync 0;"); }
                                        __global__ void k() {})"));
}

TEST(CpuCompiler, AFunctionThatIsNeverDefinedIsNamed) {
  KILN_NEEDS_COMPILER(Backend::cpu);
  EXPECT_THAT(compile_error("__device__ int missing(int);\n__global__ void k(int* x) { *x = missing(1); }").message,
              HasSubstr("'missing(int)' is used but never defined"));
}

TEST(CpuToolchain, HoldsTheCompilerProperAndTheLinker) {
  KILN_NEEDS_COMPILER(Backend::cpu);
  const rtc::Toolchain toolchain = rtc::cpu::find_toolchain();
  EXPECT_THAT(toolchain.files, Contains(::testing::AnyOf(EndsWith("cc1plus"), HasSubstr("clang"))));
  EXPECT_THAT(toolchain.files, Contains(HasSubstr("ld")));
}

TEST(CpuToolchain, ANamedCompilerThatIsMissingOrForeignIsAnError) {
  const Scratch scratch;
  {
    const ScopedVariable named("KILN_CXX", (scratch / "g++").c_str());
    EXPECT_THAT(thrown<UnavailableError>(rtc::cpu::find_toolchain).what(), HasSubstr("KILN_CXX names"));
  }
  const ScopedVariable named("KILN_CXX", "false");
  EXPECT_THAT(thrown<UnavailableError>([] { return rtc::cpu::open_compiler(rtc::cpu::find_toolchain()); }).what(),
              HasSubstr("neither g++ nor clang++"));
}

} // namespace
} // namespace kiln::testing
