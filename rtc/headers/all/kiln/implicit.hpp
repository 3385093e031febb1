#pragma once

// What nvcc and hipcc give with no #include, and no built-in standard header has. kiln includes this if a source needs
// it, and defines KILN_GIVES_NAME for each declaration that it is to have.
#ifdef KILN_GIVES_uint
typedef unsigned uint;
#endif
#ifdef KILN_GIVES_ushort
typedef unsigned short ushort;
#endif
#ifdef KILN_GIVES_ulong
typedef unsigned long ulong;
#endif
#ifdef KILN_GIVES_ssize_t
typedef long ssize_t;
#endif
#ifdef KILN_GIVES_off_t
typedef long off_t;
#endif
#ifdef KILN_GIVES_u_char
typedef unsigned char u_char;
#endif
#ifdef KILN_GIVES_u_short
typedef unsigned short u_short;
#endif
#ifdef KILN_GIVES_u_int
typedef unsigned u_int;
#endif
#ifdef KILN_GIVES_u_long
typedef unsigned long u_long;
#endif
#ifdef KILN_GIVES_u_int8_t
typedef unsigned char u_int8_t;
#endif
#ifdef KILN_GIVES_u_int16_t
typedef unsigned short u_int16_t;
#endif
#ifdef KILN_GIVES_u_int32_t
typedef unsigned u_int32_t;
#endif
#ifdef KILN_GIVES_u_int64_t
typedef unsigned long u_int64_t;
#endif

#ifdef KILN_GIVES_fpclassify
using std::fpclassify;
#endif
#ifdef KILN_GIVES_isnormal
using std::isnormal;
#endif
#ifdef KILN_GIVES_isunordered
using std::isunordered;
#endif
#ifdef KILN_GIVES_isgreater
using std::isgreater;
#endif
#ifdef KILN_GIVES_isgreaterequal
using std::isgreaterequal;
#endif
#ifdef KILN_GIVES_isless
using std::isless;
#endif
#ifdef KILN_GIVES_islessequal
using std::islessequal;
#endif
#ifdef KILN_GIVES_islessgreater
using std::islessgreater;
#endif

#ifdef __CUDACC_RTC__
#ifdef KILN_GIVES___builtin_popcount
inline int __builtin_popcount(unsigned __x) { return __popc(__x); }
#endif
#ifdef KILN_GIVES___builtin_popcountll
inline int __builtin_popcountll(unsigned long long __x) { return __popcll(__x); }
#endif
#ifdef KILN_GIVES___builtin_clz
inline int __builtin_clz(unsigned __x) { return __clz(__x); }
#endif
#ifdef KILN_GIVES___builtin_clzll
inline int __builtin_clzll(unsigned long long __x) { return __clzll(__x); }
#endif
#ifdef KILN_GIVES___builtin_ctz
inline int __builtin_ctz(unsigned __x) { return __ffs(__x) - 1; }
#endif
#ifdef KILN_GIVES___builtin_ctzll
inline int __builtin_ctzll(unsigned long long __x) { return __ffsll(__x) - 1; }
#endif
#ifdef KILN_GIVES___builtin_inff
inline float __builtin_inff() { return __int_as_float(0x7f800000); }
#endif
#endif

#ifndef __BYTE_ORDER__
#define __ORDER_LITTLE_ENDIAN__ 1234
#define __ORDER_BIG_ENDIAN__ 4321
#define __BYTE_ORDER__ __ORDER_LITTLE_ENDIAN__
#endif
#ifndef BYTE_ORDER
#define LITTLE_ENDIAN 1234
#define BIG_ENDIAN 4321
#define BYTE_ORDER LITTLE_ENDIAN
#endif

#define register

#ifndef __CUDACC_RTC__
#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z
#endif
