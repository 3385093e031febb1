#include "rtc/cuda/compiler/ptx_state.hpp"

#include "rtc/backend/flow.hpp"
#include "rtc/cuda/compiler/ptx_module.hpp"
#include "rtc/cuda/compiler/report.hpp"
#include "src/support/text.hpp"

#include <algorithm>
#include <array>
#include <span>

namespace kiln::rtc::cuda {
namespace {

using Words = Flow::Words;

/// What counts as a write.
enum class Counts { stores, plain_loads_too };

struct Operand {
  Words words{};
  bool is_address = false;
};

std::vector<Operand> operands_of(std::span<const std::string_view> words) {
  std::vector<Operand> operands(1);
  int depth = 0;
  for (const std::string_view word : words) {
    if (word == "[") operands.back().is_address = true;
    if (word == "[" || word == "{" || word == "(") ++depth;
    if (word == "]" || word == "}" || word == ")") --depth;
    if (word == "," && depth == 0) operands.emplace_back();
    if (starts_identifier(word[0]) || word[0] == '%' || word[0] == '$') operands.back().words.push_back(word);
  }
  return operands;
}

bool is_narrow(std::string_view load) {
  return load.find(".v2") == std::string_view::npos && load.find(".v4") == std::string_view::npos &&
         (load.ends_with("16") || load.ends_with("32") || load.ends_with(".f64"));
}

/// String literals, virtual tables and the math library's tables.
bool is_compilers_own(std::string_view symbol) {
  return std::ranges::any_of(std::array{"$", "_$", "_ZT", "__unnamed_", "__cudart_", "__const_$", "__T", "__nv_cvt"},
                             [&](const char* start) { return symbol.starts_with(start); });
}

/// Follows one function.
class FunctionReader {
public:
  FunctionReader(Flow& flow, const Declaration& function, Counts counts)
      : body_(flow.body_of(function.name())), counts_(counts) {
    const auto name = std::ranges::find(function.head, function.name());
    body_.give_result(operands_of({function.head.begin(), name}).front().words);
    parameters_ = operands_of({name + 1, function.head.end()}).front().words;
    for (std::size_t at = 0; at < parameters_.size(); ++at) body_.take_parameter(at, parameters_[at]);
  }

  void add(std::span<const std::string_view> words) {
    if (words.size() > 2 && words[0] == "@") words = words.subspan(words[1] == "!" ? 3 : 2);
    if (words.size() < 2 || words[0].starts_with('.')) return;
    const std::string_view opcode = words[0];
    const auto is = [&](std::initializer_list<std::string_view> names) {
      return std::ranges::count(names, opcode.substr(0, opcode.find('.'))) != 0;
    };
    const std::vector<Operand> operands = operands_of(words.subspan(1));
    body_.read({words.begin(), words.end()});
    if (is({"call"})) return add_call(operands, words[1] == "(");
    if (is({"ld", "st"}) && opcode.find(".param") != std::string_view::npos) return add_parameter(operands, is({"st"}));
    if (is({"mov"}) && std::ranges::count(parameters_, words.back()) != 0) body_.lose({words.back()}); // Its address.
    if (counts_ == Counts::plain_loads_too && is({"ld"}) && opcode.find(".global") != std::string_view::npos &&
        opcode.find(".nc") == std::string_view::npos)
      return add_store(operands, false);
    if (words.back().starts_with("__local_depot")) body_.point_to_stack(words.back());
    if (is({"ld", "ldu"}) && operands.size() > 1 && !is_narrow(opcode))
      for (const std::string_view result : operands.front().words) body_.load(result, operands[1].words);
    if (is({"st"}) && operands.size() > 1 &&
        (opcode.find(".local") != std::string_view::npos || operands.front().words == Words{"%SP"}))
      return body_.keep_on_stack("", operands[1].words);
    if (is({"ld", "ldu", "ldmatrix", "prefetch", "prefetchu", "setp", "set", "isspacep"}) ||
        opcode.starts_with("wmma.load"))
      return;
    if (std::ranges::any_of(operands, &Operand::is_address))
      return add_store(operands, opcode.starts_with("cp.async.c"));
    for (const std::string_view result : operands.front().words) {
      if (is({"sub"}) && operands.size() == 3)
        body_.subtract(result, operands[1].words, operands[2].words);
      else
        for (const Operand& operand : std::span(operands).subspan(1)) body_.copy(result, operand.words);
    }
  }

private:
  /// Each call has its own `param0` and `retval0`, so they are numbered.
  std::string_view numbered(std::string_view name) {
    const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
    if (stem != "param" && stem != "retval") return name;
    return *names_.insert(std::string(name) + '#' + std::to_string(calls_ - (stem == "retval" ? 1 : 0))).first;
  }

