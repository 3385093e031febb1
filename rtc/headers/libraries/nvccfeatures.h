#pragma once

// Random123 takes most of its settings from those of the host's compiler, and NVRTC has none.
#define __GNUC__ 12
#define __GNUC_MINOR__ 0
#define __GNUC_PATCHLEVEL__ 0
#define __x86_64__ 1
#include <Random123/features/nvccfeatures.h>
#undef __GNUC__
#undef __GNUC_MINOR__
#undef __GNUC_PATCHLEVEL__
#undef __x86_64__
