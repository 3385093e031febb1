#pragma once

#include "rtc/backend/job.hpp"

#include <map>
#include <set>

namespace kiln::rtc {

/// Where the addresses of variables and functions go in a compiler's optimised code. A reader for each kind of
/// code fills it in. The order of instructions is ignored, so it may find a write that never happens.
class Flow {
  enum class Carries { all, variables, functions };

public:
  /// A literal is data that the source has no name for: a string, a virtual table.
  enum class Kind { variable, constant, literal, function, kernel };
  using NameOf = std::string (*)(std::string_view symbol);
  using Words = std::vector<std::string_view>;

  /// A function, or the initialiser of a variable. A word is a symbol or one of its own registers.
  class Body {
  public:
    /// A load from there, or any other use that takes the address nowhere.
    void read(const Words& words);
    void copy(std::string_view to, const Words& from);
    /// Of two addresses in one variable, this is no address.
    void subtract(std::string_view to, const Words& left, const Words& right);
    void write(const Words& address);
    /// To where it cannot be followed: memory, or code that is not here.
    void lose(const Words& words);
    // A variable's address is lost in any memory. A function's is followed through the stack and through tables,
    // since every object with virtual functions puts it there: what points to such memory counts as holding it.
    /// `place` points to the variable there; if that is not known it is empty, and `point_to_stack` leads to all.
    void keep_on_stack(std::string_view place, const Words& words);
    void point_to_stack(std::string_view to);
    /// In the initialiser of a variable.
    void keep_here(const Words& words);
    /// A load that is wide enough for an address, or may be part of a copy.
    void load(std::string_view to, const Words& address);
    /// As by `memcpy` to some other place.
    void lose_content(const Words& address);

    /// `callee` may be a register.
    void call(std::string_view result, std::string_view callee, const std::vector<Words>& arguments);
    void take_parameter(std::size_t index, std::string_view name);
    void give_result(const Words& words);

  private:
    friend class Flow;
    Body(Flow& flow, std::string_view symbol) : flow_(flow), symbol_(symbol) {}
    [[nodiscard]] std::string node(std::string_view word);
    void join(const Words& from, const std::string& to, Carries carries = Carries::all);

    Flow& flow_;
    std::string symbol_;
  };

  /// All symbols come before the first body.
  void declare(std::string_view symbol, Kind kind, bool is_defined = true);
  [[nodiscard]] bool knows(std::string_view word) const { return symbols_.contains(word); }
  [[nodiscard]] Body body_of(std::string_view symbol) { return {*this, symbol}; }

  /// What these kernels, and all that they lead to, do with variables and with functions' addresses. In an object,
  /// a link may call any function too.
  [[nodiscard]] std::vector<Use> uses(const std::vector<std::string>& kernels, bool is_object, NameOf name_of) const;

private:
  struct Edge {
    std::string from;
    std::string to;
    Carries carries = Carries::all;
    std::vector<std::string> subtrahends{};
  };
  struct Symbol {
    Kind kind = Kind::function;
    bool is_defined = true;
    bool calls_indirectly = false;
    std::size_t parameters = 0;
    std::set<std::string> mentions{};
    std::set<std::string> callees{};
    std::vector<Edge> edges{};
  };
  using Edges = std::multimap<std::string_view, const Edge*>;

  [[nodiscard]] std::vector<Use> uses_from(const std::vector<std::string_view>& roots, bool is_object,
                                           bool through_pointers, NameOf name_of) const;
  [[nodiscard]] static std::set<std::string_view> holders(std::string_view symbol, Carries kind, const Edges& edges);

  std::map<std::string, Symbol, std::less<>> symbols_;
};

/// `a` and `f(b, c)` for `a, f(b, c)`.
[[nodiscard]] std::vector<std::string_view> operands_in(std::string_view text);

} // namespace kiln::rtc
