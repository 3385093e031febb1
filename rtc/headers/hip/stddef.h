#pragma once

#ifdef KILN_HOST_LIBRARY // Its <cstddef> includes this.
typedef decltype(sizeof(0)) size_t;
typedef decltype(static_cast<char*>(nullptr) - static_cast<char*>(nullptr)) ptrdiff_t;
typedef long double max_align_t;
#define NULL __null
#define offsetof(type, member) __builtin_offsetof(type, member)
#else
#include <cstddef>
#endif
