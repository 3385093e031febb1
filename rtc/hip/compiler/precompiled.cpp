#include "rtc/hip/compiler/precompiled.hpp"

#include "src/support/text.hpp"

namespace kiln::rtc::hip {

std::vector<std::string> precompiling_flags() {
  return {"-Xclang", "-emit-pch", "-Xclang", "-fmodules-embed-all-files"};
}

PrecompiledHeader::PrecompiledHeader(const std::filesystem::path& file)
    : folder_(std::filesystem::canonical(std::filesystem::absolute(file).parent_path()) / ""),
      file_(folder_ + file.filename().string()) {}

std::vector<std::string> PrecompiledHeader::flags() const {
  // The header loses what `#pragma push_macro` has saved. The last two make the `pop_macro` fail, in a library too.
  return {"-Xclang",          "-include-pch",           "-Xclang", file_, "-ffile-prefix-map=" + folder_ + "=",
          "-Wsystem-headers", "-Werror=ignored-pragmas"};
}

std::string PrecompiledHeader::plain(std::string log) const { return replace_all(std::move(log), folder_, ""); }

} // namespace kiln::rtc::hip
