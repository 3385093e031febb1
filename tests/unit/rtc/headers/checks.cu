// Holds under the host's standard library too, which is what the CPU back end compiles it with.
#include <algorithm>
#include <array>
#include <assert.h>
#include <bit>
#include <cassert>
#include <cfloat>
#include <climits>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <float.h>
#include <initializer_list>
#include <limits.h>
#include <limits>
#include <math.h>
#include <new>
#include <numbers>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <type_traits>
#include <utility>

namespace checks {

template <class A, class B> constexpr bool same = std::is_same_v<A, B>;
template <class T> using limits = std::numeric_limits<T>;

struct Plain {
  int a;
  float b;
};
struct Derived : Plain {};
struct MoveOnly {
  constexpr MoveOnly(MoveOnly&&) {}
};
enum class Small : short { one };

// <cstddef>, <cstdint>, <climits>, <cfloat>
static_assert(same<std::size_t, decltype(sizeof 0)> && same<std::nullptr_t, decltype(nullptr)>);
static_assert(sizeof(std::ptrdiff_t) == 8 && offsetof(Plain, b) == 4);
static_assert(std::to_integer<int>((~std::byte{0x0f} >> 2) | std::byte{1}) == 0x3d);
static_assert(same<std::int8_t, signed char> && same<uint16_t, unsigned short> && same<std::uint32_t, unsigned>);
static_assert(sizeof(int64_t) == 8 && sizeof(std::uintptr_t) == sizeof(void*) && sizeof(std::int_least16_t) == 2);
static_assert(INT8_MIN == -128 && UINT16_MAX == 65535 && INT32_MIN == limits<int>::min() && UINT32_MAX + 1 == 0);
static_assert(INT64_MIN == limits<std::int64_t>::min() && UINT64_MAX == ~0ULL && SIZE_MAX == limits<size_t>::max());
static_assert(UINT64_C(1) << 63 == 9223372036854775808ULL && INTPTR_MAX == LLONG_MAX);
static_assert(CHAR_BIT == 8 && SHRT_MIN == -32768 && INT_MAX == 2147483647 && LONG_MIN == limits<long>::min());
static_assert(CHAR_MIN == limits<char>::min() && ULLONG_MAX == limits<unsigned long long>::max());
static_assert(FLT_MAX == 3.40282347e38F && FLT_MIN == 1.17549435e-38F && FLT_EPSILON == 1.1920929e-7F);
static_assert(DBL_MAX == 1.7976931348623157e308 && DBL_MIN == 2.2250738585072014e-308 && DBL_MANT_DIG == 53);

// <limits>
static_assert(limits<bool>::max() && !limits<bool>::min() && limits<bool>::digits == 1);
static_assert(limits<const short>::lowest() == -32768 && limits<unsigned char>::max() == 255);
static_assert(limits<int>::digits == 31 && limits<int>::digits10 == 9 && limits<unsigned long>::digits10 == 19);
static_assert(limits<unsigned>::is_modulo && !limits<unsigned>::is_signed && !limits<Plain>::is_specialized);
static_assert(limits<float>::infinity() > FLT_MAX && limits<double>::lowest() == -DBL_MAX);
static_assert(limits<double>::epsilon() == DBL_EPSILON && limits<float>::max_digits10 == 9);

// <type_traits>
static_assert(same<std::remove_cvref_t<const volatile int&&>, int> && same<std::remove_pointer_t<int* const>, int>);
static_assert(same<std::decay_t<const int (&)[3]>, const int*> && same<std::decay_t<int(int)>, int (*)(int)>);
static_assert(same<std::add_lvalue_reference_t<void>, void> && same<std::add_pointer_t<int&>, int*>);
static_assert(same<std::remove_all_extents_t<int[2][3]>, int> && std::rank_v<int[2][3]> == 2);
static_assert(std::extent_v<int[2][3], 1> == 3 && std::extent<int[2]>::value == 2 && std::is_bounded_array_v<int[1]>);
static_assert(same<std::make_unsigned_t<const long long>, const unsigned long long>);
static_assert(same<std::make_signed_t<unsigned long>, long> && same<std::make_signed_t<Small>, short>);
static_assert(same<std::underlying_type_t<Small>, short> && same<std::common_type_t<char, int, float>, float>);
static_assert(same<std::common_type_t<const short&, short>, short> && same<std::conditional_t<false, int, long>, long>);
static_assert(std::is_integral_v<const char16_t> && !std::is_integral<float>::value &&
              std::is_floating_point_v<double>);
static_assert(std::is_signed_v<float> && std::is_unsigned_v<bool> && !std::is_signed_v<Small> &&
              !std::is_unsigned_v<int*>);
static_assert(std::is_pointer_v<int* const> && !std::is_pointer_v<int[2]> && std::is_function_v<void()>);
static_assert(std::is_scalar_v<int Plain::*> && !std::is_scalar_v<Plain> && !std::is_object_v<int&>);
static_assert(std::is_base_of_v<Plain, Derived> && !std::is_convertible_v<Plain*, Derived*>);
static_assert(std::is_trivially_copyable_v<Plain> && std::is_standard_layout_v<Plain> && std::is_aggregate_v<Plain>);
static_assert(std::is_move_constructible_v<MoveOnly> && !std::is_copy_constructible_v<MoveOnly>);
static_assert(!std::is_nothrow_move_constructible_v<MoveOnly> && std::is_trivially_destructible_v<MoveOnly>);
static_assert(std::is_copy_assignable_v<Plain> && !std::is_assignable_v<const int&, int>);
static_assert(same<std::invoke_result_t<float (*)(int), char>, float> && !std::is_invocable_v<int (*)(int), Plain>);
static_assert(std::disjunction_v<std::true_type, Plain> && !std::conjunction_v<std::false_type, Plain>);
static_assert(std::conjunction_v<std::true_type, std::negation<std::false_type>> && !std::disjunction_v<>);

// <utility>, <array>
static_assert(same<std::make_index_sequence<5>, std::index_sequence<0, 1, 2, 3, 4>>);
static_assert(std::make_integer_sequence<int, 1000>::size() == 1000 && same<decltype(std::move(1)), int&&>);
static_assert(std::make_pair(1, 2.5F) < std::pair(1, 3.0F) && std::get<1>(std::pair(1, 'b')) == 'b');
static_assert(sizeof(std::array<short, 3>) == 6 && std::is_trivially_copyable_v<std::array<int, 2>>);
__host__ __device__ constexpr int second_of(const Plain& plain) {
  const auto [a, b] = plain; // Must not be taken for a tuple.
  return a == 1 ? b : 0;
}
static_assert(second_of({1, 2}) == 2);
static_assert(std::array<int, 0>{}.empty() && std::tuple_size_v<std::array<int, 4>> == 4);
static_assert(std::array{1, 2, 3}.back() == 3 && std::array{1, 2} < std::array{1, 3});

#if __cplusplus >= 202002L
static_assert(std::cmp_less(-1, 1U) && !std::cmp_equal(-1, UINT_MAX) && std::cmp_greater_equal(1U, -1));
static_assert(std::to_array({1, 2}) == std::array{1, 2});

// <numbers>, <bit>, <concepts>
static_assert(std::numbers::pi == M_PI && std::numbers::pi_v<float> == 3.14159274F && std::numbers::sqrt2 == M_SQRT2);
static_assert(std::bit_cast<unsigned>(1.0F) == 0x3f800000 && std::endian::native == std::endian::little);
static_assert(std::popcount(0xf0f0ULL << 40) == 8 && std::countl_zero(std::uint8_t{1}) == 7);
static_assert(std::countr_zero(0U) == 32 && std::bit_ceil(5U) == 8 && std::bit_floor(5U) == 4);
static_assert(std::rotl(std::uint8_t{0x81}, 1) == 3 && std::rotr(1U, 33) == 0x80000000 && std::rotl(7U, 0) == 7);
static_assert(std::integral<long> && !std::unsigned_integral<int> && std::derived_from<Derived, Plain>);
static_assert(std::regular<int> && std::semiregular<Plain> && !std::regular<Plain> && !std::copyable<MoveOnly>);
static_assert(std::totally_ordered<float> && std::predicate<bool (*)(int), char> && !std::invocable<int>);
static_assert(std::lerp(1.0F, 3.0F, 0.5F) == 2 && std::lerp(3.0, 1.0, 2) == -1 && std::lerp(0.1, 0.7, 1.0) == 0.7);
#endif

// <cmath>
static_assert(same<decltype(std::sqrt(1.0F)), float> && same<decltype(std::sqrt(1)), double>);
static_assert(same<decltype(std::fmax(1.0F, 2.0)), double> && same<decltype(std::abs(1LL)), long long>);
static_assert(same<decltype(std::isnan(1.0F)), bool> && same<decltype(std::abs(1.0F)), float>);

// Each of these gives the line of its first failure, or 0. `one` is 1, unknown to the compiler.
#define CHECK(...)                                                                                                     \
  if (!(__VA_ARGS__)) return __LINE__

__host__ __device__ constexpr int algorithms(int one) {
  std::array<int, 7> a{5, one, 4, 9, 4, 0, 7};
  CHECK(std::min(one, 0) == 0 && std::max({2, one, 7}) == 7 && std::clamp(9, 0, one) == 1);
  CHECK(*std::max_element(a.begin(), a.end()) == 9 && std::min_element(a.begin(), a.end()) == &a[5]);
  CHECK(std::minmax(a[0], a[1]).first == 1 && std::size(a) == 7 && a.at(3) == 9);
#if __cplusplus >= 202002L
  CHECK(std::count(a.begin(), a.end(), 4) == 2 && std::find(a.begin(), a.end(), 9) == &a[3]);
  CHECK(std::all_of(a.begin(), a.end(), [](int x) { return x >= 0; }) && !std::is_sorted(a.begin(), a.end()));
  std::sort(a.begin(), a.end());
  CHECK(a == std::array{0, 1, 4, 4, 5, 7, 9} && std::is_sorted(a.begin(), a.end()));
  CHECK(std::lower_bound(a.begin(), a.end(), 4) == &a[2] && std::upper_bound(a.begin(), a.end(), 4) == &a[4]);
  CHECK(std::binary_search(a.begin(), a.end(), 7) && !std::binary_search(a.begin(), a.end(), 6));
  std::reverse(a.begin(), a.end());
  int b[7] = {};
  std::transform(a.begin(), a.end(), std::begin(b), [](int x) { return x + 1; });
  CHECK(b[0] == 10 && b[6] == 1 && std::copy_n(b, 2, a.data()) == &a[2] && std::equal(b, b + 2, a.begin()));
  std::fill(b, b + 2, one);
  std::swap(b[1], b[2]);
  CHECK(std::exchange(b[1], 0) == 6 && b[1] == 0 && b[2] == 1);
#endif
  auto [x, y] = std::array{one, 2};
  const auto [p, q] = std::pair(x, y);
  int sum = 0;
  for (const int item : {p, q}) sum += item;
  CHECK(sum == 3);
  return 0;
}
static_assert(algorithms(1) == 0);

__device__ int math(int one) {
  const float x = static_cast<float>(one);
  CHECK(std::sqrt(4 * x) == 2 && std::sqrt(9 * one) == 3 && std::fabs(std::pow(2 * x, 3.0) - 8) < 1e-9);
  CHECK(std::floor(-1.5F * x) == -2 && std::lround(2.5F * x) == 3 && std::fma(x, 2.0F, 3.0F) == 5);
  CHECK(std::abs(-x) == 1 && std::abs(-one) == 1 && std::fmin(x, 0.5) == 0.5 && std::ldexp(x, 3) == 8);
  CHECK(std::abs(std::atan2(x, x) - M_PI_4) < 1e-6 && std::abs(std::hypot(x, 2 * x, 2 * x) - 3) < 1e-6F);
  CHECK(std::isinf(x * INFINITY) && std::isnan(x * NAN) && std::isfinite(x) && std::signbit(-0.0F * x));
  CHECK(std::isnan(x * limits<double>::quiet_NaN()) && x * HUGE_VAL > DBL_MAX && std::isnormal(x));
  CHECK(std::fpclassify(one * limits<double>::denorm_min()) == FP_SUBNORMAL && std::fpclassify(x - 1) == FP_ZERO);
#if __cplusplus >= 202002L
  const auto bit = static_cast<unsigned>(one);
  CHECK(std::popcount(7 * bit) == 3 && std::countl_zero(bit - 1) == 32 && std::countr_zero(8 * bit) == 3);
  CHECK(std::bit_width(std::uint64_t{bit} << 40) == 41 && std::countl_zero(static_cast<std::uint16_t>(bit)) == 15);
  CHECK(std::bit_cast<unsigned>(x) == 0x3f800000 && std::min(4 * x, std::numbers::pi_v<float>) < 3.2F);
#endif
  using namespace std; // Must make nothing ambiguous.
  CHECK(sqrt(x) == 1 && !isnan(x) && min(one, 2) == 1 && max(x, 2.0F) == 2 && abs(-one) == 1);
  return 0;
}

__device__ int memory(int one) {
  char text[8];
  std::memset(text, 0, sizeof text);
  std::memcpy(text, "abc", 3);
  std::memmove(text + one, text, 3);
  CHECK(std::strlen(text) == 4 && std::strcmp(text, "aabc") == 0 && std::memcmp(text, "aac", 3) < 0);
  CHECK(std::strncmp(text, "aax", 2) == 0 && std::strcmp(text, "aab") > 0);
  alignas(Plain) char place[sizeof(Plain)];
  CHECK((new (place) Plain{one, 2})->a == 1 && NULL == static_cast<void*>(nullptr));
  assert(one == 1);
  if (one == 2) std::printf("%d\n", one);
  if (one == 3) std::abort();
  return 0;
}

__global__ void run(int one, int* failed_lines) {
  failed_lines[0] = algorithms(one);
  failed_lines[1] = math(one);
  failed_lines[2] = memory(one);
}

} // namespace checks
