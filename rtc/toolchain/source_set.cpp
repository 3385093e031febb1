#include "rtc/toolchain/source_set.hpp"

#include "src/params/names.hpp"
#include "src/source/outline.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::rtc {

bool ConstantNames::declares_variable(std::string_view name) const {
  return std::ranges::binary_search(variables, source::unqualified(name));
}

bool ConstantNames::declares_constant(std::string_view name) const {
  constexpr std::array libraries{
      "cuda::", "cub::", "thrust::", "std::", "cooperative_groups::", "nv::", "kiln::", "kiln_"};

  return !declares_variable(name) &&
         (std::ranges::binary_search(constants, source::unqualified(name)) ||
          std::ranges::any_of(libraries, [&](const char* prefix) { return name.starts_with(prefix); }));
}

bool is_macro(const std::string& option) {
  return option.size() > 2 && (option.starts_with("-D") || option.starts_with("-U"));
}

std::string macros_in(const std::vector<std::string>& options) {
  std::string text = "#line 1 \"<command line>\"\n";
  for (const std::string& option : options) {
    if (!is_macro(option)) continue;
    const std::string_view rest = split(option, '\n').front().substr(2);
    const std::size_t equals = rest.find('=');
    if (option.starts_with("-U"))
      text += fmt::format("#undef {}\n", rest);
    else // With an empty line, for a value that ends in a backslash.
      text += fmt::format("#define {} {}\n\n", rest.substr(0, equals),
                          equals == std::string_view::npos ? "1" : rest.substr(equals + 1));
  }
  return text;
}

std::string address_of(std::string_view entry) {
  const auto [name, parameters] = params::split_entry(entry);
  return parameters ? fmt::format("static_cast<void (*)({})>(&{})", *parameters, name) : "&" + std::string(name);
}

std::string address_table(const SourceKernel& kernel) { return "kiln_addresses_" + kernel.name; }

std::string address_tables(const std::vector<SourceKernel>& kernels) {
  std::string text = "\n#line 1 \"<kernel names>\"\n";
  for (const SourceKernel& kernel : kernels) {
    std::string address = address_of(kernel.entry);
    // In the initialiser of a device variable, clang resolves no overloaded kernel.
    if (has(kernel.entry, "(")) {
      text += fmt::format("constexpr auto& kiln_function_{} = *{};\n", kernel.name, address);
      address = "&kiln_function_" + kernel.name;
    }
    text += fmt::format("__device__ const void* {}[] = {{(const void*){}, (const void*)&{}}};\n", address_table(kernel),
                        address, kernel.probe);
  }
  return text;
}

} // namespace kiln::rtc
