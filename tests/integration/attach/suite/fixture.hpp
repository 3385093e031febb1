#pragma once

#include "tests/support/support.hpp"

namespace kiln::testing {

using Words = std::vector<std::string>;
using Variables = std::map<std::string, std::string>;

[[nodiscard]] inline Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

/// Why there is no "nvcc13", "nvcc12" or "hipcc"; empty if there is.
[[nodiscard]] std::string why_no(const std::string& compiler);
/// Of one of those, or of a host's compiler.
[[nodiscard]] std::string path_of(const std::string& compiler);
/// Of those whose PTX the NVRTC in use can assemble.
[[nodiscard]] std::string newest_nvcc();

/// Runs one of those on files of apps/, and gives the path of `output`. The same command runs once in a process.
[[nodiscard]] std::string compiled(const std::string& compiler, const std::string& output, const Words& arguments);

/// What `pkg-config --libs kiln-attach` would give for the build's folder.
[[nodiscard]] Words attach_flags();
/// What links the stand-in runtime.
[[nodiscard]] Words stand_in_flags();
/// A program or library of one source for the stand-in runtime, linked by g++ with `more`.
[[nodiscard]] std::string recorded(const std::string& compiler, const std::string& output, const Words& arguments,
                                   const Words& more = attach_flags());
/// The environment of a node with these NVIDIA GPUs, as in "90:H100,80:A100"; for "hipcc", with AMD's stand-in.
[[nodiscard]] Variables node_with(const std::string& compiler, const std::string& gpus = "90:H100");

/// A cache folder's name for such a node. On a machine with real GPUs a cache remembers the first that it is told of.
[[nodiscard]] std::string cache_for(const std::string& gpus);

[[nodiscard]] std::size_t times_in(std::string_view text, std::string_view part);

} // namespace kiln::testing
