#pragma once

#ifdef KILN_HOST_LIBRARY // Its <cstddef> includes this.
typedef decltype(sizeof(0)) size_t;
typedef decltype(static_cast<char*>(nullptr) - static_cast<char*>(nullptr)) ptrdiff_t;
struct max_align_t {
  long long __integer;
  long double __floating;
};
#else
#include <cstddef>
#endif
