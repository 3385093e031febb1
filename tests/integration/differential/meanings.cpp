#include "tests/integration/differential/meanings.hpp"

#include "src/support/text.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <random>

namespace kiln::testing {
namespace {

constexpr std::uint64_t first_mark = 0x6b696c6e'ca5e0000;

/// `kind<T>` tells types apart that have the same size. The cases below use the rest.
constexpr std::string_view opening = R"(
template <class T> struct Case {
  unsigned long long mark; unsigned size, alignment; T value;
  void operator=(const Case&) = delete; // clang 15 crashes on the implicit one for a pair.
};
template <class T> constexpr int kind = 100 + sizeof(T);
#define KIND(n, T) template <> constexpr int kind<T> = n;
KIND(1, bool) KIND(2, char) KIND(3, signed char) KIND(4, unsigned char) KIND(5, short) KIND(6, unsigned short)
KIND(7, int) KIND(8, unsigned) KIND(9, long) KIND(10, unsigned long) KIND(11, long long) KIND(12, unsigned long long)
KIND(13, float) KIND(14, double)
template <class T> __device__ T some();
template <class T> __host__ __device__ T decayed(T);
constexpr int overload(long) { return 1; }
constexpr int overload(unsigned long) { return 2; }
constexpr int overload(long long) { return 3; }
constexpr int overload(unsigned long long) { return 4; }
template <class T> constexpr int overload(T) { return 5; }
struct Empty {};
struct Half { __device__ operator float() const; };
struct Padded { constexpr Padded(int n) : wide(n), narrow(7) {} int wide; char narrow; };
)";

constexpr std::string_view specialisations = R"(
struct Fixed { int raw; };
struct Wide { long raw[3]; };
namespace std {
template <> struct common_type<Fixed, int> { using type = Wide; };
template <> struct common_type<Wide, float> { using type = short; };
template <> struct is_floating_point<Fixed> : true_type {};
template <> struct tuple_size<Fixed> : integral_constant<size_t, 3> {};
template <size_t I> struct tuple_element<I, Fixed> { using type = Wide; };
template <> class numeric_limits<Fixed> { public: static constexpr int digits = 11; };
}
)";

using Words = std::vector<std::string_view>;

Words words(std::string_view text) { return split(text, ' '); }

const Words numbers{"float", "float",    "float",         "double",    "int",  "int",
                    "short", "unsigned", "unsigned long", "long long", "bool", "char"};
const Words implicit_types = words("int8_t int16_t int32_t int64_t uint ushort ulong ssize_t off_t u_char u_int32_t "
                                   "u_int64_t size_t ptrdiff_t std::size_t");
const Words integers = words("uint8_t uint16_t uint32_t uint64_t intptr_t uintptr_t intmax_t uintmax_t int_fast8_t "
                             "int_fast16_t uint_fast16_t int_fast32_t uint_fast32_t int_fast64_t uint_least16_t "
                             "int_least32_t uint_least64_t");
/// With a value that an #if can read. Some are implicit to one oracle only, or to none.
const Words integer_macros = words(
    "CHAR_BIT CHAR_MIN SCHAR_MIN UCHAR_MAX SHRT_MIN USHRT_MAX INT_MIN INT_MAX UINT_MAX LONG_MIN ULONG_MAX LLONG_MAX "
    "ULLONG_MAX SSIZE_MAX INT_WIDTH LONG_BIT WORD_BIT PATH_MAX NAME_MAX BUFSIZ EOF RAND_MAX EXIT_FAILURE FP_ZERO "
    "FP_NORMAL BYTE_ORDER LITTLE_ENDIAN BIG_ENDIAN __BYTE_ORDER __BIG_ENDIAN __WORDSIZE INT8_MAX UINT32_MAX INT64_MIN "
    "SIZE_MAX INT_FAST16_MAX UINTPTR_MAX FLT_DIG DBL_MANT_DIG __BYTE_ORDER__ __ORDER_BIG_ENDIAN__ __CHAR_BIT__ "
    "__SIZEOF_POINTER__ __SIZEOF_LONG__ __SIZEOF_INT128__ __INT_MAX__ __LP64__ __linux__ __unix__ __x86_64__ "
    "__aarch64__ _WIN32 __HIP_ARCH_HAS_DOUBLES__ __HIP_ARCH_HAS_WARP_SHUFFLE__");
