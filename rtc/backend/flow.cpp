#include "rtc/backend/flow.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

namespace kiln::rtc {
namespace {

// No symbol or register has such a name.
constexpr const char* written = " written";
constexpr const char* lost = " lost";
constexpr const char* stack = " stack";
constexpr const char* any_function = " "; // For the parameters and the result of a call through a pointer.

std::string parameter_of(std::string_view function, std::size_t index) {
  return fmt::format("{} parameter {}", function, index);
}

std::string result_of(std::string_view function) { return fmt::format("{} the result", function); }

} // namespace

std::string Flow::Body::node(std::string_view word) {
  if (!flow_.knows(word)) return fmt::format("{} {}", symbol_, word);
  flow_.symbols_[symbol_].mentions.emplace(word);
  return std::string(word);
}

void Flow::Body::join(const Words& from, const std::string& to, Carries carries) {
  for (const std::string_view word : from) flow_.symbols_[symbol_].edges.push_back({node(word), to, carries});
}

void Flow::Body::read(const Words& words) {
  for (const std::string_view word : words)
    if (flow_.knows(word)) (void)node(word);
}

void Flow::Body::copy(std::string_view to, const Words& from) { join(from, node(to)); }

void Flow::Body::subtract(std::string_view to, const Words& left, const Words& right) {
  Edge edge{.from = "", .to = node(to)};
  for (const std::string_view word : right) edge.subtrahends.push_back(node(word));
  for (const std::string_view word : left) {
    edge.from = node(word);
    flow_.symbols_[symbol_].edges.push_back(edge);
  }
}

void Flow::Body::write(const Words& address) { join(address, written); }

void Flow::Body::lose(const Words& words) { join(words, lost); }

void Flow::Body::keep_on_stack(std::string_view place, const Words& words) {
  join(words, lost, Carries::variables);
  join(words, place.empty() ? stack : node(place), Carries::functions);
}

void Flow::Body::point_to_stack(std::string_view to) {
  flow_.symbols_[symbol_].edges.push_back({stack, node(to), Carries::functions});
}

void Flow::Body::keep_here(const Words& words) {
  join(words, lost, Carries::variables);
  join(words, symbol_, Carries::functions);
}

void Flow::Body::load(std::string_view to, const Words& address) { join(address, node(to), Carries::functions); }

void Flow::Body::lose_content(const Words& address) { join(address, lost, Carries::functions); }

void Flow::Body::call(std::string_view result, std::string_view callee, const std::vector<Words>& arguments) {
  read({callee});
  const auto known = flow_.symbols_.find(callee);
  if (known == flow_.symbols_.end()) {
    flow_.symbols_[symbol_].calls_indirectly = true;
    for (std::size_t at = 0; at < arguments.size(); ++at) {
      join(arguments[at], lost, Carries::variables);
      join(arguments[at], parameter_of(any_function, at), Carries::functions);
    }
    if (!result.empty())
      flow_.symbols_[symbol_].edges.push_back({result_of(any_function), node(result), Carries::functions});
    return;
  }
  flow_.symbols_[symbol_].callees.emplace(callee);
  const bool is_here = known->second.is_defined;
  for (std::size_t at = 0; at < arguments.size(); ++at) join(arguments[at], is_here ? parameter_of(callee, at) : lost);
  if (is_here && !result.empty()) flow_.symbols_[symbol_].edges.push_back({result_of(callee), node(result)});
}

void Flow::Body::take_parameter(std::size_t index, std::string_view name) {
  Symbol& own = flow_.symbols_[symbol_];
  own.parameters = std::max(own.parameters, index + 1);
  own.edges.push_back({parameter_of(symbol_, index), node(name)});
}

void Flow::Body::give_result(const Words& words) { join(words, result_of(symbol_)); }

void Flow::declare(std::string_view symbol, Kind kind, bool is_defined) {
  Symbol& known = symbols_.try_emplace(std::string(symbol), Symbol{.is_defined = false}).first->second;
  known.kind = kind;
  known.is_defined = known.is_defined || is_defined;
}

std::set<std::string_view> Flow::holders(std::string_view symbol, Carries kind, const Edges& edges) {
  const auto follow = [&](const auto& passes) {
    std::set<std::string_view> found{symbol};
    for (std::vector<std::string_view> open{symbol}; !open.empty();) {
      const auto [first, last] = edges.equal_range(open.back());
      open.pop_back();
      for (auto edge = first; edge != last; ++edge)
        if ((edge->second->carries == Carries::all || edge->second->carries == kind) && passes(*edge->second) &&
            found.insert(edge->second->to).second)
          open.emplace_back(edge->second->to);
    }
    return found;
  };
  const std::set<std::string_view> plain = follow([](const Edge& edge) { return edge.subtrahends.empty(); });
  return follow([&](const Edge& edge) {
    return std::ranges::none_of(edge.subtrahends, [&](const std::string& node) { return plain.contains(node); });
  });
}

std::vector<Use> Flow::uses(const std::vector<std::string>& kernels, bool is_object, NameOf name_of) const {
  std::vector<std::string_view> roots(kernels.begin(), kernels.end());
  for (const auto& [name, symbol] : symbols_)
    if (is_object && symbol.kind == Kind::function) roots.emplace_back(name);
  // A function that only a table names cannot run, unless something calls through a pointer or gets its address.
  const std::vector<Use> called = uses_from(roots, is_object, false, name_of);
  const auto may_call = [](const Use& use) { return use.is_function && (use.name.empty() || use.escapes); };
  return std::ranges::any_of(called, may_call) ? uses_from(roots, is_object, true, name_of) : called;
}

std::vector<Use> Flow::uses_from(const std::vector<std::string_view>& roots, bool is_object, bool through_pointers,
                                 NameOf name_of) const {
  std::map<std::string_view, const Symbol*> reached;
  std::set<std::string_view> entered;
  Edges edges;
  for (std::vector<std::string_view> open = roots; !open.empty();) {
    const auto found = symbols_.find(open.back());
    open.pop_back();
    if (found == symbols_.end() || !entered.insert(found->first).second) continue;
    const auto& [name, symbol] = *found;
    reached.emplace(name, &symbol);
    // On the CPU a root is a variable that holds its kernel's launcher, which only the host calls.
    if (symbol.kind < Kind::function && std::ranges::count(roots, name) != 0) {
      open.insert(open.end(), symbol.mentions.begin(), symbol.mentions.end());
      continue;
    }
    for (const std::string& other : symbol.mentions) {
      const auto target = symbols_.find(other);
      reached.emplace(target->first, &target->second);
      if (through_pointers || target->second.kind != Kind::function || symbol.callees.contains(other))
        open.emplace_back(other);
    }
    for (const Edge& edge : symbol.edges) edges.emplace(edge.from, &edge);
  }

  std::deque<Edge> unseen; // For callers that have only a function's address, or are in another object.
  for (const auto& [name, symbol] : reached) {
    if (symbol->kind != Kind::function || (!is_object && !edges.contains(name))) continue;
    unseen.push_back({result_of(name), lost, is_object ? Carries::all : Carries::variables});
    unseen.push_back({result_of(name), result_of(any_function), Carries::functions});
    for (std::size_t at = 0; at < symbol->parameters; ++at)
      unseen.push_back({parameter_of(any_function, at), parameter_of(name, at), Carries::functions});
  }
  for (const Edge& edge : unseen) edges.emplace(edge.from, &edge);

  std::vector<Use> found;
  for (const auto& [name, symbol] : reached) {
    if (symbol->calls_indirectly && entered.contains(name)) found.push_back({.is_function = true});
    const bool is_function = symbol->kind == Kind::function;
    if (symbol->kind == Kind::kernel || symbol->kind == Kind::literal) continue;
    if (is_function && !edges.contains(name)) continue; // It is only called.
    const std::set<std::string_view> places =
        holders(name, is_function ? Carries::functions : Carries::variables, edges);
    found.push_back({.name = name_of(name),
                     .is_function = is_function,
                     .is_written = !is_function && places.contains(written),
                     .escapes = places.contains(lost),
                     .is_const = symbol->kind == Kind::constant});
  }
  return found;
}

std::vector<std::string_view> operands_in(std::string_view text) {
  std::vector<std::string_view> operands;
  int depth = 0;
  std::size_t begin = 0;
  for (std::size_t at = 0; at < text.size() && depth >= 0; ++at) {
    if (std::string_view("([{").find(text[at]) != std::string_view::npos) ++depth;
    if (std::string_view(")]}").find(text[at]) != std::string_view::npos) --depth;
    if (depth < 0) text = text.substr(0, at);
    if (depth != 0 || text[at] != ',') continue;
    operands.push_back(text.substr(begin, at - begin));
    begin = at + 1;
  }
  operands.push_back(text.substr(begin));
  return operands;
}

} // namespace kiln::rtc
