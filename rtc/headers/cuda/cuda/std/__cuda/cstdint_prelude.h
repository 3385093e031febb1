#pragma once

// CUDA 12's own has `long long` for 64 bits.
#include <cuda/std/cstddef> // First, because it defines offsetof without asking.

#include <cstdint>
#include <kiln/offsetof.hpp>
