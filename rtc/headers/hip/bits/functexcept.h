#pragma once

// libstdc++ throws through these. A kernel cannot, so it stops.
#include <bits/exception_defines.h>

namespace std {
#define KILN_STOPS(name)                                                                                               \
  template <class... _Args> [[noreturn]] void __throw_##name(const _Args&...) { __builtin_trap(); }
KILN_STOPS(bad_exception)
KILN_STOPS(bad_alloc)
KILN_STOPS(bad_array_new_length)
KILN_STOPS(bad_cast)
KILN_STOPS(bad_typeid)
KILN_STOPS(logic_error)
KILN_STOPS(domain_error)
KILN_STOPS(invalid_argument)
KILN_STOPS(length_error)
KILN_STOPS(out_of_range)
KILN_STOPS(out_of_range_fmt)
KILN_STOPS(runtime_error)
KILN_STOPS(range_error)
KILN_STOPS(overflow_error)
KILN_STOPS(underflow_error)
KILN_STOPS(ios_failure)
KILN_STOPS(system_error)
KILN_STOPS(future_error)
KILN_STOPS(bad_function_call)
#undef KILN_STOPS
} // namespace std
