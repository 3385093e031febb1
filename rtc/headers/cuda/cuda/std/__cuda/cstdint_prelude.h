#pragma once

// CUDA 12's own has `long long` for 64 bits.
#include <cstdint>
