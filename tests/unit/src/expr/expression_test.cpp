#include "src/expr/expression.hpp"
#include "src/support/build_info.hpp"
#include "tests/unit/src/params/fixture.hpp"

#include <random>

namespace kiln::testing {
namespace {

std::int64_t computed(const std::string& text) {
  return constants(R"("zero": 0, "x": {"type": "int64", "default": ")" + text + "\"}").value<std::int64_t>("x");
}

TEST(Expression, HasCppsPrecedenceAndMeaning) {
  const std::pair<const char*, std::int64_t> cases[] = {{"1 + 2 * 3", 7},
                                                        {"-7 / 2", -3},
                                                        {"-7 % 2", -1},
                                                        {"1 << 2 + 1", 8},
                                                        {"6 & 3 == 3", 0},
                                                        {"-8 >> 1", -4},
                                                        {"0 ? 1 : 0 ? 2 : 3", 3},
                                                        {"3 > 2 > 1", 0},
                                                        {"!0 + ~0", 0},
                                                        {"1'024 + 0x10 + 0b11 + 2LL", 1045},
                                                        {"true and not false", 1},
                                                        {"min(4, 2, 3) + max(1, warp_size)", 34},
                                                        {"ceil_div(7, 2)", 4},
                                                        {"ceil_div(-7, 2)", -3},
                                                        {"ceil_div(-7, -2)", 4},
                                                        {"ceil_div(9223372036854775807, 2)", 1LL << 62},
                                                        {"zero && 1 / zero", 0},
                                                        {"zero ? 1 / zero : 5", 5},
                                                        {"!zero || 1 / zero", 1}};
  for (const auto& [text, value] : cases) EXPECT_EQ(computed(text), value) << text;
}

TEST(Expression, RefusesBadSyntaxAndArithmetic) {
  const std::pair<const char*, const char*> cases[] = {{"1 +", "expected a number or a name at the end"},
                                                       {"(1", "expected ')'"},
                                                       {"1 2", "expected an operator"},
                                                       {"zero = 1", "equality is =="},
                                                       {"1,024", "no comma"},
                                                       {"010", "octal"},
                                                       {"1.5 * 2", "not an integer"},
                                                       {"1u", "not an integer"},
                                                       {"--1", "would change"},
                                                       {"sqrt(4)", "no function 'sqrt'"},
                                                       {"min(1)", "two values"},
                                                       {"zerro + 1", "did you mean 'zero'?"},
                                                       {"k::threads", "with a dot"},
                                                       {"1 / 0", "division by zero"},
                                                       {"1 % zero", "division by zero"},
                                                       {"ceil_div(1, zero)", "division by zero"},
                                                       {"1 << 64", "shift by 64"},
                                                       {"1 >> -1", "shift by -1"},
                                                       {"1 << 63", "overflow"},
                                                       {"9223372036854775807 + 1", "overflow"},
                                                       {"(-9223372036854775807 - 1) / -1", "overflow"},
                                                       {"(-9223372036854775807 - 1) % -1", "overflow"},
                                                       {"-(-9223372036854775807 - 1)", "overflow"},
                                                       {"sm_count", "only 'blocks'"}};
  for (const auto& one : cases)
    EXPECT_THAT(refusal([&] { return computed(one.first); }), AllOf(StartsWith("p.json:1:"), HasSubstr(one.second)));
}

TEST(Expression, ReadsOnlyIntegersBoolsAndEnums) {
  Settings settings = sample();
  settings.set("neighbours", "mode == mode.sorted ? 1 : sort_hits + 10");
  EXPECT_EQ(settings.value<int>("neighbours"), 11);
  EXPECT_EQ(settings.set("mode", "sorted").value<int>("neighbours"), 1);
  for (const char* name : {"cut", "row_x", "storage", "math", "find.budget.registers", "find.blocks"})
    EXPECT_THROW(settings.set("neighbours", std::string(name) + " + 1"), InputError) << name;
  EXPECT_THAT(objection(constants(R"("a": {"type": "uint64", "default": 18446744073709551615}, "b": "a > 0")")),
              HasSubstr("a overflows int64"));
}

TEST(Expression, InAKernelFindsItsOwnParametersFirst) {
  const Settings settings = settings_with(R"("constants": {"items": 3, "threads": 128},
    "kernels": {"k": {"threads": ["threads", 2], "shared_bytes": "4 * threads * items + threads.y",
                      "constants": {"items": "2 * items"}}})");
  EXPECT_EQ(settings.value<int>("k.shared_bytes"), 4 * 256 * 6 + 2);
}

/// Writes expressions with few brackets, so that precedence decides their meaning.
class ExpressionMaker {
public:
  std::string make(int depth) {
    switch (depth == 0 ? 0 : pick(12)) {
    case 0: return one_of({"a", "b", "c", "d", "0LL", "1LL", "2LL", "7LL", "33LL", "0x7fffffffLL"});
    case 1: return one_of({" - ", " + ", "~", "!"}) + make(depth - 1);
    case 2: return "(" + make(depth - 1) + ")";
    case 3: return joined(depth, one_of({"min(", "max(", "ceil_div("}), ", ") + ")";
    case 4: return joined(depth, make(depth - 1) + " ? ", " : ");
    default:
      return joined(depth, "",
                    one_of({" + ", " - ", " * ", " / ", " % ", " << ", " >> ", " & ", " | ", " ^ ", " < ",
                            " <= ", " > ", " >= ", " == ", " != ", " && ", " || "}));
    }
  }

private:
  std::size_t pick(std::size_t count) { return random_() % count; }
  std::string one_of(std::initializer_list<const char*> texts) { return texts.begin()[pick(texts.size())]; }
  std::string joined(int depth, std::string text, const std::string& between) {
    text += make(depth - 1) + between;
    return text + make(depth - 1);
  }

