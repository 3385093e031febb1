#pragma once

#include "tools/kiln/init/code.hpp"
#include "tools/kiln/init/links.hpp"

namespace kiln::cli::init {

/// Finds a source's kernels, and a way to compile it, by trying the compilers. Thread-safe.
class Survey {
public:
  struct Result {
    Draft draft;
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
    Draft draft;
    std::vector<std::optional<Image>> images{}; ///< For each target.
    std::vector<std::exception_ptr> faults{};   ///< Likewise.

    /// Of two, the greater is better.
    [[nodiscard]] std::vector<bool> built() const;
    [[nodiscard]] bool is_anywhere() const;
  };

  /// Changes the draft as the compiler's errors suggest.
  [[nodiscard]] Image compile_by_any_means(Draft& draft, const Target& target) const;
  [[nodiscard]] Attempt attempt(Draft draft, const std::vector<Target>& targets) const;
  /// Whether `one` builds the same code wherever `reference` builds any.
  [[nodiscard]] bool agrees(const Attempt& one, const Attempt& reference) const;
  void require_no_full_compiler(const Attempt& quick, const Attempt& full) const;
  /// Wherever `full` builds, the same under C++20.
  [[nodiscard]] Attempt under_newer_standard(const Attempt& full, const std::vector<Target>& targets) const;
  [[nodiscard]] Attempt choose(const Source& source, const std::vector<Target>& targets, Result& result) const;
  void read_launches(Result& result, const Target& target) const;
  void read_further(Result& result, const Target& target) const;

  const Trial& trial_;
  LinkFinder links_;
};

} // namespace kiln::cli::init
