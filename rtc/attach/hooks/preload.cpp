// What the hooks need when `kiln run` preloads them.

#include "rtc/attach/core/pairs.hpp"
#include "rtc/attach/hooks/binding.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

/// The core looks for it.
extern "C" [[gnu::visibility("default")]] const bool kiln_is_preloaded = true;

namespace kiln::rtc::attach {
namespace {

/// The loaded libraries with this in their name.
std::vector<std::string> loaded(const char* part) {
  std::pair<std::string_view, std::vector<std::string>> search{part, {}};
  ::dl_iterate_phdr(
      [](dl_phdr_info* file, std::size_t, void* data) {
        auto& [wanted, names] = *static_cast<decltype(search)*>(data);
        if (std::string_view(file->dlpi_name).find(wanted) != std::string_view::npos)
          names.emplace_back(file->dlpi_name);
        return 0;
      },
      &search);
  return search.second;
}

/// `kiln run` cannot see what a script or mpirun starts.
[[gnu::destructor]] void report_a_static_runtime() {
  if (!has_modules() && std::getenv("KILN_CONFIG") != nullptr && !loaded("/libcuda.so").empty() &&
      loaded("/libcudart.so").empty())
    std::fprintf(
        stderr,
        "warning: KILN_CONFIG was not applied to %s, which has no shared CUDA runtime; link it with kiln::attach\n",
        program_invocation_name);
}

} // namespace

void* real_function(const char* name) {
  // Not RTLD_NEXT, which misses a runtime that only a plugin has loaded.
  const std::vector<std::string> runtimes =
      loaded(std::string_view(name).find("hip") <= 2 ? "libamdhip64" : "libcudart");
  if (runtimes.size() > 1)
    stop(2, "error: kiln run serves one runtime, and this process has " + runtimes[0] + " and " + runtimes[1] +
                "; link with kiln::attach, and start it with KILN_CONFIG\n");
  void* library = runtimes.empty() ? RTLD_NEXT : ::dlopen(runtimes[0].c_str(), RTLD_LAZY | RTLD_NOLOAD);
  return ::dlsym(library, name);
}

} // namespace kiln::rtc::attach
