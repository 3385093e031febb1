#pragma once

#include "rtc/recompile/record.hpp"

#include <set>

namespace kiln::rtc::recompile {

/// An object file of one source, with each function and variable in a section of its own. Its functions throw Error.
class Object {
public:
  struct DeviceCode {
    BuiltModule built{};
    std::string code{};                           ///< For `Application::replace`.
    std::vector<application::Shape> registered{}; ///< Those that its host code names to the runtime.
  };

  /// With `path_hash` in the place of its own, unless that is empty.
  explicit Object(std::string bytes, const std::string& path_hash = {});

  [[nodiscard]] const std::string& bytes() const { return bytes_; }
  /// nvcc's; empty for another compiler.
  [[nodiscard]] const std::string& path_hash() const { return wanted_hash_; }
  /// Of all that the host can run or read. It leaves out constants that nothing uses, and the registration of the
  /// device code. Two objects with the same one do the same on the host.
  [[nodiscard]] Digest host_code() const;
  /// The names of the sections in that.
  [[nodiscard]] std::set<std::string> host_sections() const;
  [[nodiscard]] bool has_modules() const;
  /// Nothing if it has none. Throws if it has some, and no IR for the target.
  [[nodiscard]] std::optional<DeviceCode> device_code(const Target& target) const;

private:
  /// With the wanted hash in the place of its own.
  [[nodiscard]] std::string renamed(const std::string& text) const;

  std::string bytes_;
  std::string own_hash_;
  std::string wanted_hash_;
};

} // namespace kiln::rtc::recompile
