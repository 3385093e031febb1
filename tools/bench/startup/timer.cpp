// One sample for bench_startup, as JSON:
//   startup_timer (kiln | steps | embedded) DEFAULTS CACHE [OVERRIDE] | change DEFAULTS CACHE NAME
//                 | driver (CUBIN KERNEL)... | nvrtc FOLDER N | forks FOLDER N TARGET RUNS

#include "src/support/library.hpp"
#include "src/support/system.hpp"
#include "tools/bench/harness/compare.hpp"
#include "tools/bench/startup/bare_nvrtc.hpp"

#include <kiln/kiln.hpp>

#include <cuda.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <deque>
#include <span>

struct St {
  std::array<float, 20> state;
};
template <int Rows, int Columns> struct Matrix {
  std::array<float, std::size_t{Rows} * Columns> cells;
};

namespace {

using namespace kiln;
using benchmarks::seconds;
using Arguments = std::span<const std::string>;

#define KILN_CALL(library, function, ...)                                                                              \
  if ((library).get<decltype(function)>(#function)(__VA_ARGS__) != 0) throw Error(#function " failed")

double peak_megabytes() {
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

template <int Rank> KernelBase with_matrix(const Module& module, const std::string& name) {
  return module.kernel<void(float*, const Matrix<Rank, Rank>*)>(name);
}

KernelBase checked_handle(const Module& module, const CompiledKernel& kernel) {
  const std::size_t rank = kernel.signature.find('<');
  if (rank == std::string::npos) return module.kernel<void(St*, const float*, int)>(kernel.name);
  const char digit = kernel.signature[rank + 1];
  return (digit == '3' ? with_matrix<3> : digit == '5' ? with_matrix<5> : with_matrix<6>)(module, kernel.name);
}

/// Each sample has a value that the cache has not seen, and that is the only thing that it compiles.
void time_change(const Device& device, Arguments arguments) {
  Settings settings(Program::from_file(arguments[0]), device.target());
  const CompileOptions options{.cache = {.directory = arguments[1]}};
  const Compiler compiler(options);
  (void)compiler.compile(settings);
  int threads = 256;
  const auto changed = [&] { return settings.set(arguments[2], threads += 32); };
  const std::vector<double> times =
      benchmarks::in_turn(3, {[&] { return seconds([&] { (void)compiler.compile(changed()); }); },
                              [&] { return seconds([&] { (void)compile(changed(), options); }); }});
  fmt::print(R"({{"live": {}, "whole": {}}})", times[0], times[1]);
}

/// What `kiln_add_program` puts into an application, mapped and untouched as a loader leaves it.
class Embedded {
public:
  explicit Embedded(const std::filesystem::path& defaults) : defaults_(defaults), json_(mapped(defaults)) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(defaults.parent_path()))
      if (entry.path().extension() == ".cu" || entry.path().extension() == ".h")
        files_.push_back({paths_.emplace_back(entry.path().lexically_relative(defaults.parent_path())),
                          mapped(entry.path()), static_cast<int>(files_.size())});
  }

  [[nodiscard]] Program program() const { return detail::embedded_program(defaults_, json_, files_, ""); }

private:
  static std::string_view mapped(const std::filesystem::path& path) {
    const std::size_t size = file_size(path);
    return {static_cast<const char*>(::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, open_file(path, O_RDONLY).get(), 0)),
            size};
  }

  std::string defaults_;
  std::string_view json_;
  std::deque<std::string> paths_;
  std::vector<detail::EmbeddedFile> files_;
};

void time_kiln(const Device& device, Arguments arguments, std::string_view how) {
  const bool in_steps = how == "steps";
  const auto embedded = how == "embedded" ? std::optional<Embedded>(arguments[0]) : std::nullopt;
  const double before = peak_megabytes();
  std::optional<Settings> settings;
  std::optional<Image> image;
  std::optional<Module> module;
  std::vector<KernelBase> kernels;
  const double read = seconds([&] {
    settings.emplace(embedded ? embedded->program() : Program::from_file(arguments[0]), device.target());
    if (arguments.size() > 2) settings->apply_file(arguments[2]);
  });
  const CompileOptions options{.cache = {.directory = arguments[1]}};
  const double compiling = in_steps ? seconds([&] { image = compile(*settings, options); }) : 0;
  const double load =
      seconds([&] { module = in_steps ? device.load(*image) : device.compile_and_load(*settings, options); });
  image = module->image();
  const double handles = seconds([&] {
    for (const CompiledKernel& kernel : image->kernels()) kernels.push_back(checked_handle(*module, kernel));
  });
  fmt::print(R"({{"seconds": {}, "read": {}, "compile": {}, "load": {}, "handles": {}, "compiled": {}, )"
             R"("compiler_loaded": {:d}, "growth_mb": {}}})",
             read + compiling + load + handles, read, compiling, load, handles,
             std::ranges::count(image->kernels(), false, &CompiledKernel::cached),
             read_file("/proc/self/maps").value().find("libnvrtc") != std::string::npos, peak_megabytes() - before);
}

void load_cubins(const Library& driver, Arguments pairs) {
  auto* const load = driver.get<decltype(cuModuleLoadData)>("cuModuleLoadData");
  auto* const find = driver.get<decltype(cuModuleGetFunction)>("cuModuleGetFunction");
  CUmodule module = nullptr;
  for (std::size_t at = 0; at + 1 < pairs.size(); at += 2) {
    CUfunction function = nullptr;
    const bool is_new = at == 0 || pairs[at] != pairs[at - 2];
    if ((is_new && load(&module, read_file(pairs[at]).value().data()) != CUDA_SUCCESS) ||
        find(&function, module, pairs[at + 1].c_str()) != CUDA_SUCCESS)
      throw Error("cannot load " + pairs[at]);
  }
}

void load_one_unit(const Library& driver, const Device& device, Arguments arguments) {
  const std::string cubin = benchmarks::compile_as_one_unit(arguments[0], device.target().name());
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  KILN_CALL(driver, cuModuleLoadData, &module, cubin.data());
  for (int number = std::stoi(arguments[1]) - 1; number >= 0; --number)
    KILN_CALL(driver, cuModuleGetFunction, &function, module, ("k" + std::to_string(number)).c_str());
}

void print_seconds(const std::function<void()>& work) { fmt::print(R"({{"seconds": {}}})", seconds(work)); }

void sample(const std::vector<std::string>& arguments) {
  if (arguments.size() < 3) throw InputError("bench_startup runs this program");
  if (arguments[0] == "forks") // With no driver, which would make each fork slow.
    return print_seconds([&] {
      benchmarks::compile_in_forks(arguments[1], arguments.at(3), std::stoi(arguments[2]), std::stoi(arguments.at(4)));
    });
  const Device device = Device::gpu();
  const Library driver("libcuda.so.1");
  CUcontext context = nullptr;
  KILN_CALL(driver, cuDevicePrimaryCtxRetain, &context, 0);
  KILN_CALL(driver, cuCtxSetCurrent, context);
  device.synchronize();

  const Arguments rest = Arguments(arguments).subspan(1);
  if (arguments[0] == "change") return time_change(device, rest);
  const std::map<std::string, std::function<void()>> peers{{"driver", [&] { load_cubins(driver, rest); }},
                                                           {"nvrtc", [&] { load_one_unit(driver, device, rest); }}};
  if (!peers.contains(arguments[0])) return time_kiln(device, rest, arguments[0]);
  print_seconds(peers.at(arguments[0]));
}

} // namespace

int main(int argc, char** argv) {
  return benchmarks::run("startup", [&] { sample({argv + 1, argv + argc}); });
}
