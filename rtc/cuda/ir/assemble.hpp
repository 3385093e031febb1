#pragma once

#include "rtc/toolchain/requests.hpp"

#include <functional>

namespace kiln::rtc::cuda {

/// What a compiler's ptxas, nvJitLink or the driver makes of PTX.
struct MachineCode {
  std::string cubin{}; ///< Empty if the PTX is to stay, for the driver to finish on loading.
  std::string log{};   ///< With ptxas's statistics.
  std::vector<std::string> tools{};
};

/// Throws Failure. Only a linker can give the PTX the device runtime, if it `needs_runtime`.
using Assembler = std::function<MachineCode(const std::string& ptx, bool needs_runtime)>;

/// Gives the kernels their bounds, assembles the PTX, and reads what they need from the statistics.
[[nodiscard]] Binary assemble(const AssembleRequest& request, const Assembler& assembler);

[[nodiscard]] std::string without_statistics(std::string_view log);

} // namespace kiln::rtc::cuda
