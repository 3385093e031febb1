#pragma once

// clang's own, which hiprtc leaves out and the host's C library needs.
typedef __builtin_va_list va_list, __gnuc_va_list;
