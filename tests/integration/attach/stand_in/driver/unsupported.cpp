// The driver's other functions, which kiln has to find, and which all fail.
#include "rtc/cuda/driver/api.hpp"

#define KILN_TEXT(name) #name
#define KILN_UNSUPPORTED(name)                                                                                         \
  extern "C" [[gnu::weak]] int unsupported_##name() __asm__(KILN_TEXT(name));                                          \
  int unsupported_##name() { return CUDA_ERROR_NOT_SUPPORTED; }

KILN_CUDA_DRIVER_FUNCTIONS(KILN_UNSUPPORTED)
KILN_UNSUPPORTED(cuEventElapsedTime)
