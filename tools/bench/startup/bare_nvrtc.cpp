#include "tools/bench/startup/bare_nvrtc.hpp"

#include "rtc/toolchain/compiler.hpp"
#include "src/support/cores.hpp"
#include "src/support/library.hpp"
#include "src/support/lists.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>
#include <nvrtc.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>

namespace kiln::benchmarks {
namespace {

#define KILN_NVRTC(function) library_.get<decltype(function)>(#function)

class BareNvrtc {
public:
  BareNvrtc(const std::filesystem::path& folder, const std::string& target)
      : options_{"-arch=" + target, "--no-cache", "-I" + folder.string()} {
    for (const std::string& file : toolchain_.files) (void)Library(file);
    for (const std::string& headers : toolchain_.header_dirs)
      options_.insert(options_.end(), {"-I" + headers, "-I" + headers + "/cccl"});
  }

  void allow_a_large_header() const {
    library_.get<nvrtcResult(std::size_t)>("nvrtcSetPCHHeapSize")(std::size_t{4} << 30U);
  }

  /// Empty if it does not compile.
  [[nodiscard]] std::string cubin_of(const std::string& text, std::vector<std::string> options = {}) const {
    options.insert(options.end(), options_.begin(), options_.end());
    const std::vector<const char*> words = transformed(options, &std::string::c_str);
    nvrtcProgram program = nullptr;
    std::size_t size = 0;
    KILN_NVRTC(nvrtcCreateProgram)(&program, text.c_str(), "main.cu", 0, nullptr, nullptr);
    if (KILN_NVRTC(nvrtcCompileProgram)(program, static_cast<int>(words.size()), words.data()) == NVRTC_SUCCESS)
      KILN_NVRTC(nvrtcGetCUBINSize)(program, &size);
    std::string cubin(size, '\0');
    if (size != 0) KILN_NVRTC(nvrtcGetCUBIN)(program, cubin.data());
    KILN_NVRTC(nvrtcDestroyProgram)(&program);
    return cubin;
  }

private:
  rtc::Toolchain toolchain_ = rtc::cuda::find_toolchain();
  Library library_{toolchain_.path};
  std::vector<std::string> options_;
};

} // namespace

std::string compile_as_one_unit(const std::filesystem::path& folder, const std::string& target) {
  return BareNvrtc(folder, target).cubin_of(read_file(folder / "all.cu").value());
}

void compile_in_forks(const std::filesystem::path& folder, const std::string& target, int files, int runs) {
  const BareNvrtc nvrtc(folder, target);
  const TemporaryDirectory scratch;
  const auto run = [&](std::string_view flag, const std::string& rest) {
    return nvrtc.cubin_of("#include <common.h>\n#pragma nv_hdrstop\n" + rest,
                          {fmt::format("{}={}/common.pch", flag, scratch.path().string()), "-std=c++20",
                           "-default-device", "--instantiate-templates-in-pch=false"});
  };
  nvrtc.allow_a_large_header();
  (void)run("--create-pch", "#include <stops_here>\n");
  auto* const next =
      static_cast<int*>(::mmap(nullptr, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  for (int core = usable_cores(); core > 0; --core) {
    if (::fork() != 0) continue;
    for (int first = 0; (first = std::atomic_ref(*next)++) < runs;) {
      std::string includes;
      for (int at = first; at < files; at += runs) includes += fmt::format("#include <k{}.cu>\n", at);
      if (!has(run("--use-pch", includes), fmt::format(".text.k{}", first))) ::_exit(1);
    }
    ::_exit(0);
  }
  for (int status = 0; ::wait(&status) > 0;)
    if (status != 0) throw Error("a file did not give its kernel");
}

} // namespace kiln::benchmarks
