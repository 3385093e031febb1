#include "tests/unit/rtc/cpu/fixture.hpp"

#include <algorithm>

namespace kiln::testing {

std::filesystem::path find_clang() {
  for (const char* name : {"clang++-19", "clang++"})
    if (std::filesystem::path path = find_program(name); !path.empty()) return path;
  return {};
}

void CpuKernels::SetUp() {
  KILN_NEEDS_COMPILER(Backend::cpu);
  std::optional<ScopedVariable> compiler;
  if (GetParam().clang) {
    KILN_SKIP_IF(find_clang().empty() ? "there is no clang++ in PATH" : "");
    compiler.emplace("KILN_CXX", find_clang().c_str());
  }
  static std::map<std::string, Image> images;
  device_ = Device::cpu(GetParam().warp_size);
  if (!images.contains(GetParam().name)) {
    const Program program = Program::from_file(source_path("tests/unit/rtc/cpu/kernels/cpu.json"));
    images.emplace(GetParam().name, compile(Settings(program, device_->target())));
  }
  module_ = device_->load(images.at(GetParam().name));
}

void CpuKernels::run(std::string_view kernel, const Grid& grid) const {
  module_->kernel<void()>(kernel).launch(grid, {});
}

std::vector<int> CpuKernels::run(std::string_view kernel, const Grid& grid, std::vector<int> values) const {
  module_->kernel<void(int*)>(kernel).launch(grid, {}, values.data());
  return values;
}

Diagnostic CpuKernels::failure_of(std::string_view kernel) const {
  return thrown<DeviceError>([&] { run(kernel, blocks(3)); }).diagnostic();
}

Image compile_text(std::string_view source, const std::string& more) {
  const Scratch scratch;
  scratch.write("k.cu", source);
  const auto file =
      scratch.write("p.json", R"({"name": "p", "kernels": {"k": {"source": "k.cu", "threads": 64)" + more + "}}}");
  return compile(Settings(Program::from_file(file), Target("cpu")), {.cache = {.enabled = false}});
}

int line_of(const std::string& file, std::string_view text) {
  const std::string source = read_file(source_path("tests/unit/rtc/cpu/kernels/" + file)).value();
  const std::string before = source.substr(0, source.find(text));
  return 1 + static_cast<int>(std::ranges::count(before, '\n'));
}

INSTANTIATE_TEST_SUITE_P(, CpuKernels,
                         ::testing::Values(Host{"warp32", 32, false}, Host{"warp64", 64, false},
                                           Host{"clang", 32, true}),
                         [](const auto& host) { return host.param.name; });

} // namespace kiln::testing
