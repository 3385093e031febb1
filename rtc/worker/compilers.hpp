#pragma once

#include "rtc/backend/compiler.hpp"

#include <functional>
#include <map>

namespace kiln::rtc {

/// Throws UnavailableError.
[[nodiscard]] Toolchain find_toolchain(Backend backend, params::CompilerKind kind);

struct Reply {
  enum class Kind { done, unavailable, failed };
  Kind kind = Kind::done;
  Output output{}; ///< Unless done, its log is the reason.
};

void fields(auto& io, Reply& reply) { io(reply.kind, reply.output); }

/// Runs a job in a worker, with a toolchain that is already chosen.
using RunJob = std::function<Reply(Job)>;

/// Loads each compiler at its first job and keeps it. A job with no source and no objects only asks for the compiler's
/// name.
class LoadedCompilers {
public:
  [[nodiscard]] Reply run(const Job& job);

private:
  std::map<std::string, std::unique_ptr<BackendCompiler>> compilers_;
};

} // namespace kiln::rtc
