#pragma once

#if defined(KILN_INT64_IS_LONG_LONG) && !KILN_BACKEND_CPU // As code that was written for NVRTC may have them.
typedef long long int64_t, intptr_t;
typedef unsigned long long uint64_t, uintptr_t;
#else
typedef long int64_t, intptr_t;
typedef unsigned long uint64_t, uintptr_t;
#endif
typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned uint32_t;

namespace std {
using ::int8_t, ::uint8_t, ::int16_t, ::uint16_t, ::int32_t, ::uint32_t, ::int64_t, ::uint64_t, ::intptr_t, ::uintptr_t;
}
