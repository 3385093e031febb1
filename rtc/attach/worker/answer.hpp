#pragma once

#include "rtc/attach/reply.hpp"

#include <kiln/target.hpp>

#include <filesystem>

namespace kiln::rtc::attach {

struct Query {
  Backend backend = Backend::cuda;
  bool is_preloaded = false;
  /// The one that is registering a module, and then all others that the process has loaded since it last asked.
  std::vector<std::filesystem::path> files{};
  /// As an earlier reply gave it, if there was one. By now a pipe is empty, and a file may be gone or edited.
  std::vector<ConfigFile> configuration{};
  ConfigFile defaults{}; ///< Those that an earlier file holds.
};

/// Applies `KILN_CONFIG` to the files, for the GPUs of this node. Any fault is in the reply.
[[nodiscard]] Reply answer(Query query);

} // namespace kiln::rtc::attach
