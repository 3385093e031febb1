#include "rtc/application/host_file.hpp"
#include "rtc/toolchain/elf.hpp"
#include "rtc/toolchain/programs.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"
#include "tools/kiln/application.hpp"
#include "tools/kiln/preload.hpp"

#include <unistd.h>

namespace kiln::cli {
namespace {

struct RunFlags {
  std::vector<std::string> configs{};
  std::vector<std::string> bundles{};
  std::string cache{};
  std::vector<std::string> command{};
};

/// Absolute, since a script may change its folder before it starts the application.
void export_paths(const char* variable, const std::vector<std::string>& files) {
  std::vector<std::string> paths;
  for (const std::string& file : files) {
    if (has(paths.emplace_back(std::filesystem::absolute(file)), ":"))
      throw InputError(paths.back() + " has a colon, which would divide it in " + variable);
    if (::access(file.c_str(), R_OK) != 0)
      throw InputError(Diagnostic{.where = {file}, .message = "cannot read the file: " + errno_text(errno)});
  }
  if (!paths.empty()) ::setenv(variable, join(paths, ":").c_str(), 1);
}

int run_application(RunFlags& flags) {
  if (flags.command.empty())
    throw InputError("name the application after --, as in: kiln run --config site.json -- ./app");
  const std::string& name = flags.command.front();
  const std::filesystem::path program = has(name, "/") ? std::filesystem::path(name) : rtc::in_path(name);
  export_paths("KILN_CONFIG", flags.configs);
  export_paths("KILN_BUNDLE", flags.bundles);
  if (!flags.cache.empty()) ::setenv("KILN_CACHE_DIR", std::filesystem::absolute(flags.cache).c_str(), 1);
  if (environment("KILN_CONFIG")) {
    const bool is_attached = rtc::application::is_attached(program);
    if (!is_attached && is_compiled(program)) require_a_way_in(program, "kiln run");
    // An attached program may still have libraries that are not. AddressSanitizer lets no library come before its own.
    try {
      if (!is_attached || !has(join(rtc::needed_libraries(program), " "), "libasan"))
        ::setenv("LD_PRELOAD", preloaded_hooks().c_str(), 1);
    } catch (const UnavailableError&) {
      if (!is_attached) throw;
    }
  }
  std::vector<char*> arguments(flags.command.size() + 1);
  std::ranges::transform(flags.command, arguments.begin(), [](std::string& word) { return word.data(); });
  ::execvp(arguments[0], arguments.data());
  throw InputError("cannot start " + name + ": " + errno_text(errno));
}

void define_run(const Command& command) {
  const auto flags = std::make_shared<RunFlags>();
  command.option("--config", &flags->configs, "An override file; later ones win", "FILE");
  command.option("--from-bundle", &flags->bundles, "Take modules from this bundle where it has them", "FILE");
  command.option("--cache", &flags->cache, "The cache folder", "DIR");
  command.after_dashes(flags->command);
  command.action([flags] { return run_application(*flags); });
}

const Registration run_command(55, "run",
                               "Run an application with a site's overrides: kiln run --config FILE -- APP ARGS",
                               define_run);

} // namespace
} // namespace kiln::cli
