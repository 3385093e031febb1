#include "rtc/backend/llvm_text.hpp"

#include "src/support/text.hpp"

#include <algorithm>
#include <array>

namespace kiln::rtc::llvm_text {
namespace {

constexpr std::size_t none = std::string_view::npos;

/// Symbols without their `@`, and registers with their `%`.
Flow::Words values_in(std::string_view text) {
  Flow::Words values;
  for (std::size_t at = text.find_first_of("@%\""); at != none; at = text.find_first_of("@%\"", at + 1)) {
    if (text[at] == '"') {
      at = std::min(text.find('"', at + 1), text.size());
      continue;
    }
    const std::string_view name = name_at(text, at);
    values.push_back(text[at] == '@' ? name : std::string_view(&text[at], name.data() + name.size()));
  }
  return values;
}

/// Of `@name = internal addrspace(1) global i32 0`, the words up to `global`. Empty for anything else.
std::string_view mutable_head(std::string_view line) {
  const std::size_t kind = line.starts_with('@') ? line.find(" global ") : none;
  if (kind == none || line.find(" constant ") < kind) return "";
  const std::string_view head = line.substr(0, kind + 1);
  const bool is_shared = has(head, "addrspace(3)") || has(head, "thread_local");
  return is_shared ? "" : head;
}

Flow::Kind kind_of_data(std::string_view line) {
  const std::string_view name = name_at(line, 0);
  const std::string_view head = line.substr(0, std::min(line.find(" global "), line.find(" constant ")));
  // One with a number for its name is the device library's heap. Shared memory does not outlive a kernel.
  if (name.empty() || is_digit(name.front()) || name.starts_with("_ZT") || has(head, "addrspace(3)") ||
      has(head, "thread_local") || (has(head, " private ") && !name.starts_with("_Z")))
    return Flow::Kind::literal;
  return mutable_head(line).empty() || has(head, "addrspace(4)") ? Flow::Kind::constant : Flow::Kind::variable;
}

bool is_narrow(std::string_view load) {
  const std::string_view type = load.substr(load.rfind(' ') + 1);
  return std::ranges::count(std::array{"i1", "i16", "i32", "half", "bfloat", "float", "double"}, type) != 0;
}

/// Where the arguments of a call open: at the first parenthesis that follows a name.
std::size_t arguments_at(std::string_view call, std::string_view& callee) {
  for (const std::string_view value : values_in(call)) {
    const auto end = static_cast<std::size_t>(value.data() - call.data()) + value.size();
    callee = value;
    if (call.substr(end).starts_with('(')) return end + 1;
    if (call.substr(end).starts_with("\"(")) return end + 2;
  }
  return none;
}

class Reader {
public:
  Flow read(std::string_view module) && {
    const std::vector<std::string_view> lines = split(module, '\n');
    for (const std::string_view line : lines) declare(line);
    std::string_view function;
    for (const std::string_view line : lines) {
      if (line.starts_with('@')) {
        flow_.body_of(name_at(line, 0)).keep_here(values_in(line.substr(line.find(" = "))));
        // A constructor may be another's alias.
        if (has(line.substr(0, line.find('"')), " alias "))
          flow_.body_of(name_at(line, 0)).call("", values_in(line).back(), {});
      } else if (line.starts_with("define ")) {
        on_stack_.clear();
        const std::vector<std::string_view> parameters = operands_in(line.substr(arguments_at(line, function)));
        for (std::size_t at = 0; at < parameters.size(); ++at)
          for (const std::string_view name : values_in(parameters[at]))
            flow_.body_of(function).take_parameter(at, name);
      } else if (line.starts_with("  ")) {
        add(flow_.body_of(function), trim(line));
      }
    }
    return std::move(flow_);
  }

private:
  void declare(std::string_view line) {
    using Kind = Flow::Kind;
    if (line.starts_with('@')) flow_.declare(name_at(line, 0), kind_of_data(line), false);
    if (!line.starts_with("define ") && !line.starts_with("declare ")) return;
    std::string_view name;
    const std::string_view parameters = line.substr(arguments_at(line, name));
    flow_.declare(name, has(line, " amdgpu_kernel ") ? Kind::kernel : Kind::function, line.starts_with("define "));
    if (line.starts_with("declare ")) declared_[name] = operands_in(parameters);
  }

