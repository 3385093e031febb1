#pragma once

// The overloads of the math functions that nvcc and hipcc have and the compiler lacks. All are templates, most with a
// parameter pack, so that they yield to a source's own and to those of the host's <cmath>.
namespace __kiln {

template <class> struct __real_of {};
#define KILN_REAL(Type, Real)                                                                                          \
  template <> struct __real_of<Type> {                                                                                 \
    using type = Real;                                                                                                 \
  };
// clang-format off
KILN_REAL(float, float) KILN_REAL(double, double) KILN_REAL(bool, double) KILN_REAL(char, double)
KILN_REAL(signed char, double) KILN_REAL(unsigned char, double) KILN_REAL(short, double)
KILN_REAL(unsigned short, double) KILN_REAL(int, double) KILN_REAL(unsigned, double) KILN_REAL(long, double)
KILN_REAL(unsigned long, double) KILN_REAL(long long, double) KILN_REAL(unsigned long long, double)
KILN_REAL(wchar_t, double) KILN_REAL(char16_t, double) KILN_REAL(char32_t, double)
// clang-format on
#undef KILN_REAL

                    template <bool, class, class...>
                    struct __promotion {
};
template <class... _Types>
struct __promotion<true, decltype(void((typename __real_of<_Types>::type() + ...))), _Types...> {
  using type = decltype((typename __real_of<_Types>::type() + ...));
};
/// What math on these is done in, if they are that many numbers.
template <int _Count, class... _Types>
using __promoted = typename __promotion<sizeof...(_Types) == _Count, void, _Types...>::type;

template <class... _Args, class _Real = __promoted<3, _Args...>> _Real hypot(_Args... __args) {
  if constexpr (sizeof(_Real) == 4)
    return norm3df(__args...);
  else
    return norm3d(__args...);
}

template <class _Real> constexpr _Real __lerp(_Real __a, _Real __b, _Real __t) noexcept {
  // Exact at both ends, and never past `__b` before 1.
  if ((__a <= 0 && __b >= 0) || (__a >= 0 && __b <= 0)) return __t * __b + (1 - __t) * __a;
  const _Real __x = __a + __t * (__b - __a);
  return __t != 1 && (((__t > 1) == (__b > __a)) == (__x > __b)) ? __x : __b;
}

#if __cplusplus >= 202002L
// The first two win over a source's own template, as the standard's plain functions do.
template <class = void> constexpr float lerp(float __a, float __b, float __t) { return __lerp(__a, __b, __t); }
template <class = void> constexpr double lerp(double __a, double __b, double __t) { return __lerp(__a, __b, __t); }
template <class... _Args, class _Real = __promoted<3, _Args...>> constexpr _Real lerp(_Args... __args) {
  return __lerp<_Real>(__args...);
}
#endif

} // namespace __kiln

#ifdef __CUDACC_RTC__
// NVRTC's own pow(float, int) computes in float, and its predicates give an int. No declaration can replace or
// outrank them, so these names are given to other functions. The templates serve after a library has undefined a macro.
__forceinline__ float __kiln_pow(float __x, float __y) { return pow(__x, __y); }
__forceinline__ double __kiln_pow(double __x, double __y) { return pow(__x, __y); }
#define KILN_PREDICATE(name)                                                                                           \
  __forceinline__ bool __kiln_##name(float __x) { return name(__x); }                                                  \
  __forceinline__ bool __kiln_##name(double __x) { return name(__x); }                                                 \
  template <class... _Args, class = __kiln::__promoted<1, _Args...>> bool name(_Args... __x) {                         \
    return name(double(__x)...);                                                                                       \
  }                                                                                                                    \
  namespace std {                                                                                                      \
  template <class _Tp, class = __kiln::__promoted<1, _Tp>> bool name(_Tp __x) { return ::name(__x); }                  \
  }
KILN_PREDICATE(isfinite)
KILN_PREDICATE(isinf)
KILN_PREDICATE(isnan)
KILN_PREDICATE(signbit)
#undef KILN_PREDICATE
#define pow __kiln_pow
#define __kiln_powf powf // For a macro that pastes the suffix on.
#define isfinite __kiln_isfinite
#define isinf __kiln_isinf
#define isnan __kiln_isnan
#define signbit __kiln_signbit
#endif

/// A function whose first argument is any number.
#define KILN_OF_ONE(name, result, ...)                                                                                 \
  template <class _Tp, class... _None, class _Real = __kiln::__promoted<1 - int(sizeof...(_None)), _Tp>>               \
  auto name(_Tp __x, __VA_ARGS__ _None...) {                                                                           \
    return result;                                                                                                     \
  }

