#include "src/support/library.hpp"
#include "src/support/text.hpp"
#include "tools/kiln/command.hpp"
#include "tools/launcher/launcher.hpp"

#include <kiln/error.hpp>

namespace kiln::cli {
namespace {

/// What `pkg-config --libs kiln-attach` gives.
std::vector<std::string> attach_link_flags() {
  const std::filesystem::path programs = executable_path().parent_path();
  const auto hooks = library_in({programs / KILN_PROGRAMS_TO_LIBRARY, programs / "../lib"}, {"libkiln-hooks.a"});
  if (!hooks) throw UnavailableError("libkiln-hooks.a is not installed with " + executable_path().string());
  const std::string folder = hooks->parent_path();
  std::vector<std::string> flags{"-L" + folder, "-lkiln-hooks", "-lkiln-attach", "-Xlinker", "-rpath=" + folder};
  for (const std::string_view flag : split(KILN_ATTACH_FLAGS, ' '))
    flags.insert(flags.end(), {"-Xlinker", std::string(flag)});
  return flags;
}

void define_compile(const Command& command) {
  const auto request = std::make_shared<launcher::Request>();
  command.required("defaults", &request->defaults, "The defaults file. The compiler's command follows --", "P.json");
  command.option("--target", &request->targets,
                 "A GPU or a selector that the application is built for, for sources with no device code", "T");
  command.after_dashes(request->command);
  command.action([request] {
    request->link_flags = attach_link_flags();
    return launcher::launch(*request);
  });
}

const Registration compile_command(
    44, "compile",
    "Run an application's compiler so that a site can change its constants: kiln compile P.json -- nvcc ARGS",
    define_compile);

} // namespace
} // namespace kiln::cli
