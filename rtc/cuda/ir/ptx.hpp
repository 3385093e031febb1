#pragma once

#include "rtc/toolchain/symbol_graph.hpp"

#include <functional>
#include <map>
#include <set>

namespace kiln::rtc::cuda {

/// What stands at the top level of a module of PTX. All views are into its text.
class Ptx {
public:
  using Words = std::vector<std::string_view>;

  /// A kernel, a function, a variable or a debugger's section.
  struct Declaration {
    std::string_view name{}; ///< Empty for a section.
    std::string_view text{}; ///< All of it.
    Words head{};            ///< Up to its body or its initial value.
    std::string_view body{}; ///< From the `{` or the `=` on; empty if it has neither.
    SymbolGraph::Node node{};
    std::string_view file{}; ///< The number in its first `.loc`.
    bool calls_null = false; ///< That is what nvcc makes of a call to a host function.
    unsigned grid_marks = 0; ///< A bit for each kind of instruction that a grid's barrier takes.

    [[nodiscard]] bool has(std::string_view word) const;
    [[nodiscard]] bool is_kernel() const { return has(".entry"); }
    [[nodiscard]] bool is_variable() const;
    /// What its body calls or names.
    [[nodiscard]] Words names() const;
    /// The bytes of a variable, or of each of a kernel's parameters.
    [[nodiscard]] std::vector<std::uint64_t> sizes() const;
    /// A directive after a kernel's parameters, such as `.maxntid 8, 8`: its text and its numbers. Empty if absent.
    [[nodiscard]] std::pair<std::string_view, std::vector<int>> directive(std::string_view word) const;
  };

  explicit Ptx(std::string_view text);

  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] const std::vector<Declaration>& declarations() const { return declarations_; }
  /// The definition if there is one, else the declaration, else null.
  [[nodiscard]] const Declaration* find(std::string_view name) const;
  /// Whether anything but its own declarations names it.
  [[nodiscard]] bool is_referenced(std::string_view name, bool by_a_debugger = true) const;
  /// The name of the file with this number.
  [[nodiscard]] std::string_view file(std::string_view number) const;
  /// Whether the kernel, or a function that it leads to, waits for the whole grid.
  [[nodiscard]] bool syncs_grid(std::string_view kernel) const;
  /// Variables in global memory are writable, but for those that `is_constant` takes.
  [[nodiscard]] SymbolGraph graph(const std::function<bool(const Declaration&)>& is_constant) const;

private:
  std::string_view text_;
  std::vector<Declaration> declarations_;
  std::unordered_map<std::string_view, std::size_t> by_name_;
  std::unordered_map<std::string_view, bool> referenced_; ///< With whether code or data does so.
  std::map<std::string_view, std::string_view> files_;
};

/// `start` and all names that it leads to. `visit` gets each once, and gives those that follow it.
std::set<std::string_view> follow_names(std::string_view start,
                                        const std::function<Ptx::Words(std::string_view)>& visit);

/// The functions and variables that it uses and that neither it nor the driver defines.
[[nodiscard]] Ptx::Words undefined_in(const Ptx& ptx);

/// Without what compilers, the linker and kiln add to a symbol.
[[nodiscard]] std::string source_name(std::string_view symbol);

} // namespace kiln::rtc::cuda
