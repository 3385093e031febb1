#pragma once

// The part of <type_traits> that is in NVRTC's prelude. The rest takes too long for a source that does not ask for it.
#include <cstddef>

namespace std {

template <class _Tp, _Tp _Value> struct integral_constant {
  static constexpr _Tp value = _Value;
  using value_type = _Tp;
  using type = integral_constant;
  constexpr operator _Tp() const noexcept { return _Value; }
  constexpr _Tp operator()() const noexcept { return _Value; }
};
template <bool _Value> using bool_constant = integral_constant<bool, _Value>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;

template <class...> using void_t = void;
template <class _Tp> struct type_identity {
  using type = _Tp;
};
template <bool, class _Tp = void> struct enable_if {};
template <class _Tp> struct enable_if<true, _Tp> {
  using type = _Tp;
};
template <bool _If, class _Tp = void> using enable_if_t = typename enable_if<_If, _Tp>::type;
template <bool, class _Tp, class _Up> struct conditional {
  using type = _Tp;
};
template <class _Tp, class _Up> struct conditional<false, _Tp, _Up> {
  using type = _Up;
};
template <bool _If, class _Tp, class _Up> using conditional_t = typename conditional<_If, _Tp, _Up>::type;

// A transformation of one type, and a pattern from which it takes _Tp.
#define KILN_MAPS(name, ...)                                                                                           \
  template <class _Tp> struct name {                                                                                   \
    using type = __VA_ARGS__;                                                                                          \
  };                                                                                                                   \
  template <class _Tp> using name##_t = typename name<_Tp>::type;
#define KILN_STRIPS(name, ...)                                                                                         \
  template <class _Tp> struct name<__VA_ARGS__> {                                                                      \
    using type = _Tp;                                                                                                  \
  };
// A question about one type or two. The variable takes its answer from the class, which programs specialise.
#define KILN_ASKS(name, ...)                                                                                           \
  template <class _Tp> struct name : bool_constant<__VA_ARGS__> {};                                                    \
  template <class _Tp> inline constexpr bool name##_v = name<_Tp>::value;
#define KILN_RELATES(name, ...)                                                                                        \
  template <class _Tp, class _Up> struct name : bool_constant<__VA_ARGS__> {};                                         \
  template <class _Tp, class _Up> inline constexpr bool name##_v = name<_Tp, _Up>::value;
#define KILN_MATCHES(name, ...)                                                                                        \
  template <class _Tp> struct name<__VA_ARGS__> : true_type {};

template <class _Tp> using type_identity_t = typename type_identity<_Tp>::type;
KILN_MAPS(remove_const, _Tp)
KILN_STRIPS(remove_const, const _Tp)
KILN_MAPS(remove_volatile, _Tp)
KILN_STRIPS(remove_volatile, volatile _Tp)
KILN_MAPS(remove_cv, remove_const_t<remove_volatile_t<_Tp>>)
KILN_MAPS(remove_reference, _Tp)
KILN_STRIPS(remove_reference, _Tp&)
KILN_STRIPS(remove_reference, _Tp&&)
KILN_MAPS(remove_cvref, remove_cv_t<remove_reference_t<_Tp>>)

template <class, class> inline constexpr bool is_same_v = false;
template <class _Tp> inline constexpr bool is_same_v<_Tp, _Tp> = true;
template <class _Tp, class _Up> struct is_same : bool_constant<is_same_v<_Tp, _Up>> {};
template <class _Tp, class... _Set> inline constexpr bool __is_one_of = (is_same_v<remove_cv_t<_Tp>, _Set> || ...);

#ifdef __cpp_char8_t
using __char8 = char8_t;
#else
using __char8 = char;
#endif
template <class _Tp>
inline constexpr bool __is_integer =
    __is_one_of<_Tp, bool, char, signed char, unsigned char, wchar_t, __char8, char16_t, char32_t, short,
                unsigned short, int, unsigned, long, unsigned long, long long, unsigned long long>;
KILN_ASKS(is_integral, __is_integer<_Tp>)
KILN_ASKS(is_floating_point, __is_one_of<_Tp, float, double, long double>)
KILN_ASKS(is_arithmetic, is_integral_v<_Tp> || is_floating_point_v<_Tp>)

template <class _Tp, bool = is_arithmetic_v<_Tp>> inline constexpr bool __has_sign = false;
template <class _Tp> inline constexpr bool __has_sign<_Tp, true> = _Tp(-1) < _Tp(1);
KILN_ASKS(is_signed, __has_sign<_Tp>)
KILN_ASKS(is_unsigned, is_arithmetic_v<_Tp> && !__has_sign<_Tp>)

} // namespace std
