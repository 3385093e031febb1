#include "rtc/cpu/binary.hpp"
#include "rtc/toolchain/compiler.hpp"
#include "rtc/toolchain/programs.hpp"
#include "src/support/build_info.hpp"

#include <sys/utsname.h>

namespace kiln::rtc::cpu {
namespace {

namespace fs = std::filesystem;

fs::path find_host_compiler() {
  if (const auto named = named_program("KILN_CXX")) return *named;
  if (fs::path built = build_info::host_compiler(); is_program(built) && real_path(built).filename() != "ccache")
    return built;
  for (const char* name : {"c++", "g++", "clang++"})
    if (fs::path path = in_path(name); !path.empty()) return path;
  throw UnavailableError("the CPU back end needs a C++ compiler, and none of c++, g++ and clang++ is in PATH; "
                         "install one, or set KILN_CXX");
}

} // namespace

Toolchain find_toolchain() {
  utsname system{};
  ::uname(&system);
  Toolchain toolchain{.backend = Backend::cpu, .path = find_host_compiler()};
  toolchain.traits = std::string(system.machine) + " " + instruction_set(instruction_level());
  add_program(toolchain.path, toolchain);
  add_variables({}, toolchain);
  for (std::string& part : parts_of_driver(toolchain.path)) toolchain.files.push_back(std::move(part));
  for (const char* name : {"as", "ld"})
    if (const fs::path tool = real_path(in_path(name)); !tool.empty()) toolchain.files.push_back(tool);
  return toolchain;
}

} // namespace kiln::rtc::cpu