#ifndef __HIP__ // hiprtc has these.
#define KILN_MATH(name, count)                                                                                         \
  template <class... _Args, class _Real = __kiln::__promoted<count, _Args...>> auto name(_Args... __args) {            \
    return name(_Real(__args)...);                                                                                     \
  }
#define KILN_OF_TWO(name, result, ...)                                                                                 \
  template <class _Tp, class _Up, class... _None,                                                                      \
            class _Real = __kiln::__promoted<2 - int(sizeof...(_None)), _Tp, _Up>>                                     \
  auto name(_Tp __x, _Up __y, __VA_ARGS__ _None...) {                                                                  \
    return result;                                                                                                     \
  }
// clang-format off
KILN_MATH(acos, 1) KILN_MATH(acosh, 1) KILN_MATH(asin, 1) KILN_MATH(asinh, 1) KILN_MATH(atan, 1)
KILN_MATH(atanh, 1) KILN_MATH(cbrt, 1) KILN_MATH(ceil, 1) KILN_MATH(cos, 1) KILN_MATH(cosh, 1)
KILN_MATH(erf, 1) KILN_MATH(erfc, 1) KILN_MATH(exp, 1) KILN_MATH(exp2, 1) KILN_MATH(expm1, 1)
KILN_MATH(fabs, 1) KILN_MATH(floor, 1) KILN_MATH(ilogb, 1) KILN_MATH(lgamma, 1) KILN_MATH(llrint, 1)
KILN_MATH(llround, 1) KILN_MATH(log, 1) KILN_MATH(log10, 1) KILN_MATH(log1p, 1) KILN_MATH(log2, 1)
KILN_MATH(logb, 1) KILN_MATH(lrint, 1) KILN_MATH(lround, 1) KILN_MATH(nearbyint, 1) KILN_MATH(rint, 1)
KILN_MATH(round, 1) KILN_MATH(sin, 1) KILN_MATH(sinh, 1) KILN_MATH(sqrt, 1) KILN_MATH(tan, 1)
KILN_MATH(tanh, 1) KILN_MATH(tgamma, 1) KILN_MATH(trunc, 1) KILN_MATH(isfinite, 1) KILN_MATH(isinf, 1)
KILN_MATH(isnan, 1) KILN_MATH(signbit, 1) KILN_MATH(atan2, 2) KILN_MATH(copysign, 2) KILN_MATH(fdim, 2)
KILN_MATH(fmax, 2) KILN_MATH(fmin, 2) KILN_MATH(fmod, 2) KILN_MATH(hypot, 2) KILN_MATH(nextafter, 2)
KILN_MATH(pow, 2) KILN_MATH(remainder, 2) KILN_MATH(fma, 3)

KILN_OF_ONE(frexp, frexp(_Real(__x), __exponent), int* __exponent,)
KILN_OF_ONE(ldexp, ldexp(_Real(__x), __exponent), int __exponent,)
KILN_OF_ONE(scalbn, scalbn(_Real(__x), __exponent), int __exponent,)
KILN_OF_ONE(scalbln, scalbln(_Real(__x), __exponent), long __exponent,)
KILN_OF_TWO(remquo, remquo(_Real(__x), _Real(__y), __quotient), int* __quotient,)

KILN_OF_ONE(isnormal, isfinite(__x) && fabs(__x) >= _Real(sizeof(_Real) == 4 ? 0x1p-126 : 0x1p-1022),)
KILN_OF_TWO(isunordered, isnan(__x) || isnan(__y),)
KILN_OF_TWO(isgreater, _Real(__x) > _Real(__y),)
KILN_OF_TWO(isgreaterequal, _Real(__x) >= _Real(__y),)
KILN_OF_TWO(isless, _Real(__x) < _Real(__y),)
KILN_OF_TWO(islessequal, _Real(__x) <= _Real(__y),)
KILN_OF_TWO(islessgreater, _Real(__x) < _Real(__y) || _Real(__x) > _Real(__y),)
// clang-format on
#undef KILN_MATH
#undef KILN_OF_TWO

                                                                                    using __kiln::hypot;
#if __cplusplus >= 202002L
using __kiln::lerp;
#endif
#endif

KILN_OF_ONE(fpclassify,
            isnan(__x)      ? FP_NAN
            : isinf(__x)    ? FP_INFINITE
            : isnormal(__x) ? FP_NORMAL
            : __x == 0      ? FP_ZERO
                            : FP_SUBNORMAL, )
#undef KILN_OF_ONE
