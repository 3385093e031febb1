#pragma once

#include <filesystem>
#include <string>
#include <vector>

// clang's precompiled headers, for hiprtc and hipcc.
namespace kiln::rtc::hip {

/// The header holds its files.
[[nodiscard]] std::vector<std::string> precompiling_flags();

/// A header that clang wrote into its working directory.
class PrecompiledHeader {
public:
  explicit PrecompiledHeader(const std::filesystem::path& file);

  /// For a compile that starts with it.
  [[nodiscard]] std::vector<std::string> flags() const;
  /// That compile's log without the folder, which clang has put before each name that `#line` gave.
  [[nodiscard]] std::string plain(std::string log) const;

private:
  std::string folder_;
  std::string file_;
};

} // namespace kiln::rtc::hip
