#include "rtc/backend/compiler.hpp"
#include "rtc/backend/library.hpp"
#include "src/support/build_info.hpp"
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
  if (const auto named = environment("KILN_CUDA_INCLUDE")) {
    for (const std::string_view folder : split(*named, ':')) {
      if (folder.empty()) continue;
      if (!fs::is_directory(folder, ignored))
        throw UnavailableError("KILN_CUDA_INCLUDE names " + std::string(folder) + ", which is not a folder");
      folders.push_back(fs::absolute(folder));
    }
    return folders;
  }
  const fs::path prefix = library.parent_path().parent_path();
  for (const fs::path& folder : {prefix / "include", prefix.parent_path() / "include"})
    if (fs::exists(folder / "cuda_fp16.h", ignored)) return {folder};
  // NVIDIA's wheels of CUDA 12 have a folder each.
  for (const char* wheel : {"cuda_runtime", "cuda_cccl", "cuda_nvcc"})
    if (const fs::path folder = prefix.parent_path() / wheel / "include"; fs::is_directory(folder, ignored))
      folders.push_back(folder);
  return folders;
}

} // namespace

Toolchain find_toolchain() {
  if constexpr (KILN_HAS_CUDA == 0) (void)open_compiler({}); // It says why not.
  const fs::path library = find_library(
      {.what = "NVRTC",
       .variable = "KILN_NVRTC",
       .names = {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"},
       .prefixes = {environment("CUDA_HOME").value_or(""), environment("CUDA_PATH").value_or(""),
                    build_info::cuda_root(), environment("CONDA_PREFIX").value_or(""), "/usr/local/cuda"}});
  Toolchain toolchain{.backend = Backend::cuda, .path = library, .files = builtins_of(library)};
  toolchain.files.push_back(library);
  toolchain.header_dirs = headers_of(library);
  return toolchain;
}

} // namespace kiln::rtc::cuda
