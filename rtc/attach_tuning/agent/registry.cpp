#include "rtc/attach_tuning/agent/registry.hpp"

namespace kiln::rtc::attach {

void KernelRegistry::add_module(const Runtime& runtime, void** module, const char* file, std::uint64_t address) {
  const std::lock_guard lock(mutex_);
  modules_[{runtime.identity(), module}] = {file, address};
  files_.insert(file);
}

void KernelRegistry::add_kernel(const Runtime& runtime, void** module, const void* host, const char* symbol) {
  const std::lock_guard lock(mutex_);
  const auto known = modules_.find({runtime.identity(), module});
  if (known == modules_.end()) return;
  Kernel own{known->second, host};
  own.id.symbol = symbol;
  // Of one file's modules the runtime takes the first. Another file may be loaded where this one was.
  const auto [earlier, is_new] = kernels_.try_emplace({runtime.identity(), host}, own);
  if (earlier->second.id.symbol != symbol) earlier->second = own;
}

void KernelRegistry::add_handle(const Runtime& runtime, const void* host, const void* handle) {
  const std::lock_guard lock(mutex_);
  if (const std::optional<Kernel> known = find(runtime, host))
    kernels_.insert_or_assign({runtime.identity(), handle}, *known);
}

void KernelRegistry::expose(const Runtime& runtime, const void* kernel) {
  const std::lock_guard lock(mutex_);
  if (const std::optional<Kernel> known = find(runtime, kernel)) exposed_.insert(known->id);
}

std::optional<KernelRegistry::Kernel> KernelRegistry::find(const Runtime& runtime, const void* kernel) const {
  const std::lock_guard lock(mutex_);
  const auto known = kernels_.find({runtime.identity(), kernel});
  return known == kernels_.end() ? std::nullopt : std::optional(known->second);
}

void KernelRegistry::complete(Profile& profile) const {
  const std::lock_guard lock(mutex_);
  profile.files.assign(files_.begin(), files_.end());
  for (KernelProfile& kernel : profile.kernels)
    kernel.is_exposed = exposed_.contains({kernel.id.file, kernel.id.module, kernel.id.symbol});
}

} // namespace kiln::rtc::attach
