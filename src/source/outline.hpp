#pragma once

#include "src/source/scan.hpp"

#include <set>

namespace kiln::source {

/// A function defined at namespace scope. Offsets and views are into the scan's code.
struct Function {
  std::string_view name;
  std::string_view head;        ///< All before its body.
  std::size_t body_begin = 0;   ///< At its `{`.
  std::size_t body_end = 0;     ///< Past its `}`.
  std::size_t after_global = 0; ///< Past its `__global__`; 0 unless it is a kernel.
  bool has_bounds = false;
  bool is_inline = false;
  /// Its head followed by `;` declares it, and nothing but a call needs its body.
  bool declarable = false;
  /// No directive in its body has an effect outside it.
  bool removable = false;
  std::vector<std::string_view> words{}; ///< In its body, each once.
};

/// A variable at namespace scope that is not plainly const or shared.
struct Variable {
  std::string_view name;
  std::string_view head;       ///< Its statement up to the name.
  std::size_t after_space = 0; ///< Past its `__device__`, `__managed__` or `__constant__`; 0 if none is spelled out.
  bool constant = false;
};

/// The namespace-scope declarations of a file, as far as they show without preprocessing.
struct Outline {
  /// With `heads_only` it is quick enough for a warm start, and its lists of words are incomplete.
  explicit Outline(const Scan& scan, bool heads_only = false);

  /// Empty if the file's braces do not pair up, as when both branches of an `#if` open one.
  std::vector<Function> functions;
  std::vector<Variable> variables;
  /// The names of the const ones, and of classes' static const members.
  std::set<std::string_view> constants;
  /// The kernels that a declaration with no body gives launch bounds.
  std::set<std::string_view> bounded_elsewhere;
  /// All words outside those functions' names and bodies, directives included.
  std::set<std::string_view> other_words;
  /// The words of each statement that may declare a variable that is not const, and of each macro.
  std::set<std::string_view> mutable_words;
  /// The offset of the first `static` local that is neither const nor shared; npos if there is none.
  std::size_t static_local = std::string_view::npos;
  /// Whether it may declare anything that kernels can write, or hand each other a function's address, which holds
  /// in one binary only. Anything unclear counts.
  bool may_hold_state = false;
};

/// The last name in a qualified name or template-id: `k` for `a::k<b::c>` and for `k(float*)`.
[[nodiscard]] std::string_view unqualified(std::string_view name);

} // namespace kiln::source