  std::mt19937 random_{2};
};

TEST(Expression, RandomOnesAgreeWithTheCppCompiler) {
  KILN_NEEDS_COMPILER(Backend::cpu);
  constexpr std::array<std::int64_t, 4> values{5, -3, 4000000000, -1};
  std::string source = R"(
    using L = long long;
    constexpr L a = 5, b = -3, c = 4000000000, d = -1;
    constexpr L min(L x, L y) { return x < y ? x : y; }
    constexpr L max(L x, L y) { return x > y ? x : y; }
    constexpr L ceil_div(L x, L y) { return x / y + (x % y != 0 && (x ^ y) >= 0); }
    constexpr auto kiln_min = min, kiln_max = max, kiln_ceil_div = ceil_div;
  )";
  ExpressionMaker maker;
  for (int count = 0; count < 3000;) {
    const std::string text = maker.make(4);
    const expr::Expression parsed = expr::parse(
        text, [](std::string_view name) { return expr::Node{.op = expr::Op::variable, .value = name[0] - 'a'}; });
    std::int64_t result = 0;
    try {
      result = *expr::evaluate(parsed, [&](std::size_t index) { return values.at(index); });
    } catch (const expr::Fault&) {
      continue;
    }
    const std::string equals = ") == static_cast<L>(" + std::to_string(static_cast<std::uint64_t>(result)) + "ULL));\n";
    source += "static_assert((" +
              expr::to_cpp(parsed, [](std::size_t index) { return std::string(1, "abcd"[index]); }) + equals;
    // As written, C++ would shift a bool as an int, where kiln has int64 throughout.
    const bool may_shift_a_bool = (text.find("<<") != std::string::npos || text.find(">>") != std::string::npos) &&
                                  std::ranges::any_of(parsed.nodes, expr::gives_bool, &expr::Node::op);
    if (!may_shift_a_bool) source += "static_assert((" + text + equals;
    ++count;
  }
  const Scratch scratch;
  const Ran compiled = run(
      {std::string(build_info::host_compiler()), "-std=c++20", "-w", "-fsyntax-only", scratch.write("e.cpp", source)});
  EXPECT_EQ(compiled.code, 0) << compiled.err.substr(0, 2000);
}

} // namespace
} // namespace kiln::testing
