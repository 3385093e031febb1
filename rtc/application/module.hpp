#pragma once

#include "rtc/plan/application.hpp"

// The modules that a compiler has embedded in a file. Whatever reads one throws Error for a form that it does not know.
namespace kiln::rtc::application {

/// What an application registers with its runtime: the device code of one source, or of one device link.
struct Module {
  Backend backend = Backend::cuda;
  std::uint64_t address = 0; ///< From where its file is loaded.
  std::string_view bytes{};
  std::vector<std::string_view> units{}; ///< The fatbins that its link may have been made of.
  bool shares_units = false;             ///< Its file has several links.
};

struct ListedSymbol {
  std::string symbol{};
  std::string name{};    ///< In C++.
  bool is_local = false; ///< It is static, or in an unnamed namespace.
};

struct Contents {
  std::vector<ListedSymbol> kernels{};
  std::vector<std::string> targets{};
};

/// New code for a module on one target.
struct NewCode {
  const BuiltModule* built = nullptr;
  std::string_view code{};
};

/// What host code relies on in a kernel or a variable.
struct Shape {
  std::string symbol{};
  bool is_kernel = false;
  std::vector<std::uint64_t> sizes{}; ///< Of the variable, or of each parameter where the IR tells.

  friend bool operator==(const Shape&, const Shape&) = default;
};

/// One vendor's container.
struct Format {
  std::string_view section;
  /// The length of the module that the bytes start with.
  std::size_t (*length)(std::string_view bytes);
  Contents (*contents)(const Module& module);
  std::optional<BuiltModule> (*read)(const Module& module, const Target& target);
  std::string (*pack)(const std::vector<NewCode>& codes);
  /// Those of a module of one source. Nothing if it has no device code at all.
  std::optional<std::vector<Shape>> (*shapes)(const BuiltModule& module);
  params::Parameters (*parameters)(const BuiltModule& module, const std::string& symbol);
  /// As `Application::replace`. The code is PTX, or a whole offload bundle.
  void (*replace)(BuiltModule& module, std::size_t unit, std::string_view code);
  std::string_view remedy; ///< For a module of an unknown form.
};

extern const Format fatbin_format;
extern const Format offload_bundle_format;

[[nodiscard]] inline const Format& format_of(Backend backend) {
  return backend == Backend::cuda ? fatbin_format : offload_bundle_format;
}

} // namespace kiln::rtc::application
