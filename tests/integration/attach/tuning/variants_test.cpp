// The parts of tuning an application that need no process.
#include "rtc/attach_tuning/tuner/outputs.hpp"
#include "rtc/attach_tuning/tuner/result_file.hpp"
#include "rtc/cuda/ir/ptx_fusion.hpp"
#include "rtc/cuda/ir/ptx_integers.hpp"
#include "rtc/cuda/ir/ptx_variants.hpp"
#include "src/support/text.hpp"
#include "src/support/wire.hpp"
#include "tests/integration/attach/suite/fixture.hpp"

#include <fmt/format.h>

#include <random>

namespace kiln::testing {
namespace {

using namespace rtc::attach;

constexpr std::string_view kernel_ptx = R"(
.visible .entry k(.param .u64 .ptr .align 1 k_param_0, .param .align 8 .b8 k_param_1[24], .param .u8 k_param_2) {
  .reg .b16 %rs<3>; .reg .b32 %r<9>; .reg .f32 %f<3>; .reg .b64 %rd<9>; .reg .pred %p<2>;
  .loc 1 2 3
  ld.param.u64 %rd1, [k_param_0];
  mov.b64 %rd2, k_param_1;
  add.s64 %rd3, %rd2, 8;
  ld.param.v2.f32 {%f1, %f2}, [%rd3];
  ld.param.s32 %rd4, [%rd2+4];
  ld.param.u16 %r1, [k_param_1+6];
  ld.param.s8 %rs1, [k_param_2];
  mov.b64 %rd5, k_param_1;
$L__BB0_1:
  ld.param.u32 %r2, [%rd5+16];
  add.s64 %rd5, %rd5, 4;
  @%p1 ld.param.u32 %r3, [k_param_1+20];
  mov.u32 %r4, %ntid.y;
  mov.u32 %r5, %nctaid.x;
  ld.global.nc.v2.u32 {%r6, %r7}, [%rd1];
  ld.volatile.global.u32 %r6, [%rd1];
  st.global.wt.u32 [%rd1], %r6;
  ret;
})";

TEST(Baking, FindsTheScalarsThatAKernelReadsAtFixedPlaces) {
  const params::Parameters parameters = rtc::cuda::parameters_of(*rtc::cuda::Ptx(kernel_ptx).find("k"));
  EXPECT_THAT(parameters.sizes, ElementsAre(8, 24, 1));
  using params::Scalar;
  EXPECT_THAT(parameters.scalars, ElementsAre(Scalar{0, 0, 8}, Scalar{1, 4, 4}, Scalar{1, 8, 4, true},
                                              Scalar{1, 12, 4, true}, Scalar{2, 0, 1}));
}

TEST(Baking, ExtendsEachValueAsItsLoadWould) {
  const rtc::cuda::Ptx ptx(kernel_ptx);
  params::Variant variant{
      .threads = {8, 4, 1},
      .grid = {77, 1, 1},
      .arguments = {{{1, 4, 4}, 0xfffe0001}, {{1, 12, 4, true}, 0x3f800000}, {{2, 0, 1}, 0x80}, {{1, 16, 4}, 5}},
      .hint = params::Hint::prefetch};
  const std::string baked = rtc::cuda::specialised(*ptx.find("k"), variant);
  for (const char* part :
       {"mov.b64 %rd4, 0xfffffffffffe0001;", "mov.b32 %r1, 0xfffe;", "[%rd3]; mov.b32 %f2, 0x3f800000;",
        "mov.b16 %rs1, 0xff80;", "%r4, 4;", "%r5, 77;", "ld.global.nc.L2::256B.v2.u32", "ld.volatile.global.u32"})
    EXPECT_THAT(baked, HasSubstr(part));
  EXPECT_THAT(baked, Not(HasSubstr("mov.b32 %r2")));
  variant.bakes = false;
  EXPECT_THAT(rtc::cuda::specialised(*ptx.find("k"), variant), AllOf(HasSubstr("%nctaid.x"), Not(HasSubstr("0x"))));
}

template <class T> void expect_exact_division(const char* type) {
  std::mt19937_64 random(1);
  using Limits = std::numeric_limits<T>;
  for (int round = 0; round < 1500; ++round) {
    const auto any = static_cast<T>(random() >> (random() % 64));
    const T divisor = round < 300    ? round + 1
                      : round < 330  ? T{1} << (round - 300)
                      : round == 330 ? Limits::max()
                                     : any;
    if (static_cast<std::int64_t>(divisor) <= 0) continue;
    rtc::cuda::KnownIntegers known{{{"%d", divisor}}};
    const std::string both = fmt::format("div.{0} %q, %n, %d; rem.{0} %r, %n, %d;", type);
    std::string text;
    for (const rtc::cuda::Statement& statement : rtc::cuda::statements_in(both))
      text += known.without_division(statement);
    ASSERT_THAT(text, Not(::testing::ContainsRegex("div|rem")));
    const T last = Limits::max() / divisor * divisor;
    for (const T n : {T{0}, T(-1), T(divisor - 1), divisor, T(0 - divisor), T(last - 1), last, Limits::max(),
                      Limits::min(), static_cast<T>(random())}) {
      known.values["%n"] = n;
      for (const rtc::cuda::Statement& statement : rtc::cuda::statements_in(text))
        if (statement.opcode != ".reg") known.values[statement.operands[0][0]] = known.result_of(statement).value();
      ASSERT_EQ(static_cast<T>(known.values.at("%q")), n / divisor) << n << ' ' << text;
      ASSERT_EQ(static_cast<T>(known.values.at("%r")), n % divisor) << n << ' ' << text;
    }
  }
}

TEST(Baking, DividesExactlyWithMultiplicationsAndShifts) {
  expect_exact_division<std::uint32_t>("u32");
  expect_exact_division<std::int32_t>("s32");
  expect_exact_division<std::uint64_t>("u64");
  expect_exact_division<std::int64_t>("s64");
}

TEST(Baking, KnowsADivisorOnlyIfItsRegisterGetsOneValue) {
  const auto divides = [](const std::string& statements) {
    const std::string text =
        ".entry k(.param .u32 n) { .reg .b32 %r<9>; .reg .b64 %rd<9>; ld.param.u32 %r1, [n]; " + statements + " }";
    const params::Variant variant{.threads = {8, 1, 1}, .arguments = {{{0, 0, 4}, 6}}};
    return has(rtc::cuda::specialised(*rtc::cuda::Ptx(text).find("k"), variant), "div.");
  };
  EXPECT_FALSE(
      divides("mov.u32 %r2, %ntid.x; mad.lo.s32 %r3, %r1, %r2, -1; cvt.s64.s32 %rd1, %r3; div.s64 %rd2, %rd3, %rd1;"));
  EXPECT_TRUE(divides("again: div.u32 %r2, %r3, %r1; add.s32 %r1, %r1, 1; bra again;"));
  EXPECT_TRUE(divides("add.s32 %r2, %r1, -6; div.u32 %r3, %r4, %r2;"));
  EXPECT_TRUE(divides("add.sat.s32 %r2, %r1, 1; div.u32 %r3, %r4, %r2;"));
}

TEST(Baking, FindsTheProductsWhoseFusionBakingCouldChange) {
  const auto count = [](const std::string& statements) {
    const std::string text =
        ".entry k(.param .f32 p) { ld.param.f32 %p, [p]; ld.global.f32 %x, [%a]; " + statements + " }";
    return times_in(rtc::cuda::rounding_otherwise(*rtc::cuda::Ptx(text).find("k")), "mul.rz.f32");
  };
  EXPECT_EQ(count("mul.f32 %t, %x, %p; sub.f32 %y, %x, %t;"), 0);
  EXPECT_EQ(count("mul.f32 %t, %x, %p; st.global.f32 [%a], %t;"), 0);
  EXPECT_EQ(count("mul.f32 %t, %x, 0f3F000000; selp.f32 %u, %t, %x, %q; add.f32 %y, %x, %u;"), 0);
  EXPECT_EQ(count("mul.f32 %t, %x, %x; selp.f32 %u, %t, %x, %q; add.f32 %y, %x, %u;"), 1);
  EXPECT_EQ(count("mul.f32 %t, %x, %x; @%q bra $L__BB0_1; ld.global.f32 %t, [%a]; $L__BB0_1: add.f32 %y, %x, %t;"), 1);
  EXPECT_EQ(count("mul.f32 %t, %p, %p; add.f32 %y, %x, %t;"), 1);
  EXPECT_EQ(count("mul.f32 %t, %x, %x; st.global.f32 [%a], %t; add.f32 %y, %x, %t;"), 1);
}

TEST(Baking, NoInputShowsHowHalfPrecisionIsFused) {
  const std::string text =
      ".entry k() { ld.global.b16 %x, [%a]; { mul.f16 %t, %x, %x; } st.global.b16 [%a], %t; { add.f16 %y, %x, %t; } }";
  EXPECT_TRUE(rtc::cuda::effects_of({{text}}, "k").may_round_otherwise);
  EXPECT_EQ(rtc::cuda::rounding_otherwise(*rtc::cuda::Ptx(text).find("k")), text);
  EXPECT_FALSE(rtc::cuda::effects_of({{replace_all(text, "mul.", "mul.rn.")}}, "k").may_round_otherwise);
}

TEST(Baking, SeesTheEffectsOfTheFunctionsThatAKernelCallsInAnyUnit) {
  const auto effects_with = [](const std::string& statement) {
    return rtc::cuda::effects_of(
        {{".extern .func f(); .const .u32 c; .entry k() { ld.const.u32 %r, [c]; call.uni f; }"},
         {".extern .func malloc(); .global .u32 g; .global .u32 unused; .visible .func f() { st.global.u32 [g], 1; " +
          statement + " }"}},
        "k");
  };
  const rtc::cuda::Effects plain = effects_with("ld.volatile.shared.u32 %r, [%r];");
  EXPECT_EQ(plain.lasting, "");
  EXPECT_FALSE(plain.polls);
  std::map<std::string, bool> variables;
  for (const auto& [symbol, is_writable] : plain.variables) variables[symbol] = is_writable;
  EXPECT_EQ(variables, (std::map<std::string, bool>{{"c", false}, {"g", true}}));
  EXPECT_TRUE(effects_with("ld.acquire.gpu.u32 %r, [%rd];").polls);
  EXPECT_THAT(effects_with("call.uni malloc;").lasting, HasSubstr("heap"));
  EXPECT_THAT(effects_with("call %rd, (), proto;").lasting, HasSubstr("through a pointer"));
  EXPECT_THAT(effects_with("sust.b.1d.b32.trap [%rd, {%r}], {%r};").lasting, HasSubstr("surface"));
}

/// With a pointer, a size and a step's number.
Sample launch_of(unsigned size, int step, unsigned threads = 64) {
  return {.ordinal = static_cast<std::uint64_t>(step),
          .grid = {size / 64, 1, 1},
          .block = {threads, 1, 1},
          .arguments = {wire::pack(std::uint64_t{0x7f0000001000}), wire::pack(size), wire::pack(step)},
          .milliseconds = 1.0 * size};
}

const params::Parameters three{.scalars = {{0, 0, 8}, {1, 0, 4}, {2, 0, 4}}};

TEST(Baking, GroupsLaunchesBySizeAndBakesNoAddressOrCounter) {
  std::vector<Sample> samples;
  samples.reserve(40);
  for (int step = 0; step < 40; ++step) samples.push_back(launch_of(step % 2 == 0 ? 128 : 384, step));
  const std::vector<LaunchGroup> groups = groups_of(samples, three);
  ASSERT_THAT(groups, SizeIs(2));
  EXPECT_EQ(groups[0].common.json(), R"({"threads": 64, "grid": 6, "arguments": {"2": 384}})");
  EXPECT_EQ(groups[0].share, 0.75);
  EXPECT_FALSE(groups[0].is_alone);
  EXPECT_TRUE(serves(groups[1].common, groups[1].typical));
  EXPECT_FALSE(serves(groups[1].common, groups[0].typical));
}

TEST(Baking, LaunchesOfManySizesShareOnlyTheirBlock) {
  std::vector<Sample> samples;
  for (int step = 1; step < 40; ++step) samples.push_back(launch_of(64 * step, step));
  const std::vector<LaunchGroup> groups = groups_of(samples, three);
  ASSERT_THAT(groups, SizeIs(1));
  EXPECT_EQ(groups[0].common.json(), R"({"threads": 64})");
}

TEST(Baking, AWinnerReplacesTheEarlierVariantForItsLaunchesOnly) {
  const auto for_size = [](unsigned size, int blocks) {
    return params::Variant{.threads = {64, 1, 1}, .arguments = {{{1, 0, 4}, size}}, .min_blocks = blocks};
  };
  const params::Variant general{.threads = {64, 1, 1}};
  Replay replay{.name = "k", .group = {.typical = launch_of(128, 0)}, .is_searched = true, .winner = for_size(128, 2)};
  const VariantsByKey earlier{{"k", {for_size(128, 1), for_size(256, 1), general}}};
  EXPECT_THAT(merged_variants(earlier, {replay})["k"], ElementsAre(for_size(128, 2), for_size(256, 1), general));
  replay.winner->grid = {2, 1, 1};
  EXPECT_THAT(merged_variants(earlier, {replay})["k"], SizeIs(4));
  replay.winner = {.threads = {64, 1, 1}, .min_blocks = 3};
  EXPECT_THAT(merged_variants(earlier, {replay})["k"], ElementsAre(for_size(256, 1), *replay.winner));
  replay.winner.reset();
  EXPECT_EQ(merged_variants(earlier, {replay}), earlier);
}

TEST(Baking, AToleranceIsForFloatingPointNumbersOfTheStatedSize) {
  const Tolerance floats = Tolerance::from("1e-3");
  EXPECT_TRUE(floats.allows(wire::pack(1000.F, 0.F, 7), wire::pack(1000.5F, -0.F, 7)));
  EXPECT_FALSE(floats.allows(wire::pack(1000.F), wire::pack(1002.F)));
  EXPECT_FALSE(floats.allows(wire::pack(1'000'000), wire::pack(1'000'001)));
  EXPECT_FALSE(floats.allows(wire::pack(1.F), wire::pack(std::nanf(""))));
  EXPECT_TRUE(Tolerance::from("double:1e-9").allows(wire::pack(1.0), wire::pack(1.0 + 1e-10)));
  for (const char* bad : {"", "0", "2", "nan", "half:1e-3", "1e-3x"})
    EXPECT_THROW((void)Tolerance::from(bad), InputError) << bad;
}

} // namespace
} // namespace kiln::testing
