#include "tests/unit/rtc/project.hpp"

#include "rtc/cache/snapshot.hpp"

#include <fmt/format.h>

#include <csignal>
#include <thread>

namespace kiln::testing {
namespace {

using Files = std::map<std::string, std::string>;

const std::string a_and_b = R"("system_include_dirs": ["lib"], "constants": {"N": 3}, "kernels": {
  "a": {"source": "a.cu", "threads": 64}, "b": {"source": "b.cu", "threads": 128}})";
const std::string twice_header = "#pragma once\ntemplate <class T> __device__ T twice(T N) { return N + N; }\n";

/// Each source is `top`, and then a kernel that stores `value`.
Files both(const std::string& top, const std::string& value, Files more = {}) {
  for (const char* name : {"a", "b"})
    more.emplace(fmt::format("{}.cu", name),
                 fmt::format("{}\n__global__ void {}(double* p) {{ *p = {}; }}\n", top, name, value));
  more.emplace("lib/lib.h", twice_header);
  return more;
}

/// The workers that a fork server has forked.
std::vector<int> forks() {
  std::vector<int> all;
  for (const int worker : children_of(::getpid())) std::ranges::copy(children_of(worker), std::back_inserter(all));
  return all;
}

std::vector<std::string> results_of(const Image& image) {
  std::vector<std::string> results;
  for (const Binary& binary : image.binaries())
    results.emplace_back(reinterpret_cast<const char*>(binary.code.data()), binary.code.size());
  for (const Diagnostic& warning : image.warnings()) results.push_back(warning.text());
  return results;
}

class SharedPrefixes : public ::testing::TestWithParam<std::string> {
protected:
  static std::string target() { return GetParam() == "nvrtc" ? "sm_90" : "gfx90a"; }
  static std::string compiler_key() { return GetParam() == "hipcc" ? R"("compiler": "full", )" : ""; }

  static std::string why_not_hipcc() {
    return GetParam() == "hipcc" ? "it is slow, and reads a prefix as hiprtc does" : "";
  }

  void SetUp() override {
    KILN_NEEDS_COMPILER(Target(target()).backend());
    if (GetParam() == "hipcc") {
      KILN_NEEDS_FULL_COMPILER(Backend::hip);
    }
    const std::string name = find_compiler(Target(target()).backend()).name;
    if (name.starts_with("NVRTC 12.") && name < "NVRTC 12.8") GTEST_SKIP() << name << " has no precompiled headers";
  }

  /// Whether forks compiled it, and no other worker had to. The code and the warnings are a plain compile's either way.
  bool shares(const Project& project) {
    // A system header that has only just been written could change again unseen, so hipcc's is not precompiled.
    while (!rtc::cache::Snapshot::of_folders({project / "lib"}).settled())
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    const Image image = compiler.compile(project.settings(target()));
    // It has no workers, and so no prefixes.
    const Image plain = compile(project.settings(target()), {.in_process = true, .cache = {.enabled = false}});
    EXPECT_TRUE(results_of(image) == results_of(plain)) << project.read("a.cu");
    const auto has_no_fork = [](int worker) { return children_of(worker).empty(); };
    return !forks().empty() && std::ranges::none_of(children_of(::getpid()), has_no_fork);
  }

  /// Holds whether or not a prefix is used.
  void expect_plain_result(const std::string& keys, const Files& sources) { (void)shares_anew(keys, sources); }

  bool shares_anew(const std::string& keys, const Files& sources) {
    compiler = Compiler(options);
    return shares(Project(compiler_key() + keys, sources));
  }

  const CompileOptions options{.jobs = 1, .cache = {.enabled = false}};
  Compiler compiler{options};
};
INSTANTIATE_TEST_SUITE_P(Each, SharedPrefixes, ::testing::Values("nvrtc", "hiprtc", "hipcc"),
                         [](const auto& each) { return each.param; });

