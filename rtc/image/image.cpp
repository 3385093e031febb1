#include "rtc/image/image_data.hpp"
#include "rtc/plan/source_checks.hpp"

#include <algorithm>

namespace kiln {

const Settings& Image::settings() const noexcept { return impl_->settings; }

const std::vector<CompiledKernel>& Image::kernels() const noexcept { return impl_->kernels; }

const CompiledKernel& Image::kernel(std::string_view name) const {
  const auto found = std::ranges::find(impl_->kernels, name, &CompiledKernel::name);
  if (found == impl_->kernels.end()) throw InputError(rtc::why_not_built(impl_->settings, name));
  return *found;
}

std::vector<Binary> Image::binaries() const {
  std::vector<Binary> all;
  all.reserve(impl_->binaries.size());
  for (const auto& binary : impl_->binaries)
    all.push_back({binary.name, binary.compiled.code, binary.compiled.assembly, binary.digest});
  return all;
}

std::string Image::compiler() const {
  // One name for each kind of compiler: a bundle and this machine may have two versions of one.
  std::map<params::CompilerKind, std::string> names;
  for (const auto& binary : impl_->binaries)
    if (!binary.kernels.empty())
      names.emplace(params::resolve(impl_->settings).kernels[binary.kernels.front()].compiler,
                    binary.compiled.provenance.compiler);
  std::string text;
  for (const auto& [kind, name] : names) text += (text.empty() ? "" : " and ") + name;
  return text;
}

const std::vector<Diagnostic>& Image::warnings() const noexcept { return impl_->warnings; }

} // namespace kiln
