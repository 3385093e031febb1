// The build step of kiln_add_program: kiln-embed DEFAULTS SHOWN_AS OUT [--target T]... [--config FILE]...
// [--worker FILE] [--uses FILE] [--hosts FILE]. kiln's command holds programs itself, so it cannot be that step.

#include "tools/embed/embed.hpp"

#include <kiln/error.hpp>

#include <iostream>

int main(int argc, char** argv) {
  try {
    if (argc < 4)
      throw kiln::InputError("kiln-embed is run by kiln_add_program() in CMake; elsewhere use `kiln embed`");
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
