#include "rtc/hip/compiler/precompiled.hpp"

#include "src/support/text.hpp"

namespace kiln::rtc::hip {

std::vector<std::string> precompiling_flags() {
  return {"-Xclang", "-emit-pch", "-Xclang", "-fmodules-embed-all-files"};
}

bool run_after(const std::filesystem::path& header, const FrontEnd& front_end, std::string& log) {
  if (header.empty()) return front_end({}, log);
  // clang has put this before each name that `#line` gave.
  std::error_code ignored;
  const std::string folder = std::filesystem::canonical(header.parent_path(), ignored) / "";
  const std::vector<std::string> plain{"-Xclang", "-include-pch", "-Xclang", header,
                                       "-ffile-prefix-map=" + folder + "="};

  // The header loses what `#pragma push_macro` has saved. Only a warning shows that, and in a library none by default.
  std::vector<std::string> wary = plain;
  wary.insert(wary.end(), {"-Wsystem-headers", "-Wignored-pragmas"});
  bool ok = front_end(wary, log);
  if (folder.empty() || has(log, "no matching push_macro")) return false;
  if (has(log, "warning: ") || has(log, "error: ")) ok = front_end(plain, log);
  log = replace_all(std::move(log), folder, "");
  return ok;
}

} // namespace kiln::rtc::hip
