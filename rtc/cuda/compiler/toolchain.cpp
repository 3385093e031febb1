#include "rtc/cuda/flags.hpp"
#include "rtc/toolchain/compiler.hpp"
#include "rtc/toolchain/programs.hpp"
#include "rtc/toolchain/scripts.hpp"
#include "src/support/build_info.hpp"
#include "src/support/library.hpp"
#include "src/support/places.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"

#include <glob.h>

namespace kiln::rtc::cuda {
namespace {

namespace fs = std::filesystem;

/// `libnvrtc-builtins.so.13.0` beside `libnvrtc.so.13`, or beside `libnvrtc.so.13.0.88`.
std::vector<std::string> builtins_of(const fs::path& library) {
  const std::string name = library.filename();
  const std::size_t version = name.find(".so.");
  const std::string major(version == std::string::npos ? ""
                                                       : split(std::string_view(name).substr(version + 4), '.')[0]);
  std::string folder;
  for (const char c : library.parent_path().string()) folder += {'\\', c};
  const std::string pattern = replace_all(folder, "\\/", "/") + "/libnvrtc-builtins" +
                              (name.find(".alt") == std::string::npos ? "" : ".alt") + ".so." + major + "*";
  std::vector<std::string> files;
  glob_t found{};
  if (::glob(pattern.c_str(), 0, nullptr, &found) == 0)
    files.emplace_back(fs::canonical(found.gl_pathv[found.gl_pathc - 1]));
  ::globfree(&found);
  return files;
}

/// The headers of the toolkit that the library belongs to: another's might not compile with it.
std::vector<std::string> headers_of(const fs::path& library) {
  std::vector<std::string> folders;
  std::error_code ignored;
  if (environment("KILN_CUDA_INCLUDE")) {
    for (const fs::path& folder : paths_in_variable("KILN_CUDA_INCLUDE")) {
      if (!fs::is_directory(folder, ignored))
        throw UnavailableError("KILN_CUDA_INCLUDE names " + std::string(folder) + ", which is not a folder");
      folders.push_back(folder);
    }
    return folders;
  }
  const fs::path prefix = library.parent_path().parent_path();
  for (const fs::path& folder : {prefix / "include", prefix.parent_path() / "include"})
    if (fs::exists(folder / "cuda_fp16.h", ignored)) return {folder};
  // NVIDIA's wheels of CUDA 12 have a folder each.
  for (const char* wheel : {"cuda_runtime", "cuda_cccl", "cuda_nvcc", "curand"})
    if (const fs::path folder = prefix.parent_path() / wheel / "include"; fs::is_directory(folder, ignored))
      folders.push_back(folder);
  return folders;
}

/// That of the compiler's own toolkit, since another major version cannot read its objects. Empty if there is none.
fs::path linker_in(const std::vector<fs::path>& folders, const std::vector<std::string>& names) {
  constexpr const char* variable = "KILN_NVJITLINK";
  if (!environment(variable))
    if (auto own = library_in(folders, names)) return *own;
  try {
    return find_library({.what = "nvJitLink", .variable = variable, .names = names, .prefixes = {}});
  } catch (const UnavailableError&) {
    return {}; // Only a link needs it.
  }
}

} // namespace

Toolchain find_full_toolchain() {
  std::vector<std::string> options;
  const fs::path nvcc =
      find_program({.name = "nvcc",
                    .variables = {"KILN_NVCC", "CUDACXX"},
                    .prefix_variables = {"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"},
                    .prefixes = {build_info::cuda_root(), environment("CONDA_PREFIX").value_or(""), "/usr/local/cuda"},
                    .what_to_install = "the CUDA toolkit, conda-forge's cuda-nvcc or NVIDIA's wheel nvidia-cuda-nvcc"},
                   &options);
  const fs::path prefix = real_path(nvcc).parent_path().parent_path();
  Toolchain toolchain{.backend = Backend::cuda,
                      .kind = params::CompilerKind::full,
                      .path = nvcc,
                      .traits = real_path(nvcc), // A hit checks the headers of the toolkit that made it.
                      .options = options};
  // A site's script lies outside the toolkit.
  std::vector<fs::path> folders;
  for (const fs::path& root : {prefix, fs::path(environment("CUDA_HOME").value_or(prefix)),
                               fs::path(build_info::cuda_root()), fs::path("/usr/local/cuda")})
    if (root.is_absolute()) folders.insert(folders.end(), {root / "lib64", root / "lib"});
  toolchain.companion = linker_in(folders, {"libnvJitLink.so.13", "libnvJitLink.so.12"});
  add_program(nvcc, toolchain);
  add_variables({}, toolchain);

  // nvcc preprocesses with the host's compiler.
  std::error_code ignored;
  const fs::path folder = environment("NVCC_CCBIN").value_or("");
  std::optional<fs::path> host =
      fs::is_directory(folder, ignored) ? fs::absolute(folder / "gcc") : named_program("NVCC_CCBIN");
  if (!host) host = named_program("CUDAHOSTCXX");
  if (host) toolchain.environment.push_back("NVCC_CCBIN=" + host->string());
  if (host) require_no_shell_code(*host);
  if (const fs::path named = host_compiler_in(options); !named.empty()) host = named;
  if (!host) host = in_path("gcc");
  toolchain.traits += "\n" + real_path(*host).string() + commands_of_script(*host, Backend::cpu, toolchain);
  if (!host->empty()) add_program(*host, toolchain);
  return toolchain;
}

static Toolchain find_nvrtc(std::vector<std::string> names) {
  const fs::path library = find_library(
      {.what = "NVRTC",
       .variable = "KILN_NVRTC",
       .names = std::move(names),
       .prefixes = {environment("CUDA_HOME").value_or(""), environment("CUDA_PATH").value_or(""),
                    build_info::cuda_root(), environment("CONDA_PREFIX").value_or(""), "/usr/local/cuda"}});
  Toolchain toolchain{.backend = Backend::cuda, .path = library, .files = builtins_of(library)};
  toolchain.files.push_back(library);
  toolchain.header_dirs = headers_of(library);
  const bool is_12 = library.filename().string().find(".so.12") != std::string::npos;
  // NVIDIA's wheels of CUDA 12 have a folder each.
  toolchain.companion = linker_in({library.parent_path(), library.parent_path() / "../../nvjitlink/lib"},
                                  {is_12 ? "libnvJitLink.so.12" : "libnvJitLink.so.13"});
  return toolchain;
}

Toolchain find_toolchain() { return find_nvrtc({"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"}); }

Toolchain find_assembler(int wanted, int newest) {
  Toolchain toolchain;
  try {
    toolchain = find_nvrtc({"libnvrtc.so." + std::to_string(wanted)});
  } catch (const UnavailableError&) {
    toolchain = find_toolchain();
  }
  if (leading_number(toolchain.path.substr(toolchain.path.rfind(".so.") + 4)) > newest)
    throw UnavailableError(toolchain.path + " is newer than the driver");
  return toolchain;
}

} // namespace kiln::rtc::cuda
