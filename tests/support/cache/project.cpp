#include "tests/support/cache/project.hpp"

#include "src/support/digest.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

namespace kiln::testing {

Project::Project(int kernels) : kernels_(kernels) {
  files.write("include/step.h", step_header(1));
  for (int i = 0; i < kernels; ++i)
    files.write(fmt::format("kernels/k{}.cu", i), fmt::format(R"(#include <app/params.hpp>
#include "step.h"
__global__ void KILN_BOUNDS(app::params::k{0}) k{0}(int* out) {{
  if (threadIdx.x == 0) *out = 1000 * {0} + app::params::scale * step;
}}
)",
                                                              i));
  write_defaults();
}

std::string Project::step_header(int step) { return fmt::format("constexpr int step = {};\n", step); }

void Project::write_defaults(const std::string& members) const {
  std::vector<std::string> kernels;
  kernels.reserve(static_cast<std::size_t>(kernels_));
  for (int i = 0; i < kernels_; ++i)
    kernels.push_back(fmt::format(R"("k{0}": {{"source": "kernels/k{0}.cu", "threads": 64}})", i));
  files.write("app.json", fmt::format(R"({{{} "name": "app", "include_dirs": ["first", "include"],
  "constants": {{"scale": 1}}, "kernels": {{{}}}}})",
                                      members, join(kernels, ", ")));
  std::filesystem::create_directory(files / "first");
}

Settings Project::settings(const std::string& target, int scale) const {
  return Settings(Program::from_file(defaults()), Target(target)).set("scale", scale);
}

int answer_of(const Module& module, const Device& device, const std::string& kernel) {
  const Stream stream = device.stream();
  const Buffer<int> out(device, 1);
  module.kernel<void(int*)>(kernel).launch(blocks(1), stream, out);
  return out.download(stream).at(0);
}

int answer_of(const Image& image, const std::string& kernel) {
  const Device device = Device::cpu();
  return answer_of(device.load(image), device, kernel);
}

std::vector<std::string> compiled_in(const Image& image) {
  std::vector<std::string> names;
  for (const CompiledKernel& kernel : image.kernels())
    if (!kernel.cached) names.push_back(kernel.name);
  return names;
}

std::string code_of(const Image& image) {
  Digest digest;
  for (const Binary& binary : image.binaries()) digest = digest.then(binary.code);
  return digest.hex();
}

} // namespace kiln::testing
