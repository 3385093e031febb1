#include "rtc/backend/job.hpp"

#include "rtc/backend/elf.hpp"
#include "src/params/names.hpp"

#include <fmt/format.h>

namespace kiln::rtc {

std::string never_defined(std::string_view symbol) {
  return "error: '" + demangle_symbol(symbol) + "' is used but never defined\n";
}

std::string address_of(std::string_view entry) {
  const auto [name, parameters] = params::split_entry(entry);
  return parameters ? fmt::format("static_cast<void (*)({})>(&{})", *parameters, name) : "&" + std::string(name);
}

std::string address_on_device(const JobKernel& kernel, std::string& before) {
  if (kernel.entry.find('(') == std::string::npos) return address_of(kernel.entry);
  // As a reference, since hiprtc wants a name after `&`, and cuts that at its first parenthesis.
  before += fmt::format("constexpr auto& kiln_function_{} = *{};\n", kernel.name, address_of(kernel.entry));
  return "&kiln_function_" + kernel.name;
}

std::string address_table(const JobKernel& kernel) { return "kiln_addresses_" + kernel.name; }

std::string address_tables(const std::vector<JobKernel>& kernels) {
  std::string text = "\n#line 1 \"<kernel names>\"\n";
  for (const JobKernel& kernel : kernels) {
    const std::string address = address_on_device(kernel, text);
    text += fmt::format("__device__ const void* {}[] = {{(const void*){}, (const void*)&{}}};\n", address_table(kernel),
                        address, kernel.probe);
  }
  return text;
}

} // namespace kiln::rtc
