#include "rtc/cuda/compiler/architecture.hpp"

#include "src/support/text.hpp"

#include <kiln/error.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace kiln::rtc::cuda {

Architecture::Architecture(const Codegen& codegen, const std::string& compiler, const std::vector<int>& known) {
  const Target target(codegen.target);
  const int wanted = std::stoi(target.architecture().substr(3));
  const auto after = std::ranges::upper_bound(known, wanted);
  ptx = after == known.begin() || *(after - 1) != wanted;
  // PTX of an older architecture cannot stand in for a variant's own instructions.
  if (after == known.begin() || (ptx && target.name() != target.architecture())) {
    std::vector<std::string> names(known.size());
    std::ranges::transform(known, names.begin(), [](int each) { return "sm_" + std::to_string(each); });
    throw UnavailableError(fmt::format("{} ({}) cannot compile for {}; its targets are {}", compiler,
                                       codegen.toolchain.path, target.name(), join(names, ", ")));
  }
  option = ptx ? "compute_" + std::to_string(*(after - 1)) : target.name();
  if (ptx)
    notices.push_back(fmt::format("{} is newer than {}, so the driver compiles PTX for {} when it loads; "
                                  "a newer {} starts sooner and can use all of the GPU",
                                  codegen.target, compiler, option, split(compiler, ' ').front()));
}

} // namespace kiln::rtc::cuda
