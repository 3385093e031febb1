#include "rtc/build/tool.hpp"

#include "src/params/resolved.hpp"

#include <algorithm>

namespace kiln::rtc {

Toolchain with_libraries(Toolchain toolchain, params::CompilerKind kind, const Program& program) {
  if (kind != params::CompilerKind::full && toolchain.backend != Backend::cpu)
    std::ranges::copy(params::sources_of(program).system_folders(), std::back_inserter(toolchain.header_dirs));
  return toolchain;
}

Toolchain as_linker(Toolchain toolchain) {
  if (!toolchain.companion.empty()) toolchain.files.push_back(toolchain.companion);
  return toolchain;
}

} // namespace kiln::rtc
