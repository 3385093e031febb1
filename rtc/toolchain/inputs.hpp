#pragma once

#include "rtc/toolchain/requests.hpp"

#include <chrono>
#include <set>

// What a compiler read from outside its source set, for the cache's key.
namespace kiln::rtc {

/// Without it g++ lists a system header by its real path, and a link that is pointed elsewhere would go unseen.
constexpr const char* keep_links_flag = "-fno-canonical-system-headers";

/// What g++ and clang print under `-v`, and the rest of their log.
struct VerboseLog {
  explicit VerboseLog(std::string_view log);

  std::string diagnostics{};
  std::vector<std::string> folders{};         ///< Absolute, in the order of the search.
  std::vector<std::string> missing_folders{}; ///< They would be searched if they existed.
  std::vector<std::string> command{};         ///< Of the compiler proper: cc1plus, or `clang -cc1`.
};

/// The paths in a Makefile rule of a compiler or a linker. Relative ones start in `folder`; with none they are left
/// out.
[[nodiscard]] std::set<std::string> files_in_rule(std::string_view rule, const std::string& folder = {});

/// Made just before the compiler runs.
class InputWatch {
public:
  explicit InputWatch(const SourceSet& source) : source_(source) {}

  /// The inputs and `Ir::asked`, from the Makefile rule that `-MD` wrote, which a failed compile may lack. Only the
  /// headers below `askers` may be served from the program's folders.
  [[nodiscard]] std::pair<Inputs, std::string> read(const VerboseLog& log, const std::optional<std::string>& rule,
                                                    const std::vector<std::string>& askers) const;

private:
  const SourceSet& source_;
  std::chrono::system_clock::time_point start_ = std::chrono::system_clock::now();
};

// For a compiler that cannot say what it read: all that the source may read in these folders.
[[nodiscard]] Inputs inputs_in(const SourceSet& source, std::vector<std::string> folders);
[[nodiscard]] std::string asked_in(const SourceSet& source, std::vector<std::string> folders);

[[nodiscard]] std::string library_folders(const Toolchain& toolchain);

} // namespace kiln::rtc
