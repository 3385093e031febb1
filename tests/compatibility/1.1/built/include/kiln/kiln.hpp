#pragma once

// All that an application needs to compile, load and launch. Kernels include <kiln/device.hpp> instead.

#include <kiln/buffer.hpp>
#include <kiln/compile.hpp>
#include <kiln/runtime.hpp>
#include <kiln/version.hpp>
