#include "rtc/diagnostics/log.hpp"
#include "src/source/options.hpp"
#include "src/source/outline.hpp"
#include "src/support/cores.hpp"
#include "tests/support/support.hpp"

namespace kiln::testing {
namespace {

using source::Outline;
using source::Scan;

std::vector<std::string> includes_of(std::string_view text) {
  std::vector<std::string> names;
  const Scan scan(text);
  for (const source::Directive& directive : scan.directives())
    for (const source::HeaderName& header : directive.headers) names.push_back(header.spelled());
  return names;
}

TEST(Scan, TakesOnlyWhatEnclosesTheWholeFileForItsGuard) {
  const auto is_conditional = [](std::string_view text) { return Scan(text).is_conditional(text.find("here")); };
  EXPECT_FALSE(is_conditional("#ifndef G\n#define G\nhere\n#if A\n#endif\n#endif"));
  EXPECT_TRUE(is_conditional("#ifndef G\n#define G\n#if A\nhere\n#endif\n#endif"));
  EXPECT_TRUE(is_conditional("#ifndef N\n#define N 64\n#endif\n#if A\nhere\n#endif"));
}

TEST(Scan, FindsIncludesHoweverTheyAreSpaced) {
  EXPECT_THAT(includes_of("#include \"a.h\"\r\n  #  include/* c */<b/c.h> // d\n/**/#include \\\n \"e f.h\"\n"
                          "#if __has_include(<g.h>) && __has_include( \"h.h\" )\n#endif\n#include <last>"),
              ElementsAre("\"a.h\"", "<b/c.h>", "\"e f.h\"", "<g.h>", "\"h.h\"", "<last>"));
}

TEST(Scan, FindsHeadersThatAreAskedAboutThroughMacros) {
  EXPECT_THAT(includes_of("#define HAVE __has_include(\"a.h\")\n#if HAS (<b.h>) && __has_warning(\"-Wall\")\n"
                          "#define SAY puts(\"c.h\")\n#ifdef __has_include\n#include_next <d.h>\n#include \"e\\f.h\""),
              ElementsAre("\"a.h\"", "<b.h>", "<d.h>", "\"e\\f.h\""));
  EXPECT_EQ(Scan("#if A == 'a' && 1'0'0 /* b */ \\\r\n+ '\\n'").directives()[0].rest,
            "A == 'a' && 1'0'0         + '\\n'");
}

TEST(Scan, IgnoresCommentsAndLiterals) {
  EXPECT_THAT(includes_of("/*\n#include <a>\n*/ // \\\n#include <b>\nauto s = R\"x(\n#include <c>\n)\")x\";\n"
                          "char q = '\"'; int n = 1'000; auto t = \"/*\";\n#error don't\n#include <real>\n"),
              ElementsAre("<real>"));
  const Scan scan("int alpha; /* beta */ auto s = \"gamma\"; int alphabet;");
  EXPECT_TRUE(scan.names("alpha"));
  for (const char* absent : {"beta", "gamma", "alph", "bet"}) EXPECT_FALSE(scan.names(absent)) << absent;
}

TEST(Scan, ReadsTokensAsThePreprocessorDoes) {
  for (const char* text :
       {"case'\"': s = \"/*\";\n#include <a>\n/**/", "%:include <a>", "%\\\n:inc\\ \nlude <a>",
        "n = 0xA'B'C + 1.e1'0;/*'\n*/\n#include <a>", "/* *\\\n/\n#include <a>\n/**/", "/\\\n/ /*\n#include <a>\n/**/",
        "#error don't /*\n#include <a>\n/**/", "s = \"\\\\\n\"/*\";\n#include <a>\n/**/"})
    EXPECT_THAT(includes_of(text), ElementsAre("<a>")) << text;
  EXPECT_THAT(includes_of("#include <a//b's.h>\n#include <c/*d>\n#include <e>"),
              ElementsAre("<a//b's.h>", "<c/*d>", "<e>"));
}

TEST(Scan, SurvivesEveryTruncation) {
  const std::string text = "#if __has_include(\"a\") /* b */\n#define X 'c' R\"(d)\" \\\n\"e\\\"\"\n#endif\n"
                           "namespace n { static __global__ void k(int a[2]) { static int s; } } int x(0);";
  for (std::size_t size = 0; size <= text.size(); ++size) {
    const std::string part = text.substr(0, size);
    const Scan scan(part);
    EXPECT_EQ(scan.code().size(), size);
    EXPECT_THAT(Outline(scan).functions, SizeIs(part.find("s; }") == std::string::npos ? 0 : 1));
  }
}

TEST(Outline, ListsFunctionsAtNamespaceScope) {
  const Scan scan(R"(extern "C" { namespace a::b {
    struct __align__(16) S { int member() { return 1; } };
    constexpr int table[] = {1, 2};
    __device__ inline float helper(S s) noexcept { return other(s); }
    template <class T = int> __global__ void __launch_bounds__(64) kernel(T* p) { if (p) { *p = 1; } }
    __device__ inline void defines() {
    #define LATER 1
    }
  } })");
  const Outline outline(scan);
  ASSERT_THAT(outline.functions, SizeIs(3));
  EXPECT_EQ(outline.functions[0].name, "helper");
  EXPECT_FALSE(outline.functions[0].is_kernel || outline.functions[0].is_template);
  EXPECT_EQ(outline.functions[1].scope, "a::b::");
  EXPECT_EQ(outline.functions[1].name, "kernel");
  EXPECT_TRUE(outline.functions[1].is_kernel && outline.functions[1].is_template);
}