TEST_P(SharedPrefixes, ServeWhatComesBeforeTheWrapper) {
  KILN_SKIP_IF(why_not_hipcc());
  const Files headers{
      {"once.h", "#pragma once\n#include <t/params.hpp>\n#include <lib.h>\nconstexpr int n = t::params::N;"},
      {"guarded.h", "#ifndef G\n#define G\n#include <lib.h>\n#include <t/params.hpp>\nusing I = int;\n#endif"}};
  EXPECT_TRUE(shares_anew(a_and_b, both("#include <lib.h> // why\n#include <t/params.hpp>", "twice(t::params::N)")));
  for (const char* top : {"#include <t/params.hpp>\n#include <lib.h>", "#include \"once.h\"\n#include \"once.h\"",
                          "/* c */\n#include <lib.h>\n#include \"guarded.h\"\n#include \"guarded.h\""})
    expect_plain_result(a_and_b, both(top, "twice(t::params::N)", headers));
}

TEST_P(SharedPrefixes, ServeSourcesThatHaveThemOnOtherLines) {
  KILN_SKIP_IF(why_not_hipcc());
  Files sources = both("#include <lib.h>", "twice(__LINE__)");
  sources["b.cu"].insert(0, "// A longer opening.\n\n");
  EXPECT_TRUE(shares_anew(a_and_b, sources));
  EXPECT_THAT(children_of(::getpid()), SizeIs(1));
}

TEST_P(SharedPrefixes, ServeDefinesWhateverTheirValues) {
  const std::string keys = R"("defines": true, "system_include_dirs": ["lib"], "kernels": {
    "a": {"source": "a.cu", "threads": 64, "constants": {"N": 3}},
    "b": {"source": "b.cu", "threads": 128, "constants": {"N": 4, "M": 5}}})";
  const Files headers{
      {"free.h", "#pragma once\n#include <cstdint>\nstruct Hit { float x; };"},
      {"sized.h", "#pragma once\n#include <lib.h>\n#if N == 3\n#define V 30\n#else\n#define V 40\n#endif"}};
  EXPECT_TRUE(
      shares_anew(keys, both("#include <lib.h>\n#include \"free.h\"\n#include \"sized.h\"", "twice(N + V)", headers)));
  EXPECT_THAT(children_of(::getpid()), SizeIs(1));
}

TEST_P(SharedPrefixes, ServeEachGroupOfSourcesAndKeepTheirMacrosApart) {
  // Enough to outweigh the headers that every source starts with on AMD.
  const std::string includes = "#include <lib.h>\n#include <empty.h>\n#include <scaled.h>\n";
  Files sources = both("#define FACTOR 2\n" + includes, "scaled",
                       {{"lib/scaled.h", "constexpr int scaled = FACTOR;"}, {"lib/empty.h", ""}});
  sources["b.cu"] =
      "#ifndef FACTOR\n#define FACTOR 7\n#endif\n" + includes + "__global__ void b(int* p) { *p = scaled; }";
  compiler = Compiler({.jobs = 2, .cache = {.enabled = false}});
  const Project project(compiler_key() + a_and_b, sources);
  EXPECT_TRUE(results_of(compiler.compile(project.settings(target()))) ==
              results_of(compile(project.settings(target()), {.in_process = true})));
  EXPECT_THAT(children_of(::getpid()), SizeIs(2));
}

TEST_P(SharedPrefixes, KeepThePreprocessorsStateAndTheWarnings) {
  KILN_SKIP_IF(why_not_hipcc());
  const Files headers{
      {"packed.h", "#include <lib.h>\n#pragma pack(push, 1)\n__device__ inline void f() { int unused; }"},
      {"each.h", "#include <lib.h>\n#undef V\n#define V NEXT\n"},
      {"on.h", "#ifndef FAST\n#define FAST\n#include <fast.h>\nusing I = int;\n#endif"},
      {"lib/fast.h", "#ifdef FAST\n#define V 1\n#else\n#define V 2\n#endif"}};
  expect_plain_result(a_and_b, both("#include \"packed.h\"\nstruct S { char c; int i; };", "sizeof(S)", headers));
  EXPECT_TRUE(shares_anew(a_and_b, both("#pragma nv_diag_suppress 177\n#include <lib.h>", "1; int unused", headers)));
  EXPECT_TRUE(shares_anew(
      a_and_b, both("#include \"each.h\"\nconstexpr int NEXT = 1;\n#undef V\n#include \"each.h\"", "V", headers)));
  EXPECT_TRUE(shares_anew(a_and_b, both("#include \"on.h\"", "V + __LINE__", headers)));
}

