#include "tools/embed/embed.hpp"
#include "tools/kiln/command.hpp"

#include <kiln/error.hpp>

namespace kiln::cli {
namespace {

int embed_program(embedding::Request& request) {
  if (request.targets.empty() && !request.configs.empty())
    throw InputError("--config is for the binaries of a bundle, so it needs --target");
  if (std::filesystem::exists(request.out) && !std::filesystem::is_empty(request.out) &&
      !embedding::holds_a_program(request.out))
    throw InputError(
        Diagnostic{.where = {request.out},
                   .message = "kiln embed has not written this, and may not replace it; name a new folder"});
  request.shown_as = request.defaults;
  embedding::embed(request);
  return 0;
}

void define_embed(const Command& command) {
  const auto request = std::make_shared<embedding::Request>();
  command.required("program", &request->defaults, "The defaults file", "P.json");
  command.required("--out", &request->out, "A folder of its own. Gets program.cpp and include/NAME/program.hpp", "DIR");
  command.option("--uses", &request->uses, "Lines of -I, -isystem and -D to add", "FILE");
  command.option("--target", &request->targets, "Embed binaries for this target too", "T");
  command.option("--config", &request->configs, "An override file for those binaries; later ones win", "FILE");
  command.action([request] { return embed_program(*request); });
}

const Registration embed_command(45, "embed", "Write a C++ source that holds a program, for builds without CMake",
                                 define_embed);

} // namespace
} // namespace kiln::cli
