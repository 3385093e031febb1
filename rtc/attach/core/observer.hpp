#pragma once

#include "rtc/attach/core/core.hpp"

namespace kiln::rtc::attach {

/// What `kiln tune` loads into an application. The hooks tell it of all that they see, from any thread.
class Observer {
public:
  virtual ~Observer() = default;

  /// `address` is that of the application's own module, from where its file is loaded.
  virtual void add_module(const Runtime& runtime, void** module, const char* file, std::uint64_t address) noexcept = 0;
  virtual void add_kernel(const Runtime& runtime, void** module, const void* host, const char* symbol) noexcept = 0;
  /// Another address by which the runtime launches that kernel, or a version of it.
  virtual void add_handle(const Runtime& runtime, const void* host, const void* handle) noexcept = 0;
  /// The application takes a handle for the driver.
  virtual void expose(const Runtime& runtime, const void* kernel) noexcept = 0;
  /// It has to call `real` with `chosen`, once.
  virtual int launch(const Runtime& runtime, const Launch& launch, const void* chosen, RealCall real) = 0;
  virtual int pass_on(const Runtime& runtime, const Event& event, RealCall real) = 0;
};

/// The variable that names the library, and its function. That takes the id of the caller's build, and gives null
/// unless it is of the same.
inline constexpr const char* observer_variable = "KILN_TUNE_AGENT";
inline constexpr const char* observer_function = "kiln_tuning_observer";
using MakeObserver = Observer*(const char* build);

/// Null unless `kiln tune` runs the application.
extern Observer* const observer;

} // namespace kiln::rtc::attach
