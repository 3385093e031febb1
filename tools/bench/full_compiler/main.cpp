// `kiln build` with "compiler": "full", cold and warm, against `nvcc -cubin` on the same file, and `kiln init`
// against `nvcc -c`. All are whole processes.

#include "src/support/process.hpp"
#include "src/support/publish.hpp"
#include "src/support/system.hpp"
#include "tools/bench/harness/compare.hpp"

#include <kiln/compile.hpp>

#include <nlohmann/json.hpp>

namespace {

using namespace kiln;

constexpr const char* plain = R"(#include <cstdio>
#include <iostream>
#include <vector>
__global__ void __launch_bounds__(128) k(float* o) { o[threadIdx.x] = sinf(o[threadIdx.x]) * GAIN; }
int main() { k<<<1, 128>>>(nullptr); std::cout << std::vector<int>(3).size(); }
)";

constexpr const char* heavy = R"(#include <Eigen/Dense>
#include <thrust/device_vector.h>
#include <thrust/sort.h>
__global__ void __launch_bounds__(128) k(float* o) {
  const Eigen::Map<Eigen::Matrix3f> m(o + 9 * threadIdx.x);
  const Eigen::Matrix3f square = m * m.transpose();
  const Eigen::Matrix3f inverse = square.inverse();
  o[threadIdx.x] = inverse.trace() * GAIN;
  thrust::sort(thrust::seq, o, o + 8);
}
int main() { thrust::device_vector<float> v(2048); k<<<1, 128>>>(v.data().get()); }
)";

void measure(const char* name, const char* source, const std::string& nvcc) {
  const TemporaryDirectory folder;
  write_file(folder.path() / "k.cu", source);
  write_file(folder.path() / "p.json", R"({"name": "p", "compiler": "full", "defines": true, "constants": {"GAIN": 2},
    "system_include_dirs": [")" KILN_EIGEN_FOLDER R"("], "kernels": {"k": {"source": "k.cu", "threads": 128}}})");
  const auto timed = [&](const std::vector<std::string>& arguments, std::string& said) {
    return benchmarks::seconds([&] {
      const Finished finished =
          kiln::run({.arguments = arguments,
                     .environment = {"PATH=" + environment("PATH").value_or(""), "KILN_NVCC=" + nvcc},
                     .directory = folder.path()});
      if (finished.status != 0) throw Error(finished.output);
      said = finished.output;
    });
  };
  const std::vector<std::string> bare{
      nvcc,       "-cubin",   "-arch=sm_90",     "-std=c++20", "--expt-relaxed-constexpr",
      "-DGAIN=2", "-isystem", KILN_EIGEN_FOLDER, "-Xptxas=-v", "k.cu"};
  const std::vector<std::string> build{KILN_COMMAND, "build", "p.json", "--target=sm_90", "--json", "--cache=cache"};
  std::string of_nvcc;
  std::string of_kiln;
  const auto cold = [&] {
    std::filesystem::remove_all(folder.path() / "cache");
    return timed(build, of_kiln);
  };
  const std::vector<double> times =
      benchmarks::in_turn(7, {[&] { return timed(bare, of_nvcc); }, cold, [&] { return timed(build, of_kiln); }});
  const nlohmann::json kernel = nlohmann::json::parse(of_kiln).at("targets").at(0).at("kernels").at(0);
  if (kernel.at("cached") != true) throw Error("the warm start compiled");
  const std::size_t used = of_nvcc.find("Used ", of_nvcc.find("'_Z1kPf'"));
  fmt::print(
      "{}: nvcc {:.2f} s; cold {:.2f} of that; warm {:.1f} ms, {:.2f}% of cold; {} registers against nvcc's {}\n", name,
      times[0], times[1] / times[0], times[2] * 1e3, times[2] / times[1] * 100, kernel.at("registers").get<int>(),
      std::stoi(of_nvcc.substr(used + 5)));

  const std::vector<std::string> flags{"-arch=sm_90", "-std=c++17", "--expt-relaxed-constexpr",
                                       "-DGAIN=2",    "-isystem",   KILN_EIGEN_FOLDER};
  const auto with_flags = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    return [&, arguments] { return timed(arguments, of_kiln); };
  };
  const std::vector<double> first = benchmarks::in_turn(
      3, {with_flags({nvcc, "-c", "k.cu"}), with_flags({KILN_COMMAND, "init", "k.cu", "--no-cache", "--"})});
  fmt::print("{}: nvcc -c {:.2f} s; kiln init {:.2f} of that\n", name, first[0], first[1] / first[0]);
}

} // namespace

int main() {
  return benchmarks::run("full_compiler", [] {
    const CompilerStatus nvcc = find_full_compiler(Backend::cuda);
    if (!nvcc.available) throw UnavailableError(nvcc.reason);
    measure("host headers", plain, nvcc.path);
    measure("Eigen and Thrust", heavy, nvcc.path);
  });
}
