#include "rtc/hip/compiler/host_library.hpp"

#include "src/support/places.hpp"
#include "src/support/system.hpp"

#include <kiln/error.hpp>

#include <fmt/format.h>
#include <sys/utsname.h>

#include <algorithm>
#include <cstdlib>

namespace kiln::rtc::hip {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view system_folder = "/usr/include";

/// The first folder in `parent` that has `file`, or nothing.
fs::path folder_with(const fs::path& parent, const fs::path& file) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(parent, ignored))
    if (entry.path().filename().string().find("-linux") != std::string::npos &&
        fs::exists(entry.path() / file, ignored))
      return entry.path();
  return {};
}

fs::path newest_library() {
  fs::path newest;
  std::error_code ignored;
  const auto version = [](const fs::path& folder) { return std::strtol(folder.filename().c_str(), nullptr, 10); };
  for (const fs::directory_entry& entry : fs::directory_iterator(fs::path(system_folder) / "c++", ignored))
    if (version(entry.path()) > version(newest) && fs::exists(entry.path() / "tuple", ignored)) newest = entry.path();
  return newest;
}

/// Where the headers for this processor are: Debian keeps them apart.
std::string machine_folder() {
  utsname system{};
  ::uname(&system);
  return fmt::format("{}/{}-linux-gnu", system_folder, static_cast<const char*>(system.machine));
}

} // namespace

std::vector<std::string> find_host_library() {
  const std::optional<fs::path> named = path_in_variable("KILN_LIBSTDCXX");
  const fs::path library = named ? *named : newest_library();
  if (library.empty()) return {};
  std::error_code ignored;
  fs::path machine = machine_folder() / ("c++" / library.filename());
  if (!fs::exists(machine / "bits/c++config.h", ignored)) machine = folder_with(library, "bits/c++config.h");
  if (!machine.empty()) return {library, machine};
  if (named)
    throw UnavailableError("KILN_LIBSTDCXX names " + named->string() +
                           ", which does not hold the headers of libstdc++");
  return {};
}

SourceSet with_host_library(SourceSet source) {
  if (!source.has_full_library || !source.has_library()) return source;
  source.system_dirs = source.codegen.toolchain.header_dirs;
  source.system_dirs.insert(source.system_dirs.end(), {machine_folder(), std::string(system_folder)});
  source.codegen.options.emplace_back("-DKILN_HOST_LIBRARY=<kiln/whole_library.hpp>");

  // The others reach the device's own functions, or are C's.
  constexpr std::array replaced{
      "algorithm",        "array",  "bit", "compare", "concepts", "cstddef",  "cstdio",      "cstdlib",
      "initializer_list", "limits", "new", "numbers", "stdio.h",  "stdlib.h", "type_traits", "utility"};
  std::erase_if(source.headers, [&](const SourceFile& file) {
    return file.is_builtin && std::ranges::count(replaced, file.name) != 0;
  });
  return source;
}

} // namespace kiln::rtc::hip
