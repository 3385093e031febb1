#pragma once

#include "rtc/build/runner.hpp"
#include "rtc/source/writer.hpp"

namespace kiln::rtc {

/// NVIDIA's IR leaves out what an unoptimised compile shows. Where that could matter, this completes `ir`'s uses, and
/// throws Failure if a kernel reaches a call of a host function.
void inspect_if_needed(const Unit& unit, Strategy strategy, Runner& runner, Ir& ir);

} // namespace kiln::rtc
