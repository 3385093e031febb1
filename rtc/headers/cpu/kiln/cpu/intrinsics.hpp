#pragma once

#include <kiln/cpu/math.hpp>

namespace kiln::cpu {

/// Hides where a value came from, so that no multiplication is fused with an addition across it.
template <class T> T rounded(T value) {
#ifdef __x86_64__
  __asm__("" : "+x"(value));
#else
  __asm__("" : "+m"(value));
#endif
  return value;
}

/// As a GPU converts: what is out of range gives the nearest value in range, and NaN gives 0.
template <class To, class From> To saturated(From whole) {
  constexpr To least = To(-1) < 0 ? To(Bits{1} << (8 * sizeof(To) - 1)) : 0;
  constexpr To most = ~least;
  return whole != whole ? 0 : whole <= From(least) ? least : whole >= From(most) ? most : To(whole);
}

} // namespace kiln::cpu

// Bits.
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
inline unsigned long long __brevll(unsigned long long x) {
  x = (x & 0x5555555555555555) << 1 | (x >> 1 & 0x5555555555555555);
  x = (x & 0x3333333333333333) << 2 | (x >> 2 & 0x3333333333333333);
  return __builtin_bswap64((x & 0x0f0f0f0f0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f0f0f0f0f));
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const kiln::cpu::Bits bytes = kiln::cpu::Bits{high} << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) result |= unsigned(bytes >> 8 * (selector >> 4 * i & 7) & 255) << 8 * i;
  return result;
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned by) {
  return (kiln::cpu::Bits{high} << 32 | low) << (by & 31) >> 32;
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by) {
  return (kiln::cpu::Bits{high} << 32 | low) >> (by & 31);
}

// Integer arithmetic.
inline int __mulhi(int a, int b) { return static_cast<long long>(a) * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return kiln::cpu::Bits{a} * b >> 32; }
inline long long __mul64hi(long long a, long long b) { return static_cast<__int128_t>(a) * b >> 64; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<__uint128_t>(a) * b >> 64;
}
inline int __mul24(int a, int b) { return unsigned(a << 8 >> 8) * unsigned(b << 8 >> 8); }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
inline unsigned __sad(int a, int b, unsigned sum) { return sum + unsigned(max(a, b)) - unsigned(min(a, b)); }
inline unsigned __usad(unsigned a, unsigned b, unsigned sum) { return sum + max(a, b) - min(a, b); }

// The same bits as another type.
inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
inline int __double2loint(double x) { return __double_as_longlong(x); }
inline double __hiloint2double(int high, int low) {
  return __longlong_as_double(static_cast<long long>(high) << 32 | unsigned(low));
}

// Conversions. Templates, because a body that nothing uses then costs less to compile.
#define KILN_TO_INTEGER(name, To, From, rounding)                                                                      \
  template <class T = To> T name(From x) { return kiln::cpu::saturated<T>(rounding(x)); }
#define KILN_CONVERSIONS(From, f, name, To)                                                                            \
  KILN_TO_INTEGER(__##From##2##name##_rn, To, From, rint##f)                                                           \
  KILN_TO_INTEGER(__##From##2##name##_rz, To, From, trunc##f)                                                          \
  KILN_TO_INTEGER(__##From##2##name##_rd, To, From, floor##f)                                                          \
  KILN_TO_INTEGER(__##From##2##name##_ru, To, From, ceil##f)                                                           \
  inline From __##name##2##From##_rn(To x) { return static_cast<From>(x); }
#define KILN_ROUNDED(T, f, prefix)                                                                                     \
  KILN_CONVERSIONS(T, f, int, int)                                                                                     \
  KILN_CONVERSIONS(T, f, uint, unsigned)                                                                               \
  KILN_CONVERSIONS(T, f, ll, long long)                                                                                \
  KILN_CONVERSIONS(T, f, ull, unsigned long long)                                                                      \
  inline T prefix##add_rn(T a, T b) { return kiln::cpu::rounded(a) + kiln::cpu::rounded(b); }                          \
  inline T prefix##sub_rn(T a, T b) { return kiln::cpu::rounded(a) - kiln::cpu::rounded(b); }                          \
  inline T prefix##mul_rn(T a, T b) { return kiln::cpu::rounded(a * b); }                                              \
  inline T prefix##div_rn(T a, T b) { return a / kiln::cpu::rounded(b); }                                              \
  inline T prefix##rcp_rn(T a) { return 1 / a; }                                                                       \
  inline T prefix##sqrt_rn(T a) { return sqrt##f(a); }                                                                 \
  inline T __fma##f##_rn(T a, T b, T c) { return fma##f(a, b, c); }
KILN_ROUNDED(float, f, __f)
KILN_ROUNDED(double, , __d)
#undef KILN_CONVERSIONS
#undef KILN_ROUNDED
#undef KILN_TO_INTEGER
inline float __double2float_rn(double x) { return static_cast<float>(x); }
inline float __frsqrt_rn(float x) { return static_cast<float>(rsqrt(double{x})); }
inline float __saturatef(float x) { return x > 0 ? fminf(x, 1) : 0; }
inline float __fdividef(float a, float b) { return a / b; }

// A GPU's quick approximations are the accurate functions here. glibc's <math.h> declares these names.
extern "C" {
inline float __expf(float x) noexcept { return expf(x); }
inline float __exp10f(float x) noexcept { return exp10f(x); }
inline float __logf(float x) noexcept { return logf(x); }
inline float __log2f(float x) noexcept { return log2f(x); }
inline float __log10f(float x) noexcept { return log10f(x); }
inline float __sinf(float x) noexcept { return sinf(x); }
inline float __cosf(float x) noexcept { return cosf(x); }
inline float __tanf(float x) noexcept { return tanf(x); }
inline float __powf(float x, float y) noexcept { return powf(x, y); }
inline void __sincosf(float x, float* sine, float* cosine) noexcept { sincosf(x, sine, cosine); }
}

// Loads and stores with a hint for the cache.
#define KILN_LOAD(name)                                                                                                \
  template <class T> T name(const T* address) { return *address; }
#define KILN_STORE(name)                                                                                               \
  template <class T> void name(T* address, kiln::cpu::Like<T> value) { *address = value; }
// clang-format off
KILN_LOAD(__ldg) KILN_LOAD(__ldca) KILN_LOAD(__ldcg) KILN_LOAD(__ldcs) KILN_LOAD(__ldlu)
KILN_STORE(__stwb) KILN_STORE(__stcg) KILN_STORE(__stcs) KILN_STORE(__stwt)
#undef KILN_LOAD
#undef KILN_STORE

template <class T> T __ldcv(const T* address) {
  __threadfence_block();
  return *address;
}
// clang-format on

#ifndef __clang__
#define __builtin_assume(condition) ((condition) ? static_cast<void>(0) : __builtin_unreachable())
#endif

#ifdef __x86_64__
inline long long clock64() { return static_cast<long long>(__builtin_ia32_rdtsc()); }
#elif defined(__aarch64__)
inline long long clock64() {
  long long ticks;
  __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
}
#endif
