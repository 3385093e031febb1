#include "rtc/backend/cores.hpp"
#include "rtc/compile/log.hpp"
#include "src/source/options.hpp"
#include "src/source/outline.hpp"
#include "src/source/writes.hpp"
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

TEST(Scan, SurvivesEveryTruncation) {
  const std::string text = "#if __has_include(\"a\") /* b */\n#define X 'c' R\"(d)\" \\\n\"e\\\"\"\n#endif\n"
                           "namespace n { static __global__ void k(int a[2]) { static int s; } } int x(0);";
  for (std::size_t size = 0; size <= text.size(); ++size) {
    const std::string part = text.substr(0, size);
    const Scan scan(part);
    EXPECT_EQ(scan.code().size(), size);
    EXPECT_EQ(Outline(scan, true).functions.size(), Outline(scan).functions.size());
    (void)source::first_write(scan, "s", std::array{&scan});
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
  EXPECT_TRUE(outline.functions[0].declarable && outline.functions[0].removable);
  EXPECT_THAT(outline.functions[0].words, ElementsAre("return", "other", "s"));
  EXPECT_EQ(outline.functions[1].name, "kernel");
  EXPECT_TRUE(outline.functions[1].has_bounds && outline.functions[1].after_global > 0);
  EXPECT_FALSE(outline.functions[1].declarable);
  EXPECT_FALSE(outline.functions[2].removable);
  EXPECT_FALSE(outline.may_hold_state);
}

TEST(Outline, GivesUpWhereBracesDependOnMacros) {
  const Scan scan("inline void f() {\n#if A\nif (a) {\n#else\nif (b) {\n#endif\n} }\ninline void g() {}");
  EXPECT_THAT(Outline(scan).functions, IsEmpty());
  EXPECT_TRUE(Outline(scan).may_hold_state);
}

TEST(Outline, TakesAnythingUnclearForState) {
  for (const char* text :
       {"__device__ int n;", "__device__ int n(0);", "DECLARE(n);", "__device__ const int* p;",
        "struct S { int a; } s;", "void f() { static int n; }", "__managed__ int a[2] = {1, 2};",
        "__device__ struct S s = {0};", "__device__ Span<const float> s;", "template <class T> __device__ T n{};",
        "__device__ S s __attribute__((aligned(16)));", "__device__ int a[SIZE(2)];",
        "auto f() -> int& { static int n; }", "struct S { S() : a{1} { static int n; } };",
        "void f() { static Span<const int> s; }", "struct S { virtual void f(); };", "#define ONCE static int n",
        "using F = float (*)(float);"})
    for (const bool heads_only : {false, true}) EXPECT_TRUE(Outline(Scan(text), heads_only).may_hold_state) << text;
  for (const char* text :
       {"__constant__ int n;", "__device__ const int n = 1;", "struct S; using T = S;", "__device__ int f(int);",
        "struct S { static int f() { return 1; } };", "__device__ S operator<(S, S);",
        "template <class T> struct __align__(8) S : B<T> { static int n; };", "constexpr Span<int*> s{};",
        "void f() { static const int n = 1; static __shared__ int s; }"})
    for (const bool heads_only : {false, true}) EXPECT_FALSE(Outline(Scan(text), heads_only).may_hold_state) << text;
}

TEST(Outline, ListsTheVariablesThatAreNotConst) {
  const Scan scan("static __device__ int a = f(1, 2), b[2]; __constant__ Span<const int, 2> c; __device__ struct {} d;"
                  "__device__ const int e = 1; __device__ int f(int, int); __device__ __shared__ int g;");
  std::string names;
  for (const source::Variable& variable : Outline(scan).variables) names += variable.name;
  EXPECT_EQ(names, "abcd");
}

TEST(Writes, AreToldFromReadsOfAVariable) {
  const Scan header("struct S { int x; int row[4]; }; __device__ S u; __device__ int grid[2][2], n;");
  const auto writes = [&](const std::string& use) {
    const std::string text = "__device__ int v; __device__ int t[4]; void f() { " + use + " }";
    const Scan scan(text);
    return std::ranges::any_of(std::array{"v", "t", "u", "grid", "n"}, [&](const char* variable) {
      return source::first_write(scan, variable, std::array{&header, &scan}) != std::string::npos;
    });
  };
  for (const char* use : {"v = 1;", "v += 1;", "v <<= 1;", "++v;", "t[i]--;", "atomicAdd(&v, 1);", "g(v);", "p = t;",
                          "int& r = v;", "a::v = 2;", "t[t[0]] = 1;", "++::v;", "p = u.row;", "p = grid[1];",
                          "} __device__ int* const p = &v; {", "\n#define COUNT u.x\nCOUNT++;"})
    EXPECT_TRUE(writes(use)) << use;
  for (const char* use :
       {"x = v;", "x = v + t[i];", "if (v) x = 1;", "x = v == 1;", "x = v <= t[2];", "s.v = 1;", "x[0] = u.x;",
        "x = u.row[1];", "x = grid[0][1];", "x = n;", "\n#define TWICE 2 * v\nx = TWICE;"})
    EXPECT_FALSE(writes(use)) << use;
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

TEST(Cores, FollowTheTightestCgroupQuota) {
  const Scratch root;
  EXPECT_EQ(rtc::cgroup_cores(root.path()), 0);
  root.write("proc/self/cgroup", "0::/job/step\n");
  root.write("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  EXPECT_EQ(rtc::cgroup_cores(root.path()), 0);
  root.write("sys/fs/cgroup/job/cpu.max", "250000 100000\n");
  EXPECT_EQ(rtc::cgroup_cores(root.path()), 3);
  root.write("proc/self/cgroup", "3:memory:/other\n2:cpu,cpuacct:/job\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us", "400000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(rtc::cgroup_cores(root.path()), 4);
}

TEST(Cores, FollowAffinity) {
  cpu_set_t before;
  ASSERT_EQ(::sched_getaffinity(0, sizeof before, &before), 0);
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(::sched_getcpu(), &one);
  ASSERT_EQ(::sched_setaffinity(0, sizeof one, &one), 0);
  EXPECT_EQ(rtc::usable_cores(), 1);
  ::sched_setaffinity(0, sizeof before, &before);
}

} // namespace
} // namespace kiln::testing
