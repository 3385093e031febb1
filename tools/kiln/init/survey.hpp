#pragma once

#include "tools/kiln/init/code.hpp"
#include "tools/kiln/init/links.hpp"

namespace kiln::cli::init {

/// Finds a source's kernels, and a way to compile it, in two rounds of two compiles. First the full compiler builds it
/// as its own build does, while the run-time compiler tries it. Then its defaults are built, while another compile
/// shows whether C++20 and its constants keep that code. Thread-safe.
class Survey {
public:
  struct Result {
    Proposal proposal;
    std::map<Backend, Code> code{};
    /// Tells which of the other sources' macros would change it: all words in its files; nothing if it pastes some.
    std::optional<std::set<std::string, std::less<>>> words{};
    std::set<std::string> read_by_host{}; ///< Macros, with those that give a block.
    std::vector<Diagnostic> notices{};
    std::vector<std::pair<Target, Diagnostic>> refusals{}; ///< Of the targets that do not take it.
    std::set<Backend> uncompared{};                        ///< Where no full compiler vouches for the code.
    std::exception_ptr fault{};                            ///< If no compiler takes it.
  };

  /// `sources` are all that one might have to link.
  Survey(const Trial& trial, const std::vector<Source>& sources) : trial_(trial), links_(trial, sources) {}

  /// `targets` are one for each vendor, the likeliest first. The source may have other bounds on the `further` ones.
  [[nodiscard]] Result run(const Source& source, const std::vector<Target>& targets,
                           const std::vector<Target>& further) const;

private:
  struct Attempt {
    Proposal proposal;
    std::vector<std::optional<Image>> images{}; ///< For each target.
    std::vector<std::exception_ptr> faults{};   ///< Likewise.

    /// Of two, the greater is better.
    [[nodiscard]] std::vector<bool> built() const;
    [[nodiscard]] bool is_anywhere() const;
  };

  /// Changes the proposal as the compiler's errors suggest.
  [[nodiscard]] Image compile_by_any_means(Proposal& proposal, const Target& target) const;
  /// Goes on with the targets that it has not tried.
  [[nodiscard]] Attempt attempt(Attempt so_far, std::span<const Target> targets) const;
  /// Whether the run-time compiler builds the same code wherever the full one builds any.
  [[nodiscard]] bool agrees(const Attempt& quick, const Attempt& full) const;
  void require_no_full_compiler(const Attempt& quick, const Attempt& full) const;
  [[nodiscard]] Attempt choose(const Source& source, std::span<const Target> targets, Result& result) const;
  /// `plain` with as much of `wanted`'s standard and macros as leaves the code of its images as it is.
  [[nodiscard]] Proposal with_same_code(Proposal plain, const Proposal& wanted, const std::vector<Image>& images) const;
  /// Builds its defaults, with other entries until the compilers take them. A kernel that none names loses its entry.
  [[nodiscard]] std::vector<FoundKernel> named_kernels(Proposal proposal, const std::vector<Target>& targets) const;
  void settle(Result& result, const FilesOf& files, const std::vector<Image>& images) const;
  void read_further(Result& result, const std::vector<Target>& targets, const Target& target) const;

  const Trial& trial_;
  LinkFinder links_;
};

} // namespace kiln::cli::init
