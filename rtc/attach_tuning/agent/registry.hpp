#pragma once

#include "rtc/attach/core/core.hpp"
#include "rtc/attach_tuning/protocol.hpp"

#include <map>
#include <set>

namespace kiln::rtc::attach {

/// The kernels that an application has registered. It has a lock of its own, under which it calls nothing: a thread
/// that opens a plugin holds the loader's lock, which a runtime may need.
class KernelRegistry {
public:
  struct Kernel {
    KernelId id; ///< With no device.
    const void* host;
  };

  void add_module(const Runtime& runtime, void** module, const char* file, std::uint64_t address);
  void add_kernel(const Runtime& runtime, void** module, const void* host, const char* symbol);
  void add_handle(const Runtime& runtime, const void* host, const void* handle);
  void expose(const Runtime& runtime, const void* kernel);

  /// By its address on the host, or by a handle.
  [[nodiscard]] std::optional<Kernel> find(const Runtime& runtime, const void* kernel) const;
  /// Adds the files, and marks the kernels that are exposed.
  void complete(Profile& profile) const;

private:
  using Address = std::pair<const void*, const void*>; ///< With the identity of its runtime.

  mutable std::recursive_mutex mutex_;
  std::map<Address, KernelId> modules_;
  std::set<std::string> files_;
  std::map<Address, Kernel> kernels_;
  std::set<KernelId> exposed_;
};

} // namespace kiln::rtc::attach
