#pragma once

#include "rtc/toolchain/compiler.hpp"

#include <map>

namespace kiln::rtc {

/// Throws UnavailableError.
[[nodiscard]] Toolchain find_toolchain(Backend backend, params::CompilerKind kind);

/// One call of a `BackendCompiler`, and what it gives. A text is the compiler's name.
using Call = std::variant<NameRequest, PrecompileRequest, SourceSet, InspectRequest, LinkRequest, AssembleRequest,
                          RebuildRequest>;
using Reply = std::variant<Failure, std::string, Ir, Inspection, Binary>;

[[nodiscard]] Codegen& codegen_of(Call& call);

/// Loads each compiler at its first call, and keeps it.
class LoadedCompilers {
public:
  [[nodiscard]] Reply run(Call& call);

private:
  std::map<std::string, std::unique_ptr<BackendCompiler>> compilers_;
};

} // namespace kiln::rtc
