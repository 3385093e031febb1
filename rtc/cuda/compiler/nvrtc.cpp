#include "rtc/backend/compiler.hpp"

#if KILN_HAS_CUDA

#include "rtc/backend/handle.hpp"
#include "rtc/backend/library.hpp"
#include "rtc/cuda/compiler/cuda12.hpp"
#include "rtc/cuda/compiler/flags.hpp"
#include "rtc/cuda/compiler/report.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>
#include <nvrtc.h>

#include <algorithm>

namespace kiln::rtc::cuda {
namespace {

#define KILN_NVRTC(function) library_.get<decltype(function)>(#function)

/// What to ask NVRTC for: the target's own machine code, or PTX for the driver to finish.
struct Architecture {
  std::string option;
  bool ptx = false;
};

/// NVRTC puts it before each relative name in a `.file` line.
std::string without_working_directory(const std::string& ptx) {
  const std::filesystem::path folder = std::filesystem::current_path();
  return folder.has_relative_path() ? replace_all(ptx, " \"" + (folder / "").string(), " \"") : ptx;
}

class Nvrtc final : public BackendCompiler {
public:
  explicit Nvrtc(const Toolchain& toolchain) : library_(toolchain.path), path_(toolchain.path) {
    // NVRTC opens its built-ins by bare name, which finds a private prefix's copy only if that is loaded.
    for (const std::string& file : toolchain.files) (void)Library(file);
    check(KILN_NVRTC(nvrtcVersion)(&major_, &minor_));
    int count = 0;
    check(KILN_NVRTC(nvrtcGetNumSupportedArchs)(&count));
    architectures_.resize(static_cast<std::size_t>(count));
    check(KILN_NVRTC(nvrtcGetSupportedArchs)(architectures_.data()));
    std::ranges::sort(architectures_);
  }

  [[nodiscard]] std::string name() const override { return fmt::format("NVRTC {}.{}", major_, minor_); }

  [[nodiscard]] Output compile(const Job& given) override {
    const Job job = without_name_clashes(given);
    const Architecture architecture = choose(Target(job.target));
    const Handle<nvrtcProgram> program = create(job);
    std::vector<std::string> flags = options(job, architecture);
    std::optional<TemporaryDirectory> copies;
    if (is_before(12, 4) && asks_for_headers(job)) {
      flags.push_back("-I" + copies.emplace().path().string());
      for (const JobFile& header : job.headers) write_file(copies->path() / header.name, header.text);
    }
    std::vector<const char*> arguments(flags.size());
    std::ranges::transform(flags, arguments.begin(), &std::string::c_str);
    const nvrtcResult result =
        KILN_NVRTC(nvrtcCompileProgram)(program.get(), static_cast<int>(arguments.size()), arguments.data());

    const std::string log = text(program, KILN_NVRTC(nvrtcGetProgramLogSize), KILN_NVRTC(nvrtcGetProgramLog));
    Output output{.ok = result == NVRTC_SUCCESS, .log = without_statistics(log), .compiler = name()};
    if (!output.ok) {
      if (output.log.empty()) output.log = std::string("error: ") + KILN_NVRTC(nvrtcGetErrorString)(result);
      if (is_before(12, 5) && failed_in_cub(log)) output.log += "\nnote: CUB works with NVRTC from CUDA 12.5 on\n";
      return output;
    }
    const std::string ptx = text(program, KILN_NVRTC(nvrtcGetPTXSize), KILN_NVRTC(nvrtcGetPTX));
    output.extension = architecture.ptx ? ".ptx" : ".cubin";
    output.code = architecture.ptx ? ptx : bytes(program, KILN_NVRTC(nvrtcGetCUBINSize), KILN_NVRTC(nvrtcGetCUBIN));
    if (output.code.empty()) return {.log = "error: with these options NVRTC makes no code that can be loaded"};
    if (job.assembly) output.assembly = without_working_directory(ptx);
    for (const JobKernel& kernel : job.kernels) {
      const std::string symbol = lowered(program, kernel.entry);
      output.kernels.push_back({symbol, lowered(program, kernel.probe), resources_of(symbol, ptx, log)});
      if (!has_entry(ptx, symbol)) return {.log = "error: " + kernel.entry + " is not a defined __global__ function"};
      const int shared_bytes = output.kernels.back().resources.shared_bytes;
      if (std::string error = shared_memory_error(Target(job.target), kernel.entry, shared_bytes); !error.empty())
        return {.log = std::move(error)};
    }
    output.variables = variables_of(ptx);
    if (architecture.ptx)
      output.notices.push_back(fmt::format("{} is newer than {}, so the driver compiles PTX for {} when it loads; "
                                           "a newer NVRTC starts sooner and can use all of the GPU",
                                           job.target, name(), architecture.option));
    return output;
  }

private:
  [[nodiscard]] bool is_before(int major, int minor) const {
    return std::pair(major_, minor_) < std::pair(major, minor);
  }