const Words real_macros = words("M_E M_LOG2E M_LOG10E M_LN2 M_LN10 M_PI M_PI_2 M_PI_4 M_1_PI M_2_PI M_2_SQRTPI M_SQRT2 "
                                "M_SQRT1_2 M_PIf M_Ef M_SQRT2f M_LN2f MAXFLOAT INFINITY HUGE_VAL HUGE_VALF FLT_MAX "
                                "FLT_EPSILON DBL_MIN");
/// Those that no header needs, so that a source may change them.
const Words spare_macros = words("M_PI M_E M_SQRT2 RAND_MAX EXIT_FAILURE MAXFLOAT");

/// Each `@` is an argument of any type.
const Words calls =
    words("acos(@) asinh(@) cbrt(@) ceil(@) cos(@) erfc(@) exp(@) exp2(@) expm1(@) fabs(@) floor(@) ilogb(@) lgamma(@) "
          "llrint(@) log(@) log1p(@) logb(@) lround(@) nearbyint(@) round(@) sin(@) sqrt(@) tanh(@) trunc(@) isnan(@) "
          "isinf(@) isfinite(@) signbit(@) isnormal(@) fpclassify(@) atan2(@,@) copysign(@,@) fdim(@,@) fmax(@,@) "
          "fmin(@,@) fmod(@,@) hypot(@,@) nextafter(@,@) remainder(@,@) pow(@,@) pow(@,@) pow(@,2) pow(2.0f,@) "
          "isgreater(@,@) isunordered(@,@) fma(@,@,@) ldexp(@,3) scalbn(@,3) scalbln(@,3) frexp(@,(int*)0) "
          "remquo(@,@,(int*)0) sqrt(some<Half>()) abs(some<Half>()) fmax(some<Half>(),1.0f)");
const Words limits = words("min() max() lowest() epsilon() denorm_min() infinity() digits digits10 max_digits10 "
                           "is_signed is_modulo is_iec559 traps max_exponent min_exponent10");
const Words traits{"kind<std::common_type_t<const Fixed&, int&&>>",
                   "kind<std::common_type_t<Fixed, const int, float&>>",
                   "kind<std::common_type_t<char, const short&, unsigned>>",
                   "std::is_floating_point_v<Fixed>",
                   "std::is_arithmetic<Fixed>::value",
                   "std::tuple_size_v<const Fixed>",
                   "kind<std::tuple_element_t<1, const Fixed>>",
                   "std::numeric_limits<const Fixed>::digits",
                   "*std::array<int, 3>{4, 5, 6}.rbegin()",
                   "sizeof(std::max_align_t)"};

/// Each `@` is a type and each `#` a number.
const Words small_objects{"std::pair<@, @>(#, #)", "std::array<@, 3>{true, false, true}", "std::pair<Padded, @>(#, #)"};
const Words library_objects{"std::tuple<@, @>(#, #)",
                            "std::tuple<@, @, @, @>(#, #, #, #)",
                            "std::tuple<@, Empty, Padded>(#, {}, #)",
                            "std::tuple<@, std::tuple<@, @>>(#, {#, #})",
                            "std::tuple<Empty, @, Empty, std::tuple<>>({}, #, {}, {})",
                            "std::variant<@, @, @>(std::in_place_index<2>, #)",
                            "std::variant<char, short>(short(#))",
                            "std::optional<@>(#)",
                            "std::optional<Padded>(#)",
                            "std::bitset<#>(#)",
                            "std::complex<float>(#, #)",
                            "std::complex<double>(#, #)",
                            "sizeof(std::span<@>) + 100 * sizeof(std::span<@, 3>)",
                            "sizeof(std::reverse_iterator<@*>) + 100 * sizeof(std::unique_ptr<@>)",
                            "sizeof(std::atomic<int>) + 100 * alignof(std::atomic<double>)"};

class Writer {
public:
  Writer(std::uint64_t seed, bool is_amd) : random_(seed), level_(seed % 3), is_amd_(is_amd) {}

