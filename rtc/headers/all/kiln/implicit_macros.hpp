#pragma once

// The macros that nvcc and hipcc give with no #include, and no others: either way an #if would take another branch.

#define CHAR_BIT 8
#define SCHAR_MIN (-128)
#define SCHAR_MAX 127
#define UCHAR_MAX 255
#if '\xff' > 0
#define CHAR_MIN 0
#define CHAR_MAX UCHAR_MAX
#else
#define CHAR_MIN SCHAR_MIN
#define CHAR_MAX SCHAR_MAX
#endif
#define SHRT_MIN (-32768)
#define SHRT_MAX 32767
#define USHRT_MAX 65535
#define INT_MIN (-INT_MAX - 1)
#define INT_MAX 2147483647
#define UINT_MAX 4294967295U
#define LONG_MIN (-LONG_MAX - 1)
#define LONG_MAX 9223372036854775807L
#define ULONG_MAX 18446744073709551615UL
#define LLONG_MIN (-LLONG_MAX - 1)
#define LLONG_MAX 9223372036854775807LL
#define ULLONG_MAX 18446744073709551615ULL
#define LONG_LONG_MIN LLONG_MIN
#define LONG_LONG_MAX LLONG_MAX
#define ULONG_LONG_MAX ULLONG_MAX
#define SSIZE_MAX LONG_MAX
#define CHAR_WIDTH 8
#define SCHAR_WIDTH 8
#define UCHAR_WIDTH 8
#define SHRT_WIDTH 16
#define USHRT_WIDTH 16
#define INT_WIDTH 32
#define UINT_WIDTH 32
#define LONG_WIDTH 64
#define ULONG_WIDTH 64
#define LLONG_WIDTH 64
#define ULLONG_WIDTH 64
#define WORD_BIT 32
#define LONG_BIT 64
#define __WORDSIZE 64
#define MB_LEN_MAX 16
#define PATH_MAX 4096
#define NAME_MAX 255
#define LINE_MAX 2048
#define PIPE_BUF 4096
#define MAX_INPUT 255

#define __LITTLE_ENDIAN 1234
#define __BIG_ENDIAN 4321
#define __PDP_ENDIAN 3412
#define __BYTE_ORDER __LITTLE_ENDIAN
#define LITTLE_ENDIAN __LITTLE_ENDIAN
#define BIG_ENDIAN __BIG_ENDIAN
#define PDP_ENDIAN __PDP_ENDIAN
#define BYTE_ORDER __BYTE_ORDER

#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define RAND_MAX 2147483647
#define EOF (-1)
#define BUFSIZ 8192
#define FILENAME_MAX 4096
#define CLOCKS_PER_SEC 1000000L

#define M_E 2.718281828459045
#define M_LOG2E 1.4426950408889634
#define M_LOG10E 0.4342944819032518
#define M_LN2 0.6931471805599453
#define M_LN10 2.302585092994046
#define M_PI 3.141592653589793
#define M_PI_2 1.5707963267948966
#define M_PI_4 0.7853981633974483
#define M_1_PI 0.3183098861837907
#define M_2_PI 0.6366197723675814
#define M_2_SQRTPI 1.1283791670955126
#define M_SQRT2 1.4142135623730951
#define M_SQRT1_2 0.7071067811865476
#define M_Ef 2.718281828459045F
#define M_LOG2Ef 1.4426950408889634F
#define M_LOG10Ef 0.4342944819032518F
#define M_LN2f 0.6931471805599453F
#define M_LN10f 2.302585092994046F
#define M_PIf 3.141592653589793F
#define M_PI_2f 1.5707963267948966F
#define M_PI_4f 0.7853981633974483F
#define M_1_PIf 0.3183098861837907F
#define M_2_PIf 0.6366197723675814F
#define M_2_SQRTPIf 1.1283791670955126F
#define M_SQRT2f 1.4142135623730951F
#define M_SQRT1_2f 0.7071067811865476F
#define MAXFLOAT 0x1.fffffep127F

#ifdef __CUDACC_RTC__
#define INFINITY __builtin_bit_cast(float, 0x7f800000U)
#define NAN __builtin_bit_cast(float, 0x7fc00000U)
#define HUGE_VALF __builtin_bit_cast(float, 0x7f800000U)
#define HUGE_VAL __builtin_bit_cast(double, 0x7ff0000000000000ULL)
#else
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define HUGE_VALF __builtin_inff()
#define HUGE_VAL __builtin_inf()
#endif

#ifndef KILN_READS_C_LIBRARY // Its <math.h> makes enumerators of these names.
#define FP_NAN 0
#define FP_INFINITE 1
#define FP_ZERO 2
#define FP_SUBNORMAL 3
#define FP_NORMAL 4
#endif

#ifndef NULL
#define NULL __null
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
