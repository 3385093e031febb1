#pragma once

// For kernels: warp and block operations that are right at either warp size, on NVIDIA, AMD and the CPU,
// whether kiln compiles them or nvcc or hipcc does. Every lane of the warp, or thread of the block, takes part.
#include <kiln/device/block.hpp>
#include <kiln/device/lanes.hpp>
#include <kiln/device/overlap.hpp>
#include <kiln/device/warp.hpp>
