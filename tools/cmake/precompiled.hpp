// What nearly every source of the library reads. Sources still include what they use: the linter runs without this.
#pragma once

#include "src/params/resolved.hpp"

#include <kiln/kiln.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <set>
