#pragma once

#include <string>
#include <vector>

namespace kiln::source {

/// An `#include` whose name macros piece together, as the compiler expanded it.
struct PiecedInclude {
  std::string file{};     ///< The one that has the directive.
  std::string header{};   ///< With its quotes or angle brackets.
  std::string job_name{}; ///< What the compiler then looked for.
  friend bool operator==(const PiecedInclude&, const PiecedInclude&) = default;
};

/// What a compile showed of a source's includes, and no look at its text could. These are names and not files: they
/// are stored with the binary, and followed again whenever that is used.
struct Fetched {
  std::string source{};
  std::vector<PiecedInclude> pieced{};
  /// What the toolkit's and the system's headers include, and the program's folders may have. One on each line.
  std::string asked{};
  bool sees_all_kernels = false; ///< It needs the values of a kernel that its text does not name.

  [[nodiscard]] bool empty() const { return pieced.empty() && asked.empty() && !sees_all_kernels; }
};

void fields(auto& io, PiecedInclude& p) { io(p.file, p.header, p.job_name); }
void fields(auto& io, Fetched& f) { io(f.source, f.pieced, f.asked, f.sees_all_kernels); }

} // namespace kiln::source