  void check(nvrtcResult result) const {
    if (result != NVRTC_SUCCESS) throw CompileError(path_ + ": " + KILN_NVRTC(nvrtcGetErrorString)(result));
  }

  [[nodiscard]] Architecture choose(const Target& target) const {
    const int wanted = std::stoi(target.architecture().substr(3));
    const auto after = std::ranges::upper_bound(architectures_, wanted);
    if (after != architectures_.begin()) {
      if (*(after - 1) == wanted) return {target.name()};
      // PTX of an older architecture cannot stand in for a variant's own instructions.
      if (target.name() == target.architecture()) return {"compute_" + std::to_string(*(after - 1)), true};
    }
    std::vector<std::string> known(architectures_.size());
    std::ranges::transform(architectures_, known.begin(), [](int number) { return "sm_" + std::to_string(number); });
    throw UnavailableError(fmt::format("{} ({}) cannot compile for {}; its targets are {}", name(), path_,
                                       target.name(), join(known, ", ")));
  }

  [[nodiscard]] std::vector<std::string> options(const Job& job, const Architecture& architecture) const {
    // No --no-source-include: the toolkit's headers need their neighbours, and a job has no quoted includes.
    std::vector<std::string> flags{"--gpu-architecture=" + architecture.option, "--device-as-default-execution-space",
                                   "--ptxas-options=-v"};
    // A hit in its own cache has no statistics, and asking it starts the driver.
    if (!is_before(12, 9)) flags.emplace_back("--no-cache");
    if (job.assembly) flags.emplace_back("--generate-line-info");
    for (const std::string& folder : job.toolchain.header_dirs)
      flags.insert(flags.end(), {"-I" + folder, "-I" + folder + "/cccl"});
    for (std::string& flag : language_flags(job.math, job.options)) flags.push_back(std::move(flag));
    return flags;
  }

  [[nodiscard]] Handle<nvrtcProgram> create(const Job& job) const {
    std::vector<const char*> texts;
    std::vector<const char*> names;
    for (const JobFile& header : job.headers) {
      texts.push_back(header.text.c_str());
      names.push_back(header.name.c_str());
    }
    nvrtcProgram raw = nullptr;
    check(KILN_NVRTC(nvrtcCreateProgram)(&raw, job.source.c_str(), "kiln.cu", static_cast<int>(texts.size()),
                                         texts.data(), names.data()));
    Handle<nvrtcProgram> program(raw, [destroy = KILN_NVRTC(nvrtcDestroyProgram)](nvrtcProgram p) { destroy(&p); });
    for (const JobKernel& kernel : job.kernels)
      for (const std::string& function : {kernel.entry, kernel.probe})
        check(KILN_NVRTC(nvrtcAddNameExpression)(raw, ("&" + function).c_str()));
    return program;
  }

  [[nodiscard]] std::string lowered(const Handle<nvrtcProgram>& program, const std::string& function) const {
    const char* symbol = nullptr;
    check(KILN_NVRTC(nvrtcGetLoweredName)(program.get(), ("&" + function).c_str(), &symbol));
    return symbol;
  }

  using SizeOf = nvrtcResult (*)(nvrtcProgram, std::size_t*);
  using ContentOf = nvrtcResult (*)(nvrtcProgram, char*);

  [[nodiscard]] std::string bytes(const Handle<nvrtcProgram>& program, SizeOf size_of, ContentOf content_of) const {
    std::size_t size = 0;
    check(size_of(program.get(), &size));
    std::string content(size, '\0');
    if (size > 0) check(content_of(program.get(), content.data()));
    return content;
  }

  [[nodiscard]] std::string text(const Handle<nvrtcProgram>& program, SizeOf size_of, ContentOf content_of) const {
    std::string content = bytes(program, size_of, content_of);
    std::erase(content, '\0');
    return content;
  }

  Library library_;
  std::string path_;
  int major_ = 0;
  int minor_ = 0;
  std::vector<int> architectures_;
};

#undef KILN_NVRTC

} // namespace

std::unique_ptr<BackendCompiler> open_compiler(const Toolchain& toolchain) {
  return std::make_unique<Nvrtc>(toolchain);
}

} // namespace kiln::rtc::cuda

#else

std::unique_ptr<kiln::rtc::BackendCompiler> kiln::rtc::cuda::open_compiler(const Toolchain& /*toolchain*/) {
  throw UnavailableError("this kiln was built without the CUDA toolkit's headers, so it has no CUDA back end");
}

#endif
