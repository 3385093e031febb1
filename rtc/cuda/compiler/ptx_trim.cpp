#include "rtc/cuda/compiler/ptx_trim.hpp"

#include "rtc/cuda/compiler/ptx_tokens.hpp"
#include "rtc/cuda/compiler/report.hpp"
#include "src/support/text.hpp"

#include <set>
#include <unordered_map>

namespace kiln::rtc::cuda {
namespace {

/// What a line of the top level declares: `.global .align 4 .u32 NAME = 1;`, `.visible .entry NAME(`.
std::string_view declared_by(std::string_view line, std::string_view kind) {
  for (const std::string_view linkage : {".visible ", ".weak "})
    if (line.starts_with(linkage)) line.remove_prefix(linkage.size());
  if (!line.starts_with(kind)) return {};
  const std::string_view head = trim(line.substr(0, line.find_first_of(kind == ".entry " ? "(" : "=;[")));
  return head.substr(head.rfind(' ') + 1);
}

std::string_view variable_of(std::string_view line) {
  if (!line.ends_with(';')) return {};
  const std::string_view name = declared_by(line, ".global ");
  return name.empty() ? declared_by(line, ".const ") : name;
}

} // namespace

std::string trimmed(std::string_view ptx, const Job& job, const Output& output) {
  const std::vector<std::string_view> lines = split(ptx, '\n');
  std::set<std::string_view> probes;
  for (const OutputKernel& kernel : output.kernels) probes.insert(kernel.probe_symbol);
  std::unordered_map<std::string_view, int> mentions;
  for (const std::string_view probe : probes) mentions[probe] = 0;
  for (const std::string_view line : lines) mentions[variable_of(line)] = 0;
  for (PtxTokens tokens(ptx); !tokens.peek().empty();)
    if (const auto known = mentions.find(tokens.take()); known != mentions.end()) ++known->second;
  // A debugger's tables refer to each function's labels.
  if (ptx.find(".debug_info") != std::string_view::npos) probes.clear();

  std::string rest;
  rest.reserve(ptx.size());
  bool in_probe = false;
  for (const std::string_view line : lines) {
    const std::string_view entry = declared_by(line, ".entry ");
    const std::string_view variable = variable_of(line);
    in_probe = in_probe || (!entry.empty() && probes.contains(entry) && mentions[entry] == 1);
    if (in_probe)
      in_probe = line != "}";
    else if (variable.empty() || mentions[variable] != 1 || !job.constants.has(source_name(variable)))
      rest.append(line).append("\n");
  }
  return rest;
}

void append_probe_names(Output& output) {
  for (const OutputKernel& kernel : output.kernels) output.code += "\n// " + kernel.probe_symbol;
  output.code += '\n';
}

} // namespace kiln::rtc::cuda
