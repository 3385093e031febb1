#pragma once

// The types that nvcc and hipcc give with no #include.
#include <kiln/integers.hpp>

typedef long ssize_t, off_t;
typedef unsigned char u_int8_t, u_char;
typedef unsigned short u_int16_t, u_short, ushort;
typedef unsigned u_int32_t, u_int, uint;
typedef unsigned long u_int64_t, u_long, ulong;