TEST_P(SharedPrefixes, ChangeNoMeaning) {
  KILN_SKIP_IF(why_not_hipcc());
  const Files headers{{"lib/wide.h", "#define float double"},
                      {"lib/reads.h", "constexpr int n = t::params::N;"},
                      {"skipped.h", "#ifndef G\n#define G\n#include <wide.h>\nusing I = int;\n#endif"},
                      {"shadowed.h", "#define CAT(a, b) a##b\nconstexpr int n = CAT(L, EN);"}};
  const std::string floats = R"("system_include_dirs": ["lib"], "constants": {"N": 0.1}, "kernels": {
    "a": {"source": "a.cu", "threads": 64}, "b": {"source": "b.cu", "threads": 128}})";
  expect_plain_result(floats, both("#include <t/params.hpp>\n#include <wide.h>", "sizeof t::params::N", headers));
  expect_plain_result(a_and_b, both("#include <t/params.hpp>\n#include <reads.h>", "n", headers));
  expect_plain_result(a_and_b, both("#define G\n#include \"skipped.h\"", "sizeof(float)", headers));
  expect_plain_result(R"("defines": true, "system_include_dirs": ["lib"], "constants": {"LEN": 3}, "kernels": {
    "a": {"source": "a.cu", "threads": 64}, "b": {"source": "b.cu", "threads": 128}})",
                      both("#include <lib.h>\n#include \"shadowed.h\"", "n", headers));
}

TEST_P(SharedPrefixes, ShowALibraryTheWrapper) {
  KILN_SKIP_IF(why_not_hipcc());
  const Files headers{{"lib/asks.h", "#if __has_include(<t/params.hpp>)\n#define V 1\n#else\n#define V 2\n#endif"},
                      {"lib/reads.h", "#include <t/params.hpp>"},
                      {"lib/t/params.hpp", "namespace t::params { constexpr int N = 9; }"}};
  Files asking = both("#include <asks.h>", "V", headers);
  asking.erase("lib/t/params.hpp");
  EXPECT_TRUE(shares_anew(a_and_b, asking));
  expect_plain_result(a_and_b, both("#include <reads.h>", "t::params::N", headers));
}

TEST_P(SharedPrefixes, KeepWhatATypeConstantMeans) {
  KILN_SKIP_IF(why_not_hipcc());
  const std::string typed = R"("system_include_dirs": ["lib"],
    "constants": {"T": {"type": "type", "default": "real", "values": ["real"]}}, "kernels": {
    "a": {"source": "a.cu", "threads": 64}, "b": {"source": "b.cu", "threads": 128}})";
  const Files headers{{"real.h", "using real = float;"}, {"lib/inner.h", "namespace t { using real = double; }"}};
  const std::string top = "#include \"real.h\"\n#include <t/params.hpp>\n";
  expect_plain_result(typed, both(top + "#include <lib.h>", "sizeof(t::params::T)", headers));
  expect_plain_result(typed, both(top + "#include <inner.h>", "sizeof(t::params::T)", headers));
}

TEST_P(SharedPrefixes, KeepStringsOfMacrosAndLineNumbers) {
  KILN_SKIP_IF(why_not_hipcc());
  const Files headers{{"lib/text.h", "#define S2(x) #x\n#define S(x) S2(x)\n#define TEXT S(N + N)"},
                      {"sized.h", "constexpr int size = sizeof TEXT + TEXT[0];"},
                      {"line.h", "#define HERE __LINE__" + std::string(50, '\n') +
                                     "#if HERE != 51\n#define V 1\n#else\n#define V 2\n#endif\n#include <lib.h>"}};
  expect_plain_result(R"("defines": true, )" + a_and_b,
                      both("#include <text.h>\n#include \"sized.h\"", "size", headers));
  EXPECT_TRUE(shares_anew(a_and_b, both("#include \"line.h\"", "V", headers)));
  expect_plain_result(a_and_b, both("#define A 1\n#include <lib.h>\nusing I = int;\n#define A 2", "A"));
}

