#include "rtc/cuda/compiler/bounds.hpp"

#include "src/params/names.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::rtc::cuda {
namespace {

std::string declaration_of(const JobKernel& kernel, std::string_view symbol) {
  auto [name, parameters] = params::split_entry(kernel.entry);
  const std::string head =
      fmt::format("{}__attribute__((global, launch_bounds({}, {}))) {}", name.ends_with('>') ? "template " : "",
                  kernel.bound_threads, kernel.second_bound, parameters ? "void" : fmt::format("decltype({})", name));
  const std::string tail = parameters ? fmt::format("({});", *parameters) : ";";
  name.remove_prefix(name.starts_with("::") ? 2 : 0);
  if (!has(symbol, "_GLOBAL__N_")) return fmt::format("{} (::{}){}\n", head, name, tail);
  // No qualified name leads into an unnamed namespace.
  const std::size_t last = name.substr(0, name.find('<')).rfind("::");
  if (last == std::string_view::npos) return fmt::format("namespace {{ {} {}{} }}\n", head, name, tail);
  return fmt::format("namespace {} {{ namespace {{ {} {}{} }} }}\n", name.substr(0, last), head, name.substr(last + 2),
                     tail);
}

} // namespace

bool mentions_bounds(const Job& job) {
  return std::ranges::any_of(job.headers, [](const JobFile& file) {
    return file.name.starts_with("kiln_") && (has(file.text, "launch_bounds") || has(file.text, "KILN_BOUNDS"));
  });
}

Job with_bounds(Job job, std::vector<std::size_t> kernels, const std::vector<std::string>& symbols) {
  // Two entries may be one function, which then needs the larger bound.
  std::ranges::sort(kernels, {}, [&](std::size_t at) { return std::pair(job.kernels[at].bound_threads, at); });
  job.source += "#undef launch_bounds\n#undef global\n#line 1 \"<kiln>/bounds\"\n";
  for (const std::size_t at : kernels)
    job.source += declaration_of(job.kernels[at], symbols.empty() ? "" : symbols[at]);
  return job;
}

Job without_own_bounds(Job job) {
  job.source.insert(0, "#define launch_bounds(...) launch_bounds(kiln_own_bounds)\n"
                       "#define maxnreg(...) maxnreg(kiln_own_bounds)\n");
  return job;
}

bool blames_bounds(std::string_view log) {
  return has(log, "<kiln>/bounds") || has(log, "kiln_own_bounds") || has(log, "launch_bounds") || has(log, "maxnreg");
}

} // namespace kiln::rtc::cuda