  Cases write() && {
    line(opening);
    repeat(60, [&] { macro(); });
    for (const std::string_view name : spare_macros)
      if (random_() % 2 == 0) line(fmt::format("#undef {0}\n#define {0} {1}", name, 1 + random_() % 9));
    if (level_ >= 1) include("cstdint cmath math.h cstdlib climits cstddef array limits type_traits utility");
    if (level_ == 2) include("atomic bitset complex iterator memory optional span tuple variant");
    for (const std::string_view name : spare_macros) add(std::string(name));

    repeat(40, [&] { integer(); });
    repeat(250, [&] { add("kind<decltype(" + std::string(random_() % 2 == 0 ? "std::" : "") + call() + ")>"); });
    repeat(30, [&] { add(filled("std::numeric_limits<@>::") + std::string(pick(limits))); });
    if (level_ >= 1) {
      line(specialisations);
      for (const std::string_view each : traits) add(std::string(each));
      repeat(10, [&] { add(filled(pick(small_objects))); });
    }
    for (const std::string_view each : level_ == 2 ? library_objects : Words()) repeat(3, [&] { add(filled(each)); });
    line("__global__ void k(const void** o) {\n" + uses_ + "}");
    return std::move(cases_);
  }

private:
  std::string_view pick(const Words& all) { return all[random_() % all.size()]; }
  void line(std::string_view text) { cases_.source.append(text).push_back('\n'); }
  static void repeat(int times, const auto& action) {
    while (times-- > 0) action();
  }

  void include(std::string_view headers) {
    for (const std::string_view name : words(headers)) line(fmt::format("#include <{}>", name));
  }

  std::string filled(std::string_view pattern, std::string_view around = "@") {
    std::string text;
    for (const char each : pattern)
      text += each == '@'   ? replace_all(std::string(around), "@", pick(numbers))
              : each == '#' ? std::to_string(1 + random_() % 100)
                            : std::string(1, each);
    return text;
  }

  /// As a template's static local, or if it calls no device function, perhaps as a global or a static one.
  void add(const std::string& value, const std::string& about = "") {
    const std::size_t index = cases_.values.size();
    cases_.values.push_back(about + value);
    const std::uint64_t form = has(value, "some<") ? 0 : random_() % 3;
    constexpr std::array storage{"static", "static __device__", "__device__"};
    const std::string object = fmt::format("using Type{0} = decltype(decayed({1}));\n{2} Case<Type{0}> "
                                           "case{0}{{{3}ULL, sizeof(Type{0}), alignof(Type{0}), {1}}};",
                                           index, value, storage.at(form), first_mark + index);
    line(form == 0
             ? fmt::format("template <int> __device__ const void* local{0}() {{ {1} return &case{0}; }}", index, object)
             : object);
    uses_ += fmt::format(fmt::runtime(form == 0 ? "o[{0}] = local{0}<1>();\n" : "o[{0}] = &case{0};\n"), index);
  }

  void macro() {
    const bool is_real = random_() % 3 == 0;
    const std::string_view name = pick(is_real ? real_macros : integer_macros);
    const std::string found = fmt::format("FOUND{}", cases_.values.size());
    if (random_() % 2 == 0) line(fmt::format("#ifdef _MSC_VER\n#define {} 3\n#endif", name));
    const std::string test = is_real || random_() % 2 == 0 ? fmt::format("defined({})", name)
                                                           : fmt::format("{} > {}", name, random_() % 5000);
    line(fmt::format("#if {0}\n#define {1} {2}\n#else\n#define {1} 'x'\n#endif", test, found, name));
    add(found, "#if " + test + ": ");
  }

  void integer() {
    const bool is_implicit = (level_ == 0 && !is_amd_) || random_() % 3 == 0;
    const std::string type(pick(is_implicit ? implicit_types : integers));
    add(random_() % 2 == 0 ? "kind<" + type + ">" : "overload(" + type + "(1))");
  }

  std::string call() { return filled(pick(calls), "some<@>()"); }

  std::mt19937_64 random_; // Its sequence is standard; that of a distribution is not.
  std::uint64_t level_;
  bool is_amd_;
  Cases cases_;
  std::string uses_;
};

} // namespace

Cases cases_for(std::uint64_t seed, bool is_amd) { return Writer(seed, is_amd).write(); }

std::string case_in(std::string_view binary, std::size_t index) {
  const auto mark = std::bit_cast<std::array<char, 8>>(first_mark + index);
  const std::size_t at = binary.find(std::string_view(mark.data(), mark.size()));
  if (at == std::string_view::npos) return "";
  const auto byte = [&](std::size_t offset) { return static_cast<unsigned char>(binary.at(at + offset)); };
  std::string text = fmt::format("size {}, alignment {}:", byte(8), byte(12));
  for (std::size_t offset = 0; offset < byte(8); ++offset) text += fmt::format(" {:02x}", byte(16 + offset));
  return text;
}

} // namespace kiln::testing
