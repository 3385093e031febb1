#include "rtc/cuda/compiler/linker.hpp"

#include "rtc/cuda/flags.hpp"
#include "rtc/cuda/ir/paths.hpp"

#include "src/support/handle.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::rtc::cuda {
namespace {

// nvJitLinkInputType.
constexpr int input_ptx = 2;
constexpr int input_lto = 3;
constexpr int input_fatbin = 4;
constexpr int input_library = 6;

/// It has this function for each minor version of its own major one, up to its own.
bool serves(const Library& linker, int major, int minor) {
  return linker.find<void()>(fmt::format("__nvJitLinkCreate_{}_{}", major, minor).c_str()) != nullptr;
}

/// The toolchain's was found without running the compiler, so it may belong to another toolkit.
std::string linker_of(const Toolchain& toolchain, const std::string& compiler, int major, int minor) {
  const std::string& found = toolchain.companion;
  if (!found.empty() && serves(Library(found), major, minor)) return found;
  const std::string name = fmt::format("libnvJitLink.so.{}", major);
  std::optional<std::filesystem::path> other;
  try {
    if (!found.empty()) other = library_in({std::filesystem::path(found).parent_path()}, {name});
    if (!other)
      other = find_library({.what = "nvJitLink", .variable = "KILN_NVJITLINK", .names = {name}, .prefixes = {}});
  } catch (const UnavailableError&) {
    other.reset();
  }
  if (other && serves(Library(*other), major, minor)) return *other;
  throw UnavailableError(fmt::format(
      "linking the device code of {0} needs nvJitLink {1}.{2} or a later {1}.x, {3}; install that toolkit's "
      "libnvjitlink or NVIDIA's wheel nvidia-nvjitlink{4}, or name the library in KILN_NVJITLINK",
      compiler, major, minor, found.empty() ? "which is not beside " + toolchain.path : "and " + found + " is not that",
      major == 12 ? "-cu12" : ""));
}

/// NVIDIA's wheels of CUDA 12 keep it in another folder.
std::string device_runtime_beside(const std::filesystem::path& linker) {
  const std::filesystem::path folder = linker.parent_path();
  return library_in({folder, folder / "../../cuda_runtime/lib"}, {"libcudadevrt.a"}).value_or("");
}

} // namespace

Linker::Linker(const Codegen& codegen, const Architecture& architecture, const std::string& compiler)
    : codegen_(codegen), architecture_("-arch=sm_" + architecture.number()),
      major_(leading_number(split(compiler, ' ').back())), minor_(leading_number(split(compiler, '.').back())),
      path_(linker_of(codegen.toolchain, compiler, major_, minor_)), library_(path_),
      runtime_(device_runtime_beside(path_)) {}

bool Linker::is_newer_than_compiler() const { return serves(library_, major_, minor_ + 1); }

// Each function returns nvJitLinkResult, where 0 is success; the arguments' types make its prototype.
template <class... Arguments> int Linker::call(const std::string& function, Arguments... arguments) const {
  return library_.get<int(Arguments...)>(fmt::format("__nvJitLink{}_{}_0", function, major_).c_str())(arguments...);
}

std::vector<std::string> Linker::files() const {
  std::vector<std::string> all{path_};
  if (!runtime_.empty()) all.push_back(runtime_);
  return all;
}

std::string Linker::run(std::vector<std::string> flags, const std::vector<Input>& inputs, const std::string& result,
                        std::string& log) const {
  flags.push_back(architecture_);
  if (codegen_.assembly) flags.emplace_back("-lineinfo");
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
  if (status != 0)
    throw Failure(without_statistics(log + errors) + "\nerror: nvJitLink failed with status " + std::to_string(status));
  log += errors;
  return fetch("Linked" + result);
}

std::string Linker::link(const LinkRequest& request, std::string& log) const {
  const std::vector<Ir>& objects = request.objects;
  const int type = codegen_.toolchain.kind == params::CompilerKind::full ? input_fatbin : input_lto;
  std::vector<Input> inputs;
  inputs.reserve(objects.size());
  for (const Ir& object : objects) inputs.push_back({type, object.modules.at(0)});
  std::vector<std::string> flags = linker_flags(codegen_.math, codegen_.options, request.options);
  flags.insert(flags.end(), {"-lto", "-ptx"});
  std::string ptx = run(flags, inputs, "Ptx", log);
  for (const Ir& object : objects)
    for (const std::string& folder : object.hints) ptx = ptx_without_folder(ptx, folder);
  return ptx;
}

MachineCode Linker::assemble(const std::string& ptx, bool needs_runtime) const {
  std::vector<std::string> flags = linker_flags(codegen_.math, codegen_.options);
  flags.insert(flags.end(), {"-Xptxas=-v", "-verbose"});
  if (has(ptx, ".debug_info")) flags.emplace_back("-g");
  std::vector<Input> inputs{{input_ptx, {ptx.c_str(), ptx.size() + 1}}};
  const std::string runtime = needs_runtime ? read_file(runtime_).value_or("") : "";
  if (needs_runtime && runtime.empty())
    throw UnavailableError("a kernel that launches kernels needs libcudadevrt.a, which is not beside " + path_ +
                           "; it comes with the CUDA runtime's files for developers");
  if (needs_runtime) inputs.push_back({input_library, runtime});
  MachineCode made{.tools = files()};
  made.cubin = run(flags, inputs, "Cubin", made.log);
  return made;
}

MachineCode Linker::relink(const std::vector<std::string>& fatbins) const {
  std::vector<Input> inputs;
  inputs.reserve(fatbins.size());
  for (const std::string& fatbin : fatbins) inputs.push_back({input_fatbin, fatbin});
  MachineCode made{.tools = files()};
  std::vector<std::string> flags = linker_flags(codegen_.math, codegen_.options);
  flags.insert(flags.end(), {"-Xptxas=-v", "-verbose"});
  made.cubin = run(flags, inputs, "Cubin", made.log);
  return made;
}

} // namespace kiln::rtc::cuda
