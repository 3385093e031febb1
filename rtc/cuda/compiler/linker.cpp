#include "rtc/cuda/compiler/linker.hpp"

#include "rtc/backend/elf.hpp"
#include "rtc/cuda/compiler/flags.hpp"
#include "rtc/cuda/compiler/paths.hpp"
#include "rtc/cuda/compiler/ptx.hpp"
#include "src/support/handle.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"

#include <algorithm>

namespace kiln::rtc::cuda {
namespace {

// nvJitLinkInputType.
constexpr int input_ptx = 2;
constexpr int input_lto = 3;
constexpr int input_fatbin = 4;
constexpr int input_library = 6;

const std::string& linker_of(const Toolchain& toolchain) {
  if (toolchain.companion.empty())
    throw UnavailableError("linking device code needs nvJitLink, which is not beside " + toolchain.path +
                           "; install the toolkit's libnvjitlink or NVIDIA's wheel nvidia-nvjitlink, or name the "
                           "library in KILN_NVJITLINK");
  return toolchain.companion;
}

/// NVIDIA's wheels of CUDA 12 keep it in another folder.
std::string device_runtime_beside(const std::filesystem::path& linker) {
  const std::filesystem::path folder = linker.parent_path();
  return library_in({folder, folder / "../../cuda_runtime/lib"}, {"libcudadevrt.a"}).value_or("");
}

} // namespace

Linker::Linker(const Job& job, const Architecture& architecture)
    : job_(job), architecture_("-arch=sm_" + architecture.number()), library_(linker_of(job.toolchain)),
      suffix_(library_.find<void()>("__nvJitLinkCreate_13_0") != nullptr ? "_13_0" : "_12_0"),
      runtime_(device_runtime_beside(job.toolchain.companion)) {}

// Each function returns nvJitLinkResult, where 0 is success; the arguments' types make its prototype.
template <class... Arguments> int Linker::call(const std::string& function, Arguments... arguments) const {
  return library_.get<int(Arguments...)>(("__nvJitLink" + function + suffix_).c_str())(arguments...);
}

std::vector<std::string> Linker::files() const {
  std::vector<std::string> all{job_.toolchain.companion};
  if (!runtime_.empty()) all.push_back(runtime_);
  return all;
}

std::vector<Linker::Input> Linker::objects() const {
  std::vector<Input> inputs;
  inputs.reserve(job_.objects.size());
  for (const Output& object : job_.objects)
    inputs.push_back({object.extension == ".fatbin" ? input_fatbin : input_lto, object.code});
  return inputs;
}

std::optional<std::string> Linker::run(std::vector<std::string> flags, const std::vector<Input>& inputs,
                                       const std::string& result, std::string& log) const {
  flags.push_back(architecture_);
  if (job_.assembly) flags.emplace_back("-lineinfo");
  for (std::string& flag : linker_flags(job_.math, job_.options)) flags.push_back(std::move(flag));
  flags.emplace_back("-no-cache"); // A hit in its own cache has no statistics. Older versions lack both.
  std::vector<const char*> options(flags.size());
  std::ranges::transform(flags, options.begin(), &std::string::c_str);
  const auto create = [&](std::size_t count) {
    void* raw = nullptr;
    const int status = call("Create", &raw, static_cast<std::uint32_t>(count), options.data());
    return std::pair(status,
                     Handle<void*>(raw, [this](void* old) { (void)(old != nullptr && call("Destroy", &old) == 0); }));
  };
  auto made = create(options.size());
  if (made.first != 0) made = create(options.size() - 1);
  int status = made.first;
  void* const handle = made.second.get();
  const auto fetch = [&](const std::string& what) {
    std::size_t size = 0;
    if (handle == nullptr || call("Get" + what + "Size", handle, &size) != 0) return std::string();
    std::string bytes(size + 1, '\0');
    bytes.resize(size > 0 && call("Get" + what, handle, bytes.data()) == 0 ? size : 0);
    if (what != "LinkedCubin") std::erase(bytes, '\0');
    return bytes;
  };

  for (const Input& input : inputs)
    if (status == 0) status = call("AddData", handle, input.type, input.bytes.data(), input.bytes.size(), "kiln");
  if (status == 0) status = call("Complete", handle);
  const std::string errors = fetch("ErrorLog");
  log += fetch("InfoLog") + "\n";
  if (status == 0) {
    log += errors;
    return fetch("Linked" + result);
  }
  constexpr std::string_view twice = "Linking globals named '";
  if (const std::size_t at = errors.find(twice); at != std::string::npos)
    log += "error: '" + demangle_symbol(split(errors.substr(at + twice.size()), '\'').front()) +
           "' is defined in more than one of the linked sources\n";
  else
    log += errors + "\nerror: nvJitLink failed with status " + std::to_string(status) + "\n";
  return std::nullopt;
}

std::optional<std::string> Linker::ptx(std::string& log) const {
  std::optional<std::string> text = run({"-lto", "-ptx"}, objects(), "Ptx", log);
  for (const Output& object : job_.objects)
    for (const std::string& folder : object.link_hints)
      if (text) text = ptx_without_folder(*text, folder);
  return text;
}

std::optional<std::string> Linker::assemble(std::vector<Input> inputs, std::string_view ptx, std::string& log) const {
  std::vector<std::string> flags{"-Xptxas=-v", "-verbose"};
  if (inputs.front().type != input_ptx) flags.emplace_back("-lto");
  if (inputs.front().type == input_ptx && has(ptx, ".debug_info")) flags.emplace_back("-g");
  const std::vector<std::string> undefined = undefined_in(ptx);
  std::string runtime;
  if (std::ranges::any_of(undefined, is_device_runtime)) {
    runtime = read_file(runtime_).value_or("");
    if (runtime.empty())
      throw UnavailableError("a kernel that launches kernels needs libcudadevrt.a, which is not beside " +
                             job_.toolchain.companion + "; it comes with the CUDA runtime's files for developers");
    inputs.push_back({input_library, runtime});
  }
  return run(flags, inputs, "Cubin", log);
}

std::optional<std::string> Linker::cubin(std::string_view ptx, std::string& log) const {
  std::optional<std::string> code = assemble(objects(), ptx, log);
  for (const Output& object : job_.objects)
    for (const std::string& folder : object.link_hints)
      if (code) code = cubin_without_folder(std::move(*code), folder);
  return code;
}

std::optional<std::string> Linker::cubin_from_ptx(std::string_view ptx, std::string& log) const {
  const std::string terminated = std::string(ptx) + '\0';
  return assemble({{input_ptx, terminated}}, ptx, log);
}

} // namespace kiln::rtc::cuda
