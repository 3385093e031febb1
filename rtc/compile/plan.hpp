#pragma once

#include "rtc/cache/recipe.hpp"
#include "rtc/compile/conditionals.hpp"
#include "src/emit/wrapper.hpp"
#include "src/source/builtin.hpp"
#include "src/source/tree.hpp"

#include <deque>

namespace kiln::rtc {

/// Kernels of one source that are compiled together into one binary.
struct Unit {
  std::shared_ptr<const source::Closure> closure;
  emit::View view;
  std::vector<std::size_t> kernels{};  ///< Into `Resolved::kernels`.
  std::vector<std::size_t> siblings{}; ///< The source's other kernels, whose bodies are left out.
  std::string source_path{};           ///< As its first kernel names the source; twins have the same.
  bool has_twins = false;              ///< The source makes other binaries too.
  bool is_shard = false;               ///< Some of those only so that they compile in parallel.
  std::vector<emit::Macro> macros{};
  const source::BuiltinClosure* builtins = nullptr;
  std::string wrapper{};
  Recipe recipe{};
  std::vector<Diagnostic> warnings{}; ///< kiln's own.

  [[nodiscard]] const params::Kernel& kernel(std::size_t index) const { return view.resolved.kernels[index]; }
  /// For what its kernels have in common.
  [[nodiscard]] const params::Kernel& first() const { return kernel(kernels.front()); }
  [[nodiscard]] const source::File& source() const { return *closure->files.front(); }
  /// The program's constants, and those of the kernels that it sees.
  [[nodiscard]] std::vector<const params::Constant*> constants() const;
};

struct Request {
  Settings settings;
  std::vector<std::string> kernels{}; ///< Empty: all that can be built.
  std::vector<std::pair<std::string, std::string>> memory_files{};
};

/// The binaries that a request needs, and all that decides each. It reads the sources, but no compiler.
class Plan {
public:
  /// Throws InputError.
  Plan(Request request, bool assembly);

  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const source::Tree& tree() const { return tree_; }
  [[nodiscard]] std::deque<Unit>& units() { return units_; }
  [[nodiscard]] const std::deque<Unit>& units() const { return units_; }

private:
  [[nodiscard]] std::vector<bool> select(const std::vector<std::string>& names) const;
  [[nodiscard]] std::vector<std::size_t> visible_kernels(const source::Closure& closure, std::vector<std::size_t> own);
  [[nodiscard]] bool is_one_source(const params::Kernel& a, const params::Kernel& b);
  void add_source(const std::vector<std::size_t>& own, const std::vector<bool>& wanted);
  void complete(Unit& unit);

  Settings settings_;
  const params::Resolved& resolved_;
  bool assembly_;
  source::Tree tree_;
  Conditionals conditionals_;
  source::NameSet kernel_names_;
  std::map<const source::File*, std::vector<std::size_t>> named_in_;
  std::map<std::set<std::string>, source::BuiltinClosure> builtins_;
  std::deque<Unit> units_;
};

} // namespace kiln::rtc
