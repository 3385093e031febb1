#pragma once

// Makes the host's libstdc++ the standard library, in place of all the built-in one but <cmath> and <cstring>. The
// prelude reads this before it makes every function a device function, so those of the C library stay the host's.

// A kernel cannot throw, so it stops.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wbuiltin-macro-redefined"
#undef __cpp_exceptions
// The host's, with which libraries would include its intrinsics.
#undef __SSE__
#undef __SSE2__
#pragma clang diagnostic pop
#define _GLIBCXX_THROW_OR_ABORT(exception) __builtin_trap()

#pragma clang force_cuda_host_device begin
#include <bits/c++config.h>
#include <bits/exception.h>
#include <cstring>
#pragma clang force_cuda_host_device end

// With the first <complex> would call the C library. Devices lack the second.
#undef _GLIBCXX_USE_C99_COMPLEX
#define _GLIBCXX_USE_C99_COMPLEX 0
#undef _GLIBCXX_USE_C99_COMPLEX_TR1
#undef _GLIBCXX_USE_C99_COMPLEX_ARC
#undef _GLIBCXX_USE_FLOAT128

#include <cctype>
#include <cerrno>
#include <clocale>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <cwchar>
#include <cwctype>
#include <new>
#include <pthread.h>

__device__ inline void* operator new(size_t, void* __place) noexcept { return __place; }
__device__ inline void* operator new[](size_t, void* __place) noexcept { return __place; }
__device__ inline void operator delete(void*, void*) noexcept {}
__device__ inline void operator delete[](void*, void*) noexcept {}

// For these clang would call the C library.
#define __builtin_strlen ::strlen
#define __builtin_memcmp ::memcmp
#define __builtin_memchr ::__kiln_memchr
__device__ inline const void* __kiln_memchr(const void* __in, int __byte, size_t __size) {
  for (const auto* __at = static_cast<const unsigned char*>(__in); __size != 0; --__size, ++__at)
    if (*__at == static_cast<unsigned char>(__byte)) return __at;
  return nullptr;
}

/// If the number is infinite, it becomes its direction.
template <class _Real> __device__ bool __kiln_direct(_Real& __x, _Real& __y) {
  if (!__builtin_isinf(__x) && !__builtin_isinf(__y)) return false;
  __x = ::copysign(_Real(__builtin_isinf(__x) != 0), __x);
  __y = ::copysign(_Real(__builtin_isinf(__y) != 0), __y);
  return true;
}
template <class _Real> __device__ auto __kiln_product(_Real __a, _Real __b, _Real __c, _Real __d) {
  const _Real __x = __a * __c - __b * __d, __y = __a * __d + __b * __c, __huge = __builtin_inff();
  if (__x == __x || __y == __y || int(__kiln_direct(__a, __b)) + int(__kiln_direct(__c, __d)) == 0)
    return __builtin_complex(__x, __y);
  return __builtin_complex(__huge * (__a * __c - __b * __d), __huge * (__a * __d + __b * __c));
}
template <class _Real> __device__ auto __kiln_quotient(_Real __a, _Real __b, _Real __c, _Real __d) {
  const _Real __huge = __builtin_inff();
  if (__c == 0 && __d == 0) return __builtin_complex(::copysign(__huge, __c) * __a, ::copysign(__huge, __c) * __b);
  const _Real __factor = (__kiln_direct(__a, __b) ? __huge : 1) * (__kiln_direct(__c, __d) ? 0 : 1);
  const _Real __scale = ::fmax(::fabs(__c), ::fabs(__d)); // So that the squares cannot overflow.
  const _Real __x = __c / __scale, __y = __d / __scale, __size = __x * __c + __y * __d;
  return __builtin_complex(__factor * ((__a * __x + __b * __y) / __size),
                           __factor * ((__b * __x - __a * __y) / __size));
}

// For complex numbers clang would call its own run-time library.
extern "C" {
#define KILN_COMPLEX(Real, multiply, divide)                                                                           \
  __device__ inline _Complex Real multiply(Real __a, Real __b, Real __c, Real __d) {                                   \
    return __kiln_product(__a, __b, __c, __d);                                                                         \
  }                                                                                                                    \
  __device__ inline _Complex Real divide(Real __a, Real __b, Real __c, Real __d) {                                     \
    return __kiln_quotient(__a, __b, __c, __d);                                                                        \
  }
KILN_COMPLEX(float, __mulsc3, __divsc3)
KILN_COMPLEX(double, __muldc3, __divdc3)
#undef KILN_COMPLEX
}