TEST_P(SharedPrefixes, KeepPushedMacrosAndFileNamesOnAmd) {
  if (GetParam() == "nvrtc") GTEST_SKIP() << "NVRTC has neither push_macro nor __builtin_FILE";
  const Files headers{{"lib/begin.h", "#pragma push_macro(\"V\")\n#undef V\n#define V 100"},
                      {"lib/end.h", "#pragma pop_macro(\"V\")"},
                      {"own.h", "template <class T> __device__ T f(T x) { x + 1; return __builtin_FILE()[x]; }"}};
  expect_plain_result(a_and_b, both("#define V 1\n#include <begin.h>\nusing I = int;\n#include <end.h>", "V", headers));
  EXPECT_TRUE(shares_anew(a_and_b, both("#include <lib.h>\n#include \"own.h\"", "f(int(p[1]))", headers)));
}

TEST_P(SharedPrefixes, ServeAHeaderWithLateBounds) {
  KILN_SKIP_IF(why_not_hipcc());
  const Files headers{{"own.h", "#include <t/params.hpp>\n"
                                "template <class P> __global__ void KILN_BOUNDS(P) other() {}"}};
  (void)shares_anew(R"("bounds": "late", )" + a_and_b, both("#include <lib.h>\n#include \"own.h\"", "1", headers));
  EXPECT_THAT(forks(), SizeIs(1)); // Another worker assembles.
}

TEST_P(SharedPrefixes, AreNeverStale) {
  const Project project(compiler_key() + a_and_b, both("#include <lib.h>\n#include \"own.h\"", "twice(own)",
                                                       {{"own.h", "constexpr int own = 1;"}}));
  EXPECT_TRUE(shares(project));
  project.write("own.h", "constexpr int own = 2;");
  (void)shares(project);
  project.write("lib/lib.h", "__device__ inline int twice(int x) { return 5 * x; }");
  (void)shares(project);
}

TEST_P(SharedPrefixes, LeaveErrorsAsTheyWere) {
  const Project project(compiler_key() + a_and_b, both("#include <lib.h>\n#include \"bad.h\"", "1",
                                                       {{"bad.h", "\n__device__ int f() { return x; }"}}));
  EXPECT_THAT(thrown<CompileError>([&] { return compiler.compile(project.settings(target())); }).what(),
              AllOf(HasSubstr("bad.h:2:"), HasSubstr("identifier")));
}

TEST_P(SharedPrefixes, ServeCubForEachValueOfALiveCompilerAndSurviveTheirProcesses) {
  if (GetParam() != "nvrtc") GTEST_SKIP() << "CUB is NVIDIA's";
  const Project project(one_kernel, {{"k.cu", R"(#include <cub/block/block_reduce.cuh>
    #include <t/params.hpp>
    __global__ void KILN_BOUNDS(t::params::k) k(float* p) {
      using Sum = cub::BlockReduce<float, t::params::k::threads>;
      __shared__ Sum::TempStorage storage;
      *p = Sum(storage).Sum(p[threadIdx.x]);
    })"}});
  EXPECT_TRUE(shares(project));
  const std::vector<int> first = forks();
  const auto bound = [&](int threads) {
    return compiler.compile(project.settings(target()).set("k.threads", threads)).kernel("k").resources.max_threads;
  };
  EXPECT_EQ(bound(128), 128);
  EXPECT_EQ(forks(), first);
  ::kill(first.at(0), SIGKILL);
  EXPECT_EQ(bound(256), 256);
  for (const int worker : children_of(::getpid())) ::kill(worker, SIGKILL);
  EXPECT_EQ(bound(512), 512);
}

TEST_P(SharedPrefixes, EndWithTheirCompilerAndWithATimeLimit) {
  const Project project(compiler_key() + one_kernel,
                        {{"k.cu", (GetParam() == "nvrtc" ? "#include <cuda_fp16.h>\n" : "") + slow_source()}});
  {
    const Compilation running = compiler.start(project.settings(target()));
    for (int tries = 0; tries < 3000 && forks().empty(); ++tries) (void)running.wait_for(std::chrono::milliseconds(10));
    EXPECT_THAT(forks(), SizeIs(1));
  }
  compiler = Compiler({.time_limit = std::chrono::seconds(2)});
  EXPECT_THAT(children_of(::getpid()), IsEmpty());
  EXPECT_THAT(thrown<CompileError>([&] { return compiler.compile(project.settings(target())); }).what(),
              HasSubstr("passed its time limit"));
  for (int tries = 0; tries < 1000 && !forks().empty(); ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  EXPECT_THAT(forks(), IsEmpty());
}

} // namespace
} // namespace kiln::testing
