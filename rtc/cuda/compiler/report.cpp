#include "rtc/cuda/compiler/report.hpp"

#include "rtc/backend/elf.hpp"
#include "rtc/cuda/compiler/cuda12.hpp"
#include "rtc/cuda/compiler/ptx.hpp"
#include "rtc/cuda/compiler/ptx_state.hpp"
#include "rtc/cuda/compiler/ptx_trim.hpp"
#include "src/support/text.hpp"

#include <algorithm>
#include <charconv>

namespace kiln::rtc::cuda {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

template <class T = int> T leading_number(std::string_view text) {
  text = trim(text);
  T number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

/// 32 for " registers" in "Used 32 registers"; 0 if the words are not there.
int number_before(std::string_view text, std::string_view words) {
  const std::size_t end = text.find(words);
  return end == nowhere ? 0 : leading_number(text.substr(text.find_last_not_of("0123456789", end - 1) + 1));
}

/// From after `start` to before `stop`; empty if there is no `start`.
std::string_view between(std::string_view text, std::string_view start, std::string_view stop) {
  const std::size_t begin = text.find(start);
  if (begin == nowhere) return {};
  text.remove_prefix(begin + start.size());
  return text.substr(0, text.find(stop));
}

int product(std::string_view numbers) {
  unsigned result = 1;
  for (const std::string_view number : split(numbers, ',')) result *= leading_number<unsigned>(number);
  return static_cast<int>(result);
}

/// `.global .align 4 .b8 NAME[16] = {...};`
OutputVariable variable_in(std::string_view line) {
  const std::vector<std::string_view> words = split(trim(line.substr(0, line.find_first_of("=;"))), ' ');
  const std::string_view declarator = words.back();
  const std::string symbol(declarator.substr(0, declarator.find('[')));
  const std::uint64_t count =
      declarator.ends_with(']') ? leading_number<std::uint64_t>(between(declarator, "[", "]")) : 1;
  // Inline assembly may declare one in any form.
  const std::string_view type = words.size() > 1 ? words[words.size() - 2] : "";
  const auto bits = type.size() > 2 ? leading_number<std::uint64_t>(type.substr(2)) : 0;
  return {source_name(symbol), symbol, count * bits / 8, line.starts_with(".const")};
}

bool has_entry(std::string_view ptx, const std::string& symbol) {
  return !between(ptx, ".entry " + symbol + "(", "{").empty();
}

std::string fault_of(const Job& job, const JobKernel& kernel, const OutputKernel& compiled, std::string_view ptx) {
  if (!has_entry(ptx, compiled.symbol)) return "error: " + kernel.entry + " is not a defined __global__ function";
  // The linker renames one of the two, and does not say which.
  if (ptx.find(".entry " + compiled.symbol + "$") != nowhere)
    return "error: two of the linked sources have a kernel " + kernel.entry + ", and NVRTC gives both one name; " +
           R"(rename one, or set "compiler": "full")";
  return shared_memory_error(Target(job.target), kernel.entry, compiled.resources.shared_bytes);
}

std::array<int, 3> cluster_of(const std::string& symbol, std::string_view ptx) {
  const std::string_view extents = between(between(ptx, ".entry " + symbol + "(", "{"), ".reqnctapercluster", "\n");
  if (extents.empty()) return {};
  std::array cluster{1, 1, 1};
  const std::vector<std::string_view> numbers = split(extents, ',');
  for (std::size_t axis = 0; axis < std::min(numbers.size(), cluster.size()); ++axis)
    cluster[axis] = leading_number(numbers[axis]);
  return cluster;
}

Output with_resources(Output output, const Job& job, const std::string& ptx, std::string_view log) {
  const std::vector<Declaration> all = has(ptx, "%envreg") ? declarations_in(ptx) : std::vector<Declaration>();
  for (std::size_t at = 0; at < job.kernels.size(); ++at) {
    OutputKernel& kernel = output.kernels.at(at);
    kernel.resources = resources_of(kernel.symbol, ptx, log);
    kernel.cluster = cluster_of(kernel.symbol, ptx);
    kernel.syncs_grid = syncs_grid(all, kernel.symbol);
    if (std::string fault = fault_of(job, job.kernels[at], kernel, ptx); !fault.empty())
      return {.log = std::move(fault)};
    if (job.kernels[at].bound_threads != 0 && lacks_bounds(ptx, kernel.symbol))
      output.notices.push_back(job.kernels[at].name +
                               " has no launch bounds: to a kernel that is declared as this "
                               R"(one is, kiln adds them only with no "link", or with "bounds": "late")");
  }
  output.ok = true;
  output.log = without_statistics(log);
  if (job.assembly) output.assembly = ptx;
  append_probe_names(output);
  return output;
}

} // namespace

std::string source_name(std::string_view symbol) {
  // `__nv_static_5_abcde_NAME`, and a link's `NAME$2`.
  constexpr std::string_view prefix = "__nv_static_";
  if (symbol.starts_with(prefix)) {
    const std::size_t length = leading_number<std::size_t>(symbol.substr(prefix.size()));
    symbol.remove_prefix(std::min(symbol.size(), symbol.find('_', prefix.size()) + length + 2));
  }
  std::string name = replace_all(demangle_symbol(symbol.substr(0, symbol.find('$', 1))), "(anonymous namespace)::", "");
  if (const std::size_t at = name.find("_INTERNAL_"); at != nowhere && name.find("::", at) != nowhere)
    name.erase(at, name.find("::", at) + 2 - at);
  return name;
}

Output described(Output output, const Job& job, const std::string& ptx, std::string_view log) {
  output = with_resources(std::move(output), job, ptx, log);
  if (!output.ok) return output;
  output.variables = variables_of(ptx);
  const auto is_constant = [](const OutputVariable& variable) {
    return variable.constant || variable.name.find("params::") != nowhere;
  };
  if (!std::ranges::all_of(output.variables, is_constant)) note_accesses(ptx, !job.objects.empty(), output.variables);
  if (job.reports_uses) output.uses = uses_in(ptx, symbols_of(output), false);
  return output;
}

std::string bounded_ptx(const Job& job) {
  std::string ptx = job.objects.front().code;
  add_bounds(ptx, job, symbols_of(job.objects.front()));
  return ptx;
}

Output assembled(const Job& job, const std::string& ptx, std::string code, std::string_view log) {
  if (code.empty()) return {.log = without_statistics(log)};
  const Output& front = job.objects.front();
  Output output{.compiler = front.compiler,
                .extension = code == ptx ? ".ptx" : ".cubin",
                .code = std::move(code),
                .kernels = front.kernels,
                .variables = front.variables,
                .state = front.state,
                .uses = front.uses,
                .has_uses = front.has_uses,
                .fetched = front.fetched};
  return with_resources(std::move(output), job, ptx, log);
}

Resources resources_of(const std::string& symbol, std::string_view ptx, std::string_view log) {
  const std::string_view head = between(ptx, ".entry " + symbol + "(", "{");
  const std::string_view report = between(log, "Compiling entry function '" + symbol + "'", "Compiling entry function");
  Resources resources{
      .registers = number_before(report, " registers"),
      .stack_bytes = std::max(number_before(report, " bytes stack frame"), number_before(report, " bytes cumulative")),
      .shared_bytes = number_before(report, " bytes smem"),
      .max_threads = std::max(product(between(head, ".maxntid", "\n")), product(between(head, ".reqntid", "\n"))),
      .min_blocks = leading_number(between(head, ".minnctapersm", "\n")),
      .warp_size = 32};
  // Where ptxas compiled each function on its own, only the linker knows what a kernel needs with those that it calls.
  if (const auto linked = between(between(log, "Function properties for '" + symbol + "':", "lmem"), "\n", "\n");
      !linked.empty()) {
    resources.registers = number_before(linked, " registers");
    resources.stack_bytes = number_before(linked, " stack");
    resources.shared_bytes = std::max(resources.shared_bytes, number_before(linked, " bytes smem"));
  }
  // The functions that it calls are listed after it.
  for (const std::string_view line : split(report, '\n'))
    resources.spill_bytes += number_before(line, " bytes spill stores");
  for (const std::string_view line : split(log, '\n'))
    if (line.find("minnctapersm") != nowhere && line.find(" " + symbol + " ") != nowhere) resources.min_blocks = 0;
  return resources;
}

std::vector<OutputVariable> variables_of(std::string_view ptx) {
  std::vector<OutputVariable> variables;
  for (std::string_view line : split(ptx, '\n')) {
    for (const std::string_view linkage : {".visible ", ".weak "})
      if (line.starts_with(linkage)) line.remove_prefix(linkage.size());
    if (!line.starts_with(".global ") && !line.starts_with(".const ")) continue;
    OutputVariable variable = variable_in(line);
    // Not string literals, the math library's tables or functions' static locals.
    if (!variable.symbol.starts_with('$') && !variable.name.starts_with("__") && !variable.name.starts_with("_$") &&
        variable.name.find(")::") == nowhere && !variable.symbol.starts_with("_ZZ") &&
        !variable.symbol.starts_with("_ZT"))
      variables.push_back(std::move(variable));
  }
  return variables;
}

std::string without_statistics(std::string_view log) {
  std::string rest;
  for (const std::string_view line : split(log, '\n'))
    if (!line.starts_with("ptxas info") && !line.starts_with("info  ") &&
        line.find(" bytes stack frame, ") == nowhere && !line.starts_with("Remark:"))
      rest.append(line).append("\n");
  return std::string(trim(rest));
}

} // namespace kiln::rtc::cuda
