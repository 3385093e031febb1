#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace kiln::rtc {

/// The text of an LLVM module, which clang writes for AMD and for the CPU. All views are into that text.
class LlvmModule {
public:
  /// A variable, a function or an alias.
  struct Global {
    std::string_view symbol{};
    std::string_view text{}; ///< All of it, a function's body included.
    /// Its linkage and the like: of a variable up to `global` or `constant`, of a function up to its name.
    std::string_view head{};
    std::string_view attribute_group{}; ///< The number in a function's `#N`.
    bool is_function = false;
    bool is_defined = false;
    std::vector<std::string_view> calls{};
    std::vector<std::string_view> mentions{}; ///< In any other way.
    bool calls_indirectly = false;

    [[nodiscard]] bool has(std::string_view word) const { return head.find(word) != std::string_view::npos; }
    [[nodiscard]] bool is_const() const { return head.ends_with(" constant") && !has("externally_initialized"); }
  };

  explicit LlvmModule(std::string_view text);

  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] const std::vector<Global>& globals() const { return globals_; }
  /// Null if there is none.
  [[nodiscard]] const Global* find(std::string_view symbol) const;
  /// What stands between the braces of a function's group.
  [[nodiscard]] std::string_view attributes(const Global& function) const;

  /// The text with other heads for some internal variables, so that the optimiser neither folds nor drops them.
  /// `head_for` gives nothing for one that stays. `suffix` keeps the names apart from those of other sources.
  [[nodiscard]] std::string with_variables_exported(const std::function<std::string(const Global&)>& head_for,
                                                    std::string_view suffix) const;

private:
  std::string_view text_;
  std::vector<Global> globals_;
  std::map<std::string_view, std::size_t> by_symbol_;
  std::map<std::string_view, std::string_view> groups_;
};

/// Without the suffix that a private name gets when it is exported or compiled for a link.
[[nodiscard]] std::string source_name_of_llvm(std::string_view symbol);

} // namespace kiln::rtc