  void add_call(Flow::Body& body, std::string_view result, std::string_view text) const {
    std::string_view callee;
    const std::size_t open = has(text, " asm ") ? none : arguments_at(text, callee);
    if (open == none) return body.lose(values_in(text));
    const auto declared = declared_.find(callee);
    std::vector<Flow::Words> arguments;
    for (const std::string_view operand : operands_in(text.substr(open))) {
      const std::size_t at = arguments.size();
      const std::string_view says =
          declared != declared_.end() && at < declared->second.size() ? declared->second[at] : "";
      Flow::Words& values = arguments.emplace_back(values_in(operand));
      if (!has(says, "readonly") && !has(says, "readnone") && !callee.starts_with("llvm.amdgcn.is.") &&
          !callee.starts_with("llvm.dbg.") && !callee.starts_with("llvm.lifetime."))
        continue;
      // As memchr does, it may return what it only reads.
      if (!result.empty() && !has(says, "nocapture") && !has(says, "captures(none)")) body.copy(result, values);
      if (has(callee, "memcpy") || has(callee, "memmove")) body.lose_content(values);
      body.read(std::exchange(values, {}));
    }
    body.call(result, callee, arguments);
  }

  /// The variable on the stack that it surely points into; empty if none.
  [[nodiscard]] std::string_view on_stack(const Flow::Words& address) const {
    const auto found = address.empty() ? on_stack_.end() : on_stack_.find(address.back());
    return found == on_stack_.end() ? "" : found->second;
  }

  void add(Flow::Body body, std::string_view text) {
    std::string_view result;
    if (text.starts_with('%')) {
      result = values_in(text).front();
      text.remove_prefix(text.find(" = ") + 3);
    }
    const std::string_view opcode = text.substr(0, text.find(' '));
    const auto is = [&](std::initializer_list<std::string_view> names) {
      return std::ranges::count(names, opcode) != 0;
    };
    const std::vector<std::string_view> operands = operands_in(text);
    const auto values = [&](std::size_t at) { return at < operands.size() ? values_in(operands[at]) : Flow::Words(); };
    body.read(values_in(text));
    if (is({"call", "tail", "musttail", "notail", "invoke"})) {
      add_call(body, result, text);
    } else if (is({"store"})) {
      if (const std::string_view place = on_stack(values(1)); !place.empty())
        body.keep_on_stack(place, values(0));
      else
        body.lose(values(0));
      body.write(values(1));
    } else if (is({"atomicrmw", "cmpxchg"})) {
      body.write(values(0));
      body.lose(values(1));
      body.lose(values(2));
    } else if (is({"ret"})) {
      body.give_result(values(0));
    } else if (is({"sub"})) {
      body.subtract(result, values(0), values(1));
    } else if (is({"load"})) {
      if (!is_narrow(operands.front())) body.load(result, values(1));
    } else if (is({"icmp"})) {
      body.copy("compared", values_in(text));
    } else if (!result.empty()) {
      if (is({"alloca"})) on_stack_[result] = result;
      if (is({"getelementptr", "addrspacecast", "bitcast"}))
        on_stack_[result] = on_stack(values(is({"getelementptr"}) ? 1 : 0));
      body.copy(result, values_in(text));
    }
  }

  Flow flow_;
  std::map<std::string_view, std::string_view> on_stack_;              ///< For the present function's registers.
  std::map<std::string_view, std::vector<std::string_view>> declared_; ///< Each parameter, with its attributes.
};

} // namespace

std::string_view name_at(std::string_view text, std::size_t at) {
  text.remove_prefix(at + 1);
  if (text.starts_with('"')) return text.substr(1, text.find('"', 1) - 1);
  const auto continues = [](char c) { return continues_identifier(c) || c == '.' || c == '$' || c == '-'; };
  return {text.begin(), std::ranges::find_if_not(text, continues)};
}

std::string with_variables_kept(std::string_view module) {
  std::string text;
  for (const std::string_view line : split(module, '\n')) {
    const std::string_view head = mutable_head(line);
    text.append(replace_all(std::string(head), " = internal ", " = ")).append(line.substr(head.size())) += '\n';
  }
  return text;
}

Flow flow_of(std::string_view module) { return Reader().read(module); }

} // namespace kiln::rtc::llvm_text
