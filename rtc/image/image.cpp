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
  all.reserve(impl_->parts.size());
  for (const auto& part : impl_->parts) all.push_back({part.name, part.output.code, part.output.assembly, part.digest});
  return all;
}

std::string Image::compiler() const {
  // One name for each kind of compiler: a bundle and this machine may have two versions of one.
  std::map<params::CompilerKind, std::string> names;
  for (const auto& part : impl_->parts)
    names.emplace(params::resolve(impl_->settings).kernels[part.kernels.front()].compiler, part.output.compiler);
  std::string text;
  for (const auto& [kind, name] : names) text += (text.empty() ? "" : " and ") + name;
  return text;
}

const std::vector<Diagnostic>& Image::warnings() const noexcept { return impl_->warnings; }

} // namespace kiln
