#include "tests/integration/differential/generator.hpp"

#include "src/support/text.hpp"

#include <fmt/format.h>

#include <random>
#include <vector>

namespace kiln::testing {
namespace {

/// Something that the two kernels both use. Whether it carries a value from one to the other is for a run to show.
struct State {
  std::string top;
  std::string write;
  std::string read;
  bool could_share = false; ///< It carries no value, but by its symbols it could.
};

const std::vector<State> states{
    {"constexpr int N = 8; __device__ int total[(N + 1) / 2]{};", "total[o[1]] = 42;", "total[0]"},
    {"constexpr int N = 8; __device__ int total(N);", "total = 42;", "total"},
    {"template <class T> __device__ T total;", "total<int> = 42;", "total<int>"},
    {"struct Two { int a, b; }; __device__ Two total;", "auto& [a, b] = total; a = 42; b = 1;", "total.a"},
    {"__device__ int total;", "int& alias = total; alias = 42;", "total"},
    {"static __device__ int total; __device__ inline void set(int& __restrict__ to) { to = 42; }", "set(total);",
     "total"},
    {"typedef int Row[4]; __device__ Row total;", "int* row = total; row[o[1]] = 42;", "total[0]"},
    {"struct Sink { int n; __device__ void operator<<(int v) { n = v; } }; __device__ Sink total;", "total << 42;",
     "total.n"},
    {"__device__ inline int& slot() { static int v(-1); return v; }", "slot() = 42;", "slot()"},
    {"static __device__ int swap(int n) { static int v(-1); const int old = v; if (n) v = n; return old; }",
     "swap(42);", "swap(0)"},
    {"#define GPU(type, name) static __device__ type name\nGPU(int, total);", "total += 42;", "total"},
    {"namespace { __device__ int total[2]; } __device__ __noinline__ void put(int* to) { *to = 42; }", "put(total);",
     "*total"},
    {"__device__ int total; __device__ int* where = &total;", "*where = 42;", "total"},
    {"__device__ int total[2];", "o[2] = (long long)&total[0]; **(int* volatile*)(o + 2) = 42; o[2] = 0;", "total[0]"},
    {"#define DECLARE(x) __device__ int to##x\nDECLARE(tal);", "total = 42;", "total"},
    {"using F = int(int); __device__ int twice(int x) { return 2 * x; }", "*(F**)(o + 3) = twice;",
     "o[3] ? (*(F**)(o + 3))(21) : 0"},
    {"__device__ int table[4]{1, 4, 9, 16};", "for (int x : table) o[2] += x;", "table[o[1] + 1]", true},
    {"static __device__ int table[4]{1, 4, 9, 16}; __device__ __noinline__ int at(const int* t, int i) { return t[i]; "
     "}",
     "o[2] = at(table, o[1]);", "at(table, 2)", true},
    {"constexpr int cells(int n) { return n; } namespace { inline __device__ int table[cells(2)]{1234, 1}; }",
     "o[2] = table[o[1]];", "table[o[1]]", true},
    {"__constant__ int base = 5; struct S { int total; };", "S s; s.total = base; o[2] = s.total;", "base"},
    {"__device__ int total = 3;", "{ int total = 1; total++; o[2] = total; }", "total"},
    {"__device__ int total = 3;", "\n#if 0\ntotal = 42;\n#endif\n", "total"},
    {"__device__ inline int fixed(int i) { static const int v[2]{5, 6}; return v[i]; }", "o[2] = fixed(o[1]);",
     "fixed(o[1])"},
    {"__device__ int return_code, MEMORY;", "return_code = 42;", "return_code + MEMORY"},
    {"__device__ int __count;", "*(int* volatile*)(o + 3) = &__count; **(int* volatile*)(o + 3) = 42;", "__count"},
    {"__device__ int twice(int x) { return 2 * x; }", "*(void**)(o + 3) = (void*)twice;",
     "*(void**)(o + 3) == (void*)twice"},
    {"struct B { __device__ virtual int f(int x) const { return x; } }; struct C : B { __device__ int f(int x) const "
     "override "
     "{ return 2 * x; } }; __device__ int go(long long i) { B b; C c; return (i ? &b : &c)->f(4); }",
     "o[2] = go(o[1]);", "go(o[1])", true},
    {"struct B { __device__ virtual int f() const { return 42; } };",
     "B b; for (int i = 0; i < 8 + o[1]; ++i) ((char*)(o + 3))[i] = ((char*)&b)[i];", "o[3] ? ((B*)(o + 3))->f() : 0"},
    {"__device__ const int* row(int i) { static const int t[2][2]{{1, 2}, {3, 4}}; return t[i]; }",
     "*(const int**)(o + 3) = row(o[1]);", "row(o[1])[1]"},
    {"__device__ int total; struct S { __device__ S(); }; __device__ __attribute__((noinline)) S::S() { total = 42; }",
     "S s;", "total"},
};

/// Text before the kernels, in the writer's body and after it, and a number that depends on it.
struct Trap {
  std::string top;
  std::string inside;
  std::string value;
};

const std::vector<Trap> traps{
    {"", "\n#define FROM_BODY 7\n", "FROM_BODY"},
    {"#define LATE 1", "\n#undef LATE\n#define LATE 2\n", "LATE"},
    {"#define PUSHED 1\n#ifndef __CUDACC_RTC__\n#pragma push_macro(\"PUSHED\")\n#undef PUSHED\n#define PUSHED 2\n"
     "#define POP _Pragma(\"pop_macro(\\\"PUSHED\\\")\")\n#else\n#define POP\n#endif",
     "\nPOP\n", "PUSHED"},
    {"#ifdef __CUDACC_RTC__\n#define COUNT 0\n#else\n#define COUNT __COUNTER__\n#endif\nconstexpr int first = COUNT;",
     "o[2] += COUNT - first;", "COUNT - first"},
    {"", "\n#ifdef NEVER\nif (o[1] == 1) {\n#else\nif (o[1] == 0) {\n#endif\no[2] += 1; }", "0"},
    {"", "\n#if 0\n} } don't\n#endif\n", "0"},
    {"", "\n#if 0\n{\n#endif\n", "__LINE__"},
    {"#define OPEN {\n#define CLOSE }", "OPEN o[2] += 2; CLOSE", "0"},
    {"", "if (o) <% o[2] += '}' + \"{\"[0] + R\"x(})\")x\"[0]; %>", "0"},
    {"", "\n#pragma unroll\nfor (int i = 0; i < 2; ++i) o[2] += [&] { return i; }();", "0"},
    {"__device__ inline int quote(int c) { switch (c) { case'\"': return \"/*\"[0]; } return 0; }\n#include "
     "\"a.h\"\n/**/",
     "", "from_a"},
    {"%:include \"b.h\"", "", "from_b"},
    {"/\\\n/ /*\n#inc\\\nlude \"c.h\"\n/*\n#include \"missing.h\"\n*/", "", "from_c"},
    {"#if 0\n#if threads > 2\n#endif\n#endif", "", "0"},
};

/// How a kernel is declared: `@` is its name.
struct Head {
  std::string before;
  std::string after;
  std::string entry;
};

const std::vector<Head> heads{
    {"__global__ void @(long long* o)", "", "@"},
    {"extern \"C\" __global__ void @(long long* o)", "", "@"},
    {"namespace @_space { __global__ void k(long long* o)", "}", "@_space::k"},
    {"namespace @_space { __global__ void k(long long* o)", "}", "@_space::k"},
    {"namespace { __global__ void @(long long* o)", "}", "@"},
    {"template <class T> __global__ void @(T* o)", "", "@<long long>"},
    {"__global__ void\n#if 0\n__launch_bounds__(8)\n#endif\n@(long long* o)", "", "@"},
    {"#define KERNEL(name) __global__ void name(long long* o)\nKERNEL(@)", "", "@"},
};

} // namespace

Sample sample_for(std::uint64_t seed) {
  std::mt19937_64 random(seed); // Its sequence is standard; that of a distribution is not.
  const auto pick = [&](const auto& all) { return all[random() % all.size()]; };
  const State& state = states[seed % states.size()];
  std::string top = state.top + "\n";
  std::string inside;
  std::string value = "(" + state.read + ")";
  for (const Trap& trap : traps) {
    if (random() % 4 != 0) continue;
    top += trap.top + "\n";
    inside += " " + trap.inside;
    value += " + 1000 * (" + trap.value + ")";
  }
  if (random() % 25 == 0) inside += " undeclared();";

  const std::string mode = pick(std::vector<std::string>{"same", "math", "macros", "macros", "many"});
  Sample sample{.differ = mode == "math" || mode == "macros", .could_share = state.could_share};
  const bool defines = mode == "macros" || random() % 2 == 0;
  if (mode == "macros") {
    sample.macros = "#define ONLY_WRITER 3\n#define ONLY_READER 5\n";
    inside += " o[2] += ONLY_WRITER;";
    value += " + ONLY_READER";
  }
  std::string source = top;
  std::string kernels;
  const auto add = [&](const std::string& name, const Head& head, const std::string& body, const std::string& keys) {
    // One thread does the work, as in the plain program.
    source +=
        replace_all(head.before, "@", name) + " {\nif (threadIdx.x != 0) return;\n" + body + "\n}" + head.after + "\n";
    const std::string entry = replace_all(head.entry, "@", name);
    kernels += fmt::format(R"({}"{}": {{"source": "k.cu", "entry": "{}", {}}})", kernels.empty() ? "" : ",\n", name,
                           entry, keys);
    return entry;
  };
  sample.writer = add("writer", pick(heads), state.write + inside,
                      mode == "macros" ? R"("threads": 32, "constants": {"ONLY_WRITER": 3})" : R"("threads": 32)");
  for (int other = 0; other < (mode == "many" ? 14 : 0); ++other)
    add("other" + std::to_string(other), heads.front(), "*o = 1;", R"("threads": 32)");
  sample.reader = add("reader", pick(heads), "o[0] = " + value + ";",
                      mode == "macros" ? R"("threads": 64, "constants": {"ONLY_READER": 5})"
                      : mode == "math" ? R"("threads": 64, "math": "fast")"
                                       : R"("threads": 64)");

  sample.members = fmt::format(R"("defines": {}, "kernels": {{{}}})", defines, kernels);
  sample.files = {{"k.cu", source}};
  for (const char name : {'a', 'b', 'c'})
    sample.files[fmt::format("{}.h", name)] = fmt::format("constexpr int from_{} = {};\n", name, random() % 9);
  return sample;
}

} // namespace kiln::testing
