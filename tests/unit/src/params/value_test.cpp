#include "src/params/types.hpp"
#include "tests/unit/src/params/fixture.hpp"

#include <bit>
#include <clocale>
#include <cmath>
#include <limits>
#include <numbers>
#include <random>

namespace kiln::testing {
namespace {

Value typed(const std::string& type, const std::string& json) {
  return constants(R"("x": {"type": ")" + type + R"(", "default": )" + json + "}").value("x");
}

TEST(Value, ConvertsOnlyWhatIsExact) {
  EXPECT_EQ(Value(256).as<std::size_t>(), 256U);
  EXPECT_EQ(Value(256.0).as<long long>(), 256);
  EXPECT_EQ(Value(0.1F).as<double>(), static_cast<double>(0.1F));
  EXPECT_THAT(Value(std::vector<int>{1, 2}).as<std::vector<double>>(), ElementsAre(1.0, 2.0));
  EXPECT_EQ(Value("float").as<std::string>(), "float");
  EXPECT_THROW((void)Value(-1).as<unsigned>(), InputError);
  EXPECT_THROW((void)Value(2.5).as<int>(), InputError);
  EXPECT_THROW((void)Value(0.1).as<float>(), InputError);
  EXPECT_THROW((void)Value(16777217).as<float>(), InputError);
  EXPECT_THROW((void)Value(0x1p63).as<std::int64_t>(), InputError);
  EXPECT_THROW((void)Value(NAN).as<int>(), InputError);
  EXPECT_THROW((void)Value(2).as<bool>(), InputError);
  EXPECT_THROW((void)Value("1").as<int>(), InputError);
}

TEST(Value, ComparesTypesAndBits) {
  EXPECT_NE(Value(0.0F), Value(-0.0F));
  EXPECT_NE(Value(1), Value(1U));
  EXPECT_EQ(Value(NAN), Value(NAN));
}

TEST(Value, ShortFormsImplyTheirType) {
  const Settings settings = constants(R"("a": true, "b": 3, "c": 3.0, "d": 1e3, "e": "b * 2", "f": "b > 2", "g": [1, 2],
                                         "h": [1, 2.5], "i": "-inf", "j": "256")");
  const std::pair<const char*, Value> expected[] = {{"a", true},
                                                    {"b", 3},
                                                    {"c", 3.0F},
                                                    {"d", 1000.0F},
                                                    {"e", 6},
                                                    {"f", true},
                                                    {"g", std::vector{1, 2}},
                                                    {"h", std::vector{1.0F, 2.5F}},
                                                    {"i", -INFINITY},
                                                    {"j", 256}};
  for (const auto& [name, value] : expected) EXPECT_EQ(settings.value(name), value) << name;
}

TEST(Value, IntegersKeepEveryDigitToTheEndsOfTheirRange) {
  EXPECT_EQ(typed("int64", "-9223372036854775808"), Value(std::numeric_limits<std::int64_t>::min()));
  EXPECT_EQ(typed("int64", "9007199254740993.0"), Value(9007199254740993LL));
  EXPECT_EQ(typed("uint64", "18446744073709551615"), Value(std::numeric_limits<std::uint64_t>::max()));
  EXPECT_EQ(typed("uint", R"("0xffffffff")"), Value(4294967295U));
  for (const char* spelling :
       {"256", "256.0", "2.56e2", "25600e-2", R"("256")", R"(" 256.00 ")", R"("+256")", R"("1 << 8")"})
    EXPECT_EQ(typed("int", spelling), Value(256)) << spelling;
}

TEST(Value, RefusesAFractionOrAnOverflow) {
  for (const char* fraction : {"2.5", "1.00000000000000000001", "1e-400"})
    EXPECT_THAT(refusal([&] { return typed("int", fraction); }), HasSubstr("has a fraction"));
  const std::pair<const char*, const char*> cases[] = {{"int", "2147483648"},
                                                       {"int", "-2147483649"},
                                                       {"uint", "-1"},
                                                       {"int64", "9223372036854775808"},
                                                       {"uint64", "18446744073709551616"},
                                                       {"int", "1e99999999999999999999"},
                                                       {"float", "3.5e38"},
                                                       {"double", "1e309"},
                                                       {"int", R"("1 << 31")"}};
  for (const auto& one : cases)
    EXPECT_THAT(refusal([&] { return typed(one.first, one.second); }), HasSubstr("overflows")) << one.second;
}

TEST(Value, DecimalsRoundOnceToNearest) {
  EXPECT_EQ(typed("double", "3.14159265358979323846264338327950288"), Value(std::numbers::pi));
  // Just above a tie between floats, and the tie itself as a double: rounding twice gives 1.
  EXPECT_EQ(typed("float", "1.00000005960464477539062500001"), Value(std::nextafter(1.0F, 2.0F)));
  EXPECT_EQ(typed("float", "1.4e-45"), Value(std::numeric_limits<float>::denorm_min()));
  EXPECT_EQ(typed("double", "4.9e-324"), Value(std::numeric_limits<double>::denorm_min()));
  EXPECT_EQ(typed("float", "3.4028235e38"), Value(std::numeric_limits<float>::max()));
  EXPECT_EQ(typed("float", "-1e-60"), Value(-0.0F));
  EXPECT_EQ(typed("double", "-0"), Value(-0.0));
  EXPECT_EQ(typed("float", R"("nan")"), Value(std::numeric_limits<float>::quiet_NaN()));
}

TEST(Value, SetRoundsADoubleAndKeepsAFloatsBits) {
  Settings settings = sample();
  EXPECT_EQ(settings.set("cut", 0.1).value("cut"), Value(0.1F));
  const auto payload = std::bit_cast<float>(0xffc01234U);
  EXPECT_EQ(settings.set("cut", payload).value("cut"), Value(payload));
  EXPECT_EQ(settings.set("row_x", std::vector{0.1, 2.0, 3.0}).value("row_x"), Value(std::vector{0.1F, 2.0F, 3.0F}));
  EXPECT_THROW(settings.set("cut", 1e39), InputError);
}

template <class Real, class Bits> void expect_round_trips(const std::string& type) {
  std::mt19937_64 random(1);
  std::vector<Real> numbers{-Real{0}, std::numeric_limits<Real>::infinity(), std::numeric_limits<Real>::quiet_NaN()};
  while (numbers.size() < 20000) {
    // One in eight loses its exponent, and is a denormal.
    const auto number =
        std::bit_cast<Real>(static_cast<Bits>(static_cast<Bits>(random()) >> (numbers.size() % 8 == 0 ? 12 : 0)));
    if (!std::isnan(number)) numbers.push_back(number);
  }
  EXPECT_TRUE(typed(type, params::json_text(numbers)) == Value(numbers));
}

TEST(Value, RandomFloatsSurviveTheirText) {
  expect_round_trips<float, std::uint32_t>("float[]");
  expect_round_trips<double, std::uint64_t>("double[]");
}

TEST(Value, AFrenchLocaleChangesNothing) {
  KILN_SKIP_IF(find_program("localedef").empty() ? "localedef is not installed" : "");
  const Scratch scratch;
  const Ran made = run({"localedef", "-i", "fr_FR", "-f", "ISO-8859-1", scratch / "fr_FR"});
  KILN_SKIP_IF(made.code > 1 ? "the locales package is not installed: " + made.err : "");
  const std::string in_c = values_of(sample());

  const ScopedVariable path("LOCPATH", scratch.path().c_str());
  ASSERT_NE(std::setlocale(LC_ALL, "fr_FR"), nullptr);
  EXPECT_EQ(std::strtod("3.14", nullptr), 3.0) << "the locale is not in force";
  EXPECT_EQ(values_of(sample()), in_c);
  EXPECT_EQ(sample().apply_assignment("cut=3.14").value("cut"), Value(3.14F));
  EXPECT_EQ(Value(1234567.25).text(), "1234567.25");
  std::setlocale(LC_ALL, "C");
}

} // namespace
} // namespace kiln::testing
