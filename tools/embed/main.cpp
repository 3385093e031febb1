// The build step of kiln_add_program: kiln-embed DEFAULTS SHOWN_AS OUT [--target T]... [--config FILE]...
// [--worker FILE] [--uses FILE] [--hosts FILE]. kiln's command holds programs itself, so it cannot be that step.
// For kiln_attach it is also the compiler's launcher: kiln-embed --compile DEFAULTS FOLDER [TARGET...] -- COMMAND...

#include "tools/embed/embed.hpp"
#include "tools/launcher/launcher.hpp"

#include <kiln/error.hpp>

#include <algorithm>
#include <iostream>

int main(int argc, char** argv) {
  try {
    if (argc < 4)
      throw kiln::InputError("kiln-embed is run by kiln_add_program() in CMake; elsewhere use `kiln embed`");
#if KILN_HAS_ATTACH
    if (char** dashes = std::find(argv + 4, argv + argc, std::string_view("--"));
        argv[1] == std::string_view("--compile") && dashes != argv + argc)
      return kiln::launcher::launch({argv[2], {argv + 4, dashes}, {dashes + 1, argv + argc}, {}, argv[3]});
#endif
    kiln::embedding::Request request{argv[1], argv[2], argv[3]};
    for (int at = 4; at + 1 < argc; at += 2) {
      const std::string_view flag = argv[at];
      if (flag == "--target") request.targets.emplace_back(argv[at + 1]);
      if (flag == "--config") request.configs.emplace_back(argv[at + 1]);
      if (flag == "--uses") request.uses = argv[at + 1];
      if (flag == "--hosts") request.hosts = argv[at + 1];
      if (flag == "--worker") request.worker = argv[at + 1];
    }
    kiln::embedding::embed(request);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return kiln::exit_code(error);
  }
}
