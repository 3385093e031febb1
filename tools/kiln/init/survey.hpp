#pragma once

#include "tools/kiln/init/draft.hpp"

#include <kiln/compile.hpp>

namespace kiln::cli::init {

/// Finds a source's kernels, and a way to compile it, by trying the compilers. Thread-safe.
class Survey {
public:
  struct Result {
    Draft draft;
    std::vector<Diagnostic> notices{};
    std::exception_ptr fault{}; ///< If no compiler takes it.
  };

  /// `files` are all that a source might have to link.
  Survey(std::string name, Words files, CompileOptions options);

  /// Whether every compiler of its vendor that is installed knows it.
  [[nodiscard]] bool can_compile_for(const std::string& name) const;
  /// `targets` are one for each vendor, the likeliest first.
  [[nodiscard]] Result run(const Source& source, const std::vector<Target>& targets) const;

private:
  struct Attempt {
    Draft draft;
    std::vector<std::exception_ptr> faults{}; ///< For each target.

    /// Of two, the greater is better.
    [[nodiscard]] std::vector<bool> built() const;
  };

  [[nodiscard]] Image compile(const Draft& draft, const Target& target, bool to_list) const;
  [[nodiscard]] std::vector<DraftKernel> list(const Draft& draft, const Target& target) const;
  /// Changes the draft as the compiler's errors suggest.
  [[nodiscard]] std::vector<DraftKernel> list_by_any_means(Draft& draft, const Target& target) const;
  [[nodiscard]] std::optional<Words> find_links(Draft draft, const Target& target) const;
  [[nodiscard]] Attempt attempt(Draft draft, const std::vector<Target>& targets) const;
  void read_bounds(Result& result, const Target& target) const;

  std::string name_;
  Words files_;
  Compiler compiler_;
};

} // namespace kiln::cli::init