  void add_parameter(const std::vector<Operand>& operands, bool stores) {
    if (operands.size() < 2) return;
    for (const std::string_view to : operands[0].words)
      for (const std::string_view from : operands[1].words)
        body_.copy(stores ? numbered(to) : to, {stores ? from : numbered(from)});
  }

  /// `call (retval0), f, (param0, param1)`
  void add_call(std::span<const Operand> operands, bool has_result) {
    const Words& result = operands.front().words;
    operands = operands.subspan(has_result ? 1 : 0);
    if (operands.empty() || operands.front().words.empty()) return;
    std::vector<Words> arguments;
    if (operands.size() > 1)
      for (const std::string_view word : operands[1].words) arguments.push_back({numbered(word)});
    ++calls_;
    if (operands.front().words.front() == "vprintf") return; // It only reads.
    body_.call(has_result && !result.empty() ? numbered(result.front()) : "", operands.front().words.front(),
               arguments);
  }

  /// Any instruction on memory that is not known to be a load.
  void add_store(const std::vector<Operand>& operands, bool only_to_first) {
    for (const Operand& operand : std::span(operands).first(only_to_first ? 1 : operands.size())) {
      if (operand.is_address)
        body_.write(operand.words);
      else if (&operand != &operands.front())
        body_.lose(operand.words);
    }
  }

  Flow::Body body_;
  Counts counts_;
  Words parameters_;
  int calls_ = 0;
  std::set<std::string> names_;
};

Flow flow_of(const std::vector<Declaration>& all, Counts counts) {
  using Kind = Flow::Kind;
  Flow flow;
  for (const Declaration& each : all) {
    if (each.has(".entry") || each.has(".func"))
      flow.declare(each.name(), each.has(".entry") ? Kind::kernel : Kind::function, each.has_body);
    else if (each.has(".global") || each.has(".const"))
      flow.declare(each.name(), is_compilers_own(each.name()) ? Kind::literal
                                : each.has(".const")          ? Kind::constant
                                                              : Kind::variable);
  }
  for (const Declaration& each : all) {
    if (!flow.knows(each.name()) || each.name().empty()) continue; // A section, say.
    if (each.has_body) {
      FunctionReader reader(flow, each, counts);
      for (const Statement& statement : each.body) reader.add(statement);
    } else if (each.has("=")) {
      Words symbols;
      std::copy_if(std::ranges::find(each.head, "="), each.head.end(), std::back_inserter(symbols),
                   [&](std::string_view word) { return flow.knows(word); });
      flow.body_of(each.name()).keep_here(symbols);
    }
  }
  return flow;
}

std::vector<std::string> all_kernels(const std::vector<Declaration>& all) {
  std::vector<std::string> kernels;
  for (const Declaration& each : all)
    if (each.has(".entry")) kernels.emplace_back(each.name());
  return kernels;
}

} // namespace

std::vector<Use> uses_in(std::string_view ptx, const std::vector<std::string>& kernels, bool is_object) {
  return flow_of(declarations_in(ptx), Counts::stores).uses(kernels, is_object, source_name);
}

std::vector<Use> static_locals_in(std::string_view ptx, const std::vector<std::string>& kernels) {
  const std::string_view code = ptx.substr(0, ptx.find(".section\t.debug_"));
  std::vector<Use> uses =
      flow_of(declarations_in(code), Counts::stores).uses(kernels, false, [](std::string_view symbol) {
        return symbol.find("_ZZ") == std::string_view::npos ? std::string() : source_name(symbol);
      });
  std::erase_if(uses, [](const Use& use) { return use.is_function || use.name.empty(); });
  return uses;
}

std::vector<std::string> state_in(std::string_view ptx) {
  const std::vector<Declaration> all = declarations_in(ptx);
  std::set<std::string> state;
  std::set<std::string> elsewhere;
  for (const Declaration& each : all) {
    const std::string name = source_name(each.name());
    if (each.has(".extern")) elsewhere.insert(name);
    if (each.has(".global") && each.has(".visible") && !is_compilers_own(each.name())) state.insert(name);
  }
  for (const Use& use : flow_of(all, Counts::stores).uses(all_kernels(all), true, source_name))
    if (use.changes() && !elsewhere.contains(use.name)) state.insert(use.name);
  return {state.begin(), state.end()};
}

void note_accesses(std::string_view ptx, bool is_linked, std::vector<OutputVariable>& variables) {
  const std::vector<Declaration> all = declarations_in(ptx);
  const auto note = [&](Counts counts, bool OutputVariable::* member) {
    for (const Use& use : flow_of(all, counts).uses(all_kernels(all), false, source_name))
      for (OutputVariable& variable : variables) variable.*member |= use.is_written && variable.name == use.name;
  };
  note(Counts::plain_loads_too, &OutputVariable::is_mutable);
  if (is_linked) note(Counts::stores, &OutputVariable::written);
}

} // namespace kiln::rtc::cuda
