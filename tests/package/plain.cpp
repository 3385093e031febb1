// An application that is built without CMake.

#include <kiln/kiln.hpp>

#include <iostream>

int main(int argc, char** argv) try {
  const kiln::Settings settings(kiln::Program::from_file(argc > 1 ? argv[1] : ""), kiln::Target("cpu"));
  std::cout << "kiln " << kiln::version() << " compiled " << kiln::compile(settings).kernels().size() << " kernel\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return kiln::exit_code(error);
}
