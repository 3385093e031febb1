#include "rtc/backend/flow.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

namespace kiln::rtc {
namespace {

// No symbol or register has such a name.
constexpr const char* written = " written";
constexpr const char* lost = " lost";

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

void Flow::Body::join(const Words& from, const std::string& to) {
  for (const std::string_view word : from) flow_.symbols_[symbol_].edges.push_back({node(word), to});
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

void Flow::Body::call(std::string_view result, std::string_view callee, const std::vector<Words>& arguments) {
  read({callee});
  const auto known = flow_.symbols_.find(callee);
  if (known == flow_.symbols_.end()) flow_.symbols_[symbol_].calls_indirectly = true;
  const bool is_here = known != flow_.symbols_.end() && known->second.is_defined;
  for (std::size_t at = 0; at < arguments.size(); ++at) join(arguments[at], is_here ? parameter_of(callee, at) : lost);
  if (is_here && !result.empty()) flow_.symbols_[symbol_].edges.push_back({result_of(callee), node(result)});
}

void Flow::Body::take_parameter(std::size_t index, std::string_view name) {
  flow_.symbols_[symbol_].edges.push_back({parameter_of(symbol_, index), node(name)});
}

void Flow::Body::give_result(const Words& words) { join(words, result_of(symbol_)); }

void Flow::declare(std::string_view symbol, Kind kind, bool is_defined) {
  Symbol& known = symbols_.try_emplace(std::string(symbol), Symbol{.is_defined = false}).first->second;
  known.kind = kind;
  known.is_defined = known.is_defined || is_defined;
}

std::set<std::string_view> Flow::holders(std::string_view symbol, const Edges& edges) {
  const auto follow = [&](const auto& passes) {
    std::set<std::string_view> found{symbol};
    for (std::vector<std::string_view> open{symbol}; !open.empty();) {
      const auto [first, last] = edges.equal_range(open.back());
      open.pop_back();
      for (auto edge = first; edge != last; ++edge)
        if (passes(*edge->second) && found.insert(edge->second->to).second) open.emplace_back(edge->second->to);
    }
    return found;
  };
  const std::set<std::string_view> plain = follow([](const Edge& edge) { return edge.subtrahends.empty(); });
  return follow([&](const Edge& edge) {
    return std::ranges::none_of(edge.subtrahends, [&](const std::string& node) { return plain.contains(node); });
  });
}

std::vector<Use> Flow::uses(const std::vector<std::string>& kernels, bool is_object,
                            std::string (*name_of)(std::string_view)) const {
  std::vector<std::string_view> open(kernels.begin(), kernels.end());
  for (const auto& [name, symbol] : symbols_)
    if (is_object && symbol.kind == Kind::function) open.emplace_back(name);
  std::map<std::string_view, const Symbol*> reached;
  Edges edges;
  while (!open.empty()) {
    const auto symbol = symbols_.find(open.back());
    open.pop_back();
    if (symbol == symbols_.end() || !reached.emplace(symbol->first, &symbol->second).second) continue;
    open.insert(open.end(), symbol->second.mentions.begin(), symbol->second.mentions.end());
    for (const Edge& edge : symbol->second.edges) edges.emplace(edge.from, &edge);
  }

  // What a function returns cannot be followed to a caller that has only its address, or is in another object.
  std::deque<Edge> results;
  for (const auto& [name, symbol] : reached)
    if (symbol->kind == Kind::function && (is_object || edges.contains(name)))
      results.push_back({result_of(name), lost});
  for (const Edge& edge : results) edges.emplace(edge.from, &edge);

  std::vector<Use> found;
  for (const auto& [name, symbol] : reached) {
    if (symbol->calls_indirectly) found.push_back({.is_function = true});
    if (symbol->kind != Kind::variable && symbol->kind != Kind::function) continue;
    const std::set<std::string_view> places = holders(name, edges);
    const bool is_function = symbol->kind == Kind::function;
    if (is_function && places.size() == 1) continue; // It is only called.
    found.push_back({.name = name_of(name),
                     .is_function = is_function,
                     .is_written = !is_function && places.contains(written),
                     .escapes = places.contains(lost)});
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
