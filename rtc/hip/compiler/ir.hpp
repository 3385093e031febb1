#pragma once

#include "rtc/toolchain/requests.hpp"

#include <functional>

// AMD's IR is the text of an LLVM module before any optimisation. There each kernel has one name, whatever macro or
// template wrote it, and no variable has been folded away.
namespace kiln::rtc::hip {

/// The front end gives a kernel with no bound the largest. With this flag it gives one that no source would.
inline constexpr const char* marking_flag = "--gpu-max-threads-per-block=1021";

/// From what the front end wrote for `source`, with its address tables.
[[nodiscard]] Ir ir_of(std::string module, const SourceSet& source);

/// Sets the bounds that each kernel has in the module that defines it.
void read_bounds(Ir& ir);

/// Lists in each kernel the variables that it reaches in these modules.
void note_variables(const std::vector<std::string>& modules, Symbols& symbols);

/// The modules with each kernel's bounds, which it notes in `kernels`. A function that needs two sets of bounds gets a
/// copy under another symbol.
[[nodiscard]] std::vector<std::string> with_bounds(const AssembleRequest& request, std::vector<KernelSymbol>& kernels);

/// A module of an application, in which each of these kernels has the site's bounds and a copy as it was built.
[[nodiscard]] std::string with_site_bounds(const std::string& text, const RebuildRequest& request);

/// Which kernels wait for the whole grid. `optimised` runs the optimiser on a module, and gives its text.
void read_grid_syncs(const std::vector<std::string>& modules,
                     const std::function<std::string(const std::string&)>& optimised,
                     std::vector<KernelSymbol>& kernels);

} // namespace kiln::rtc::hip