TEST(Outline, FollowsBracesThroughTheBranchesOfAnIf) {
  const Scan scan(
      "void f() {\n#if A\nif (a) {\n#else\nif (b) {\n#endif\n} }\n"
      "#if A\nvoid g(int) {\n#else\nvoid g(long) {\n#endif\n#if 0\n{\n#endif\n#if A\n}\n#else\nf(); }\n#endif\n"
      "void h(S s = {}) {}");
  std::vector<std::string> found;
  for (const source::Function& function : Outline(scan).functions)
    found.push_back(std::string(function.name) + std::to_string(function.opens.size()) +
                    std::to_string(function.closes.size()));
  EXPECT_THAT(found, ElementsAre("f11", "g22", "h11"));
}

TEST(Outline, ListsTheVariablesThatAreNotConst) {
  const Scan scan("static __device__ int a = f(1, 2), b[2]; __constant__ Span<const int, 2> c; __device__ struct {} d;"
                  "__device__ const int e = 1; __device__ int f(int, int); __device__ __shared__ int g;");
  std::string names;
  for (const source::Variable& variable : Outline(scan).variables) names += variable.name;
  EXPECT_EQ(names, "abcd");
}

TEST(Options, FollowsThoseThatNameFilesAndRefusesThoseItCannot) {
  const source::Options options({"-Ia", "-I", "b", "--include-path=c", "-include", "d.h", "-D", "N=2", "-lineinfo"},
                                {});
  EXPECT_THAT(options.include_dirs, ElementsAre("a", "b", "c"));
  EXPECT_THAT(options.pre_includes, ElementsAre("d.h"));
  EXPECT_THAT(options.passed, ElementsAre("-DN=2", "-lineinfo"));
  EXPECT_THAT(source::Options({"-idirafter", "d", "-isystem", "c", "-Ib", "-iquote", "a"}, {}).include_dirs,
              ElementsAre("a", "b", "c", "d"));
  for (const char* bad : {"@flags", "--options-file=x", "-arch=sm_80", "-I", "-Wp,-Ia", "--sysroot=a", "-march=native"})
    EXPECT_THAT(thrown<InputError>([&] { return source::Options({bad}, {}); }).what(), HasSubstr(bad));
}

TEST(Log, ReadsEachCompilersLayout) {
  const auto found = rtc::parse_log("a (1)/k.cu(3): warning #177-D: unused\n  int error: x;\n"
                                    "k.cu(9): catastrophic error: #error directive: no\n"
                                    "          detected during instantiation of \"f<1>\" at line 4 of m.cu\n"
                                    "k.cu:5:7: fatal error: 'x.h' file not found\nk.cu:2:1: note: see\n"
                                    "ptxas error   : too much shared data\n");
  ASSERT_THAT(found, SizeIs(4));
  EXPECT_EQ(found[0].text(), "a (1)/k.cu:3: warning: unused");
  EXPECT_EQ(found[1].text(), "k.cu:9: error: no\nm.cu:4: note: in the instantiation of \"f<1>\"");
  EXPECT_EQ(found[2].text(), "k.cu:5:7: error: 'x.h' file not found\nk.cu:2:1: note: see");
  EXPECT_EQ(found[3].text(), "error: too much shared data");
}

TEST(Workers, FitIntoWhatTheTightestCgroupHasLeft) {
  const Scratch root;
  EXPECT_EQ(workers_in_memory(16, root.path()), 16);
  root.write("proc/self/cgroup", "0::/job/step\n");
  root.write("sys/fs/cgroup/job/step/memory.max", "max\n");
  root.write("sys/fs/cgroup/job/memory.max", "4294967296\n");
  EXPECT_EQ(workers_in_memory(16, root.path()), 8);
  EXPECT_EQ(workers_in_memory(3, root.path()), 3);
  root.write("sys/fs/cgroup/job/memory.stat", "anon 1073741824\nfile 3000000000\nanon_thp 1073741824\n");
  EXPECT_EQ(workers_in_memory(16, root.path()), 6);
  root.write("proc/self/cgroup", "3:memory:/job\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  root.write("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "1000000\n");
  EXPECT_EQ(workers_in_memory(16, root.path()), 1);
}

TEST(Cores, FollowTheTightestCgroupQuota) {
  const Scratch root;
  EXPECT_EQ(cgroup_cores(root.path()), 0);
  root.write("proc/self/cgroup", "0::/job/step\n");
  root.write("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  EXPECT_EQ(cgroup_cores(root.path()), 0);
  root.write("sys/fs/cgroup/job/cpu.max", "250000 100000\n");
  EXPECT_EQ(cgroup_cores(root.path()), 3);
  root.write("proc/self/cgroup", "3:memory:/other\n2:cpu,cpuacct:/job\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us", "400000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cgroup_cores(root.path()), 4);
}

TEST(Cores, FollowAffinity) {
  cpu_set_t before;
  ASSERT_EQ(::sched_getaffinity(0, sizeof before, &before), 0);
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(::sched_getcpu(), &one);
  ASSERT_EQ(::sched_setaffinity(0, sizeof one, &one), 0);
  EXPECT_EQ(usable_cores(), 1);
  ::sched_setaffinity(0, sizeof before, &before);
}

} // namespace
} // namespace kiln::testing
