#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

// clang's precompiled headers, for hiprtc and hipcc.
namespace kiln::rtc::hip {

/// The header holds its files.
[[nodiscard]] std::vector<std::string> precompiling_flags();

/// Runs with more flags, sets the log, and says whether it succeeded.
using FrontEnd = std::function<bool(const std::vector<std::string>& more, std::string& log)>;

/// Runs `front_end` after `header`, which clang wrote into its working directory. With no header it runs as it is.
[[nodiscard]] bool run_after(const std::filesystem::path& header, const FrontEnd& front_end, std::string& log);

} // namespace kiln::rtc::hip
