#pragma once

#if __has_include_next(<hip/hip_bf16.h>)
#include_next <hip/hip_bf16.h>
#elif !defined(_HIP_INCLUDE_HIP_AMD_DETAIL_HIP_BF16_H_) // hiprtc 7 has it built in.

// The common part of ROCm's, over the older type that hiprtc has. Arithmetic is done in float and rounded once.
struct alignas(2) __hip_bfloat16 {
  __hip_bfloat16() = default;
  __hip_bfloat16(float __value) : __x(hip_bfloat16(__value).data) {}
  operator float() const { return __builtin_bit_cast(float, unsigned(__x) << 16); }

  unsigned short __x;
};
struct alignas(4) __hip_bfloat162 {
  __hip_bfloat16 x, y;
};

inline __hip_bfloat16 __float2bfloat16(float __a) { return __a; }
inline float __bfloat162float(__hip_bfloat16 __a) { return __a; }
inline __hip_bfloat16 __ushort_as_bfloat16(unsigned short __a) { return __builtin_bit_cast(__hip_bfloat16, __a); }
inline unsigned short __bfloat16_as_ushort(__hip_bfloat16 __a) { return __a.__x; }
inline __hip_bfloat162 __float22bfloat162_rn(float2 __a) { return {__a.x, __a.y}; }
inline __hip_bfloat162 __float2bfloat162_rn(float __a) { return {__a, __a}; }
inline __hip_bfloat162 __floats2bfloat162_rn(float __a, float __b) { return {__a, __b}; }
inline float2 __bfloat1622float2(__hip_bfloat162 __a) { return {float(__a.x), float(__a.y)}; }
inline __hip_bfloat162 __bfloat162bfloat162(__hip_bfloat16 __a) { return {__a, __a}; }
inline __hip_bfloat162 __halves2bfloat162(__hip_bfloat16 __a, __hip_bfloat16 __b) { return {__a, __b}; }
inline __hip_bfloat16 __low2bfloat16(__hip_bfloat162 __a) { return __a.x; }
inline __hip_bfloat16 __high2bfloat16(__hip_bfloat162 __a) { return __a.y; }
inline float __low2float(__hip_bfloat162 __a) { return __a.x; }
inline float __high2float(__hip_bfloat162 __a) { return __a.y; }

#define KILN_ARITHMETIC(name, op)                                                                                      \
  inline __hip_bfloat16 operator op(__hip_bfloat16 __a, __hip_bfloat16 __b) { return float(__a) op float(__b); }       \
  inline __hip_bfloat162 operator op(__hip_bfloat162 __a, __hip_bfloat162 __b) {                                       \
    return {__a.x op __b.x, __a.y op __b.y};                                                                           \
  }                                                                                                                    \
  inline __hip_bfloat16& operator op##=(__hip_bfloat16 & __a, __hip_bfloat16 __b) { return __a = __a op __b; }         \
  inline __hip_bfloat162& operator op##=(__hip_bfloat162 & __a, __hip_bfloat162 __b) { return __a = __a op __b; }      \
  inline __hip_bfloat16 name(__hip_bfloat16 __a, __hip_bfloat16 __b) { return __a op __b; }                            \
  inline __hip_bfloat162 name##2(__hip_bfloat162 __a, __hip_bfloat162 __b) { return __a op __b; }
KILN_ARITHMETIC(__hadd, +)
KILN_ARITHMETIC(__hsub, -)
KILN_ARITHMETIC(__hmul, *)
KILN_ARITHMETIC(__hdiv, /)
#undef KILN_ARITHMETIC

inline __hip_bfloat16 operator-(__hip_bfloat16 __a) { return __ushort_as_bfloat16(__a.__x ^ 0x8000); }
inline __hip_bfloat16 __hneg(__hip_bfloat16 __a) { return -__a; }
inline __hip_bfloat16 __habs(__hip_bfloat16 __a) { return __ushort_as_bfloat16(__a.__x & 0x7fff); }
inline __hip_bfloat16 __hmax(__hip_bfloat16 __a, __hip_bfloat16 __b) { return fmaxf(__a, __b); }
inline __hip_bfloat16 __hmin(__hip_bfloat16 __a, __hip_bfloat16 __b) { return fminf(__a, __b); }
inline __hip_bfloat16 __hfma(__hip_bfloat16 __a, __hip_bfloat16 __b, __hip_bfloat16 __c) { return fmaf(__a, __b, __c); }
inline __hip_bfloat162 __hfma2(__hip_bfloat162 __a, __hip_bfloat162 __b, __hip_bfloat162 __c) {
  return {__hfma(__a.x, __b.x, __c.x), __hfma(__a.y, __b.y, __c.y)};
}
#endif
