#pragma once

// What nvcc reads before a source, and the prelude leaves out because it takes long.
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <new>
#include <type_traits>
#include <utility>
