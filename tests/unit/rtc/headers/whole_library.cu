// What comes from libcu++ and libstdc++. Holds under the host's standard library too.
#include <algorithm>
#include <array>
#include <bitset>
#include <compare>
#include <complex>
#include <cstddef>
#include <functional>
#include <inttypes.h>
#include <iterator>
#include <memory>
#include <numeric>
#include <optional>
#include <ratio>
#include <span>
#include <stdbool.h>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <variant>

namespace checks {

struct Wave {
  float weight;
  std::complex<float> amplitude;
};
struct Version {
  int major;
  float minor;
  auto operator<=>(const Version&) const = default;
};
struct Twice {
  __host__ __device__ constexpr int operator()(int x) const { return 2 * x; }
};

#ifdef __clang__
#pragma clang diagnostic ignored "-Wdeprecated-declarations" // result_of
#endif
static_assert(sizeof(std::aligned_storage<3>::type) == 16 && sizeof(uint_fast16_t) == 8 && INT_FAST32_MAX == INT64_MAX);
static_assert(sizeof(Wave) == 12 && offsetof(Wave, amplitude) == 4 && alignof(std::complex<double>) == 8);
static_assert(std::is_same_v<std::uint64_t, std::size_t> && std::is_same_v<int64_t, std::ptrdiff_t>);
static_assert(sizeof(std::aligned_storage<3, 8>::type) == 8 && std::is_same_v<std::result_of<Twice(char)>::type, int>);
static_assert(std::is_invocable_r_v<long, Twice, int> && std::is_member_object_pointer_v<int Version::*>);
static_assert(std::tuple_size_v<std::tuple<int, char>> == 2 && std::tuple_size<const std::array<int, 3>>::value == 3);
static_assert(std::is_same_v<std::tuple_element_t<1, const std::pair<int, char>>, const char>);
static_assert(std::is_same_v<std::iterator_traits<const int*>::value_type, int> && std::kilo::num == 1000);
static_assert(sizeof PRIu64 == 3);

// Each of these gives the line of its first failure, or 0. `one` is 1, unknown to the compiler.
#define CHECK(...)                                                                                                     \
  if (!(__VA_ARGS__)) return __LINE__

__host__ __device__ constexpr int values(int one) {
  const auto [a, b] = std::make_tuple(one, 2.5F);
  CHECK(a == 1 && b == 2.5F && std::get<1>(std::tuple_cat(std::tuple(one), std::tuple('x'))) == 'x');
  CHECK(std::apply(std::plus<>(), std::tuple(one, 2)) == 3 && std::invoke(Twice(), one) == 2);
  CHECK(std::get<1>(std::array{1, 2}) == 2 && std::get<0>(std::pair(one, 2)) == 1);
  const std::optional<int> some = one;
  CHECK(some.value() == 1 && std::optional<int>().value_or(3) == 3 && some != std::nullopt);
  const std::variant<int, float> either = 2.5F * static_cast<float>(one);
  CHECK(std::holds_alternative<float>(either) &&
        std::visit([](auto x) { return static_cast<float>(sizeof x) + x; }, either) == 6.5F);
  CHECK(Version{1, 2} < Version{one, 3} && (one <=> 2) < 0 && std::is_gt(2.0 <=> one) && 0 < (2 <=> one));
  const std::string_view name = "pixel.barrel";
  CHECK(name.substr(name.find('.') + one) == "barrel" && name.starts_with("pix") && name.rfind('l') == 11);
  CHECK(name < "pixels" && name.ends_with('l') && name.find("strip") == name.npos);
  return 0;
}

__host__ __device__ constexpr int ranges(int one) {
  std::array<int, 5> a{};
  std::iota(a.begin(), a.end(), one);
  const std::span<int> all(a);
  CHECK(all.size() == 5 && all.subspan(1, 2).back() == 3 && *all.rbegin() == 5);
  CHECK(std::accumulate(all.begin(), all.end(), one, std::multiplies<>()) == 120 && std::gcd(12 * one, 18) == 6);
  std::rotate(a.begin(), std::next(a.begin(), 2), a.end());
  CHECK(a == std::array{3, 4, 5, 1, 2} && *std::minmax_element(a.begin(), a.end()).second == 5);
  std::sort(all.begin(), all.end(), std::greater<>());
  CHECK(std::distance(all.begin(), std::find(all.begin(), all.end(), 2)) == 3 && std::addressof(a[0]) == a.data());
  return 0;
}
__host__ __device__ constexpr int sums_and_products(int one) {
  std::tuple<int, float> a(one, 2.5F);
  std::tuple<long, double> b = a;
  CHECK(a == b && std::get<double>(b) == 2.5 && std::tuple(one, 3) > a && !(a < b) && std::tuple_cat() == std::tuple());
  b = std::pair(7, 1.0);
  std::tie(std::get<0>(a), std::ignore) = b;
  std::get<0>(std::make_tuple(std::ref(one))) += 2;
  CHECK(std::get<0>(a) == 7 && one == 3 && std::make_from_tuple<std::pair<int, float>>(a).first == 7);
  std::variant<std::monostate, int, float, const char*> v;
  CHECK(v.index() == 0 && std::get_if<int>(&v) == nullptr && decltype(v)("text").index() == 3);
  v = 'a';
  CHECK(*std::get_if<1>(&v) == 97 && v < decltype(v)(98) && v != decltype(v)(97.0F) && v.emplace<float>(one) == 3);
  using Number = std::variant<char, double>;
  CHECK(std::visit([](auto x, auto y) { return 10 * sizeof x + sizeof y; }, Number('a'), Number(1.0)) == 18);
  std::array row{1, 3, 2};
  std::sort(row.rbegin(), row.rend());
  std::rotate(row.rbegin(), row.rbegin() + 1, row.rend());
  CHECK(row == std::array{1, 3, 2} && row.crend() - row.crbegin() == 3 && *std::next(row.rbegin()) == 3);
  return 0;
}

// libstdc++'s bitset, and with clang its variant, cannot be run in a constant expression.
#ifdef __CUDACC_RTC__
constexpr
#endif
    __device__ int
    bits(int one) {
  std::bitset<130> set(one + 4);
  set[129] = set[2];
  CHECK(set.count() == 3 && (set << 63).test(65) && (set << 63).count() == 2 && (set >> 127).to_ulong() == 4);
  CHECK((~set).count() == 127 && (set ^ set).none() && (set << 64 >> 64) == 5 && (set >> 200).none() &&
        set.set().all());
  return 0;
}
#ifdef __CUDACC_RTC__
static_assert(bits(1) == 0);
static_assert(sums_and_products(1) == 0);
#endif

static_assert(values(1) == 0);
static_assert(ranges(1) == 0);

__device__ int ties(int one) {
  int a = 0;
  float b = 0;
  std::tie(a, b) = std::tuple(one, 2.5F);
  CHECK(a == 1 && b == 2.5F && std::tie(a, b) < std::tuple(1, 3.0F) && std::tie(b, a) > std::tie(a, a));
  std::tie(a, std::ignore) = std::make_pair(7 * one, 'x');
  const std::tuple<int, float> copy = std::tie(a, b);
  CHECK(std::get<0>(copy) == 7 && std::apply(std::plus<>(), std::tie(a, b)) == 9.5F);
  CHECK(std::get<3>(std::tuple_cat(std::tie(a, b), std::array{3, 4})) == 4);
  using namespace std;
  tuple<int, float> converted = make_pair(one, 2.0F);
  CHECK(get<1>(std::move(converted)) == 2);
  array values{5, one, 4, 2};
  nth_element(values.begin(), values.begin() + 2, values.end());
  const pair<int*, int*> ends = minmax_element(values.data(), values.data() + 4);
  CHECK(values[2] == 4 && *ends.first == 1 && *ends.second == 5);
  return 0;
}

__device__ int complex_numbers(int one) {
  using namespace std; // Must make nothing ambiguous.
  const auto x = static_cast<float>(one);
  const auto near = [](complex<float> a, complex<float> b) { return abs(a - b) < 1e-5F; };
  complex<float> z(3 * x, 4);
  CHECK(near(abs(z), 5) && near(norm(z), 25) && conj(z).imag() == -4 && z * z == complex<float>(-7, 24));
  CHECK(near(sqrt(z), {2, 1}) && near(exp(log(z)), z) && near(polar(5 * x, arg(z)), z) && sqrt(x) == 1);
  CHECK(near(x / z, {0.12F, -0.16F}) && near(z * 1e30F / (z * 1e30F), 1) && abs(pow(z, 2.0F) - z * z) < 1e-4F);
  CHECK(isinf((z / complex<float>(x - 1, 0)).real()) && abs(z / complex<float>(x / (x - 1), 0)) == 0);
  z -= x;
  z *= complex<double>(0, 1);
  CHECK(z == complex<float>(-4, 2) && min(one, 2) == 1);
  return 0;
}

__global__ void run(int one, int* failed_lines) {
  failed_lines[0] = values(one) + ties(one);
  failed_lines[1] = ranges(one) + sums_and_products(one) + bits(one);
  failed_lines[2] = complex_numbers(one);
}

} // namespace checks
