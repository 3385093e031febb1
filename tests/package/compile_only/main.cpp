#include <app/program.hpp>
#include <kiln/kiln.hpp>

#include <cstdio>

int main(int argc, char** argv) try {
  const kiln::Image image = kiln::compile(kiln::Settings(app::program(), kiln::Target(argc > 1 ? argv[1] : "sm_90")));
  std::puts(image.kernel("answer").signature.c_str());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return kiln::exit_code(error);
}
