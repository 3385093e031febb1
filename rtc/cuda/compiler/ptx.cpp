#include "rtc/cuda/compiler/ptx.hpp"

#include "rtc/backend/elf.hpp"
#include "rtc/cuda/compiler/flags.hpp"
#include "rtc/cuda/compiler/ptx_module.hpp"
#include "rtc/cuda/compiler/ptx_tokens.hpp"
#include "rtc/cuda/compiler/report.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

namespace kiln::rtc::cuda {
namespace {

/// 0 is none for the last two.
std::string directives_for(int threads, int min_blocks, int registers) {
  std::string bounds = fmt::format("\n.maxntid {}, 1, 1", threads);
  if (min_blocks != 0) bounds += fmt::format("\n.minnctapersm {}", min_blocks);
  // Under a bound ptxas ignores -maxrregcount, and under .maxnreg what the bound leaves room for.
  constexpr int in_a_multiprocessor = 65536;
  constexpr int granule = 8;
  const int warps_of_four = ((threads + 31) / 32 * std::max(min_blocks, 1) + 3) / 4;
  const int room = in_a_multiprocessor / (warps_of_four * 4 * 32) / granule * granule;
  if (registers != 0 && registers < room) bounds += fmt::format("\n.maxnreg {}", registers);
  return bounds;
}

} // namespace

std::vector<ListedKernel> kernels_in(std::string_view ptx) {
  std::map<std::string_view, std::string_view> files;
  for (PtxTokens tokens(ptx); !tokens.peek().empty();) {
    if (tokens.take() != ".file") continue;
    const std::string_view number = tokens.take();
    const std::string_view quoted = tokens.take();
    files[number] = quoted.substr(1, quoted.size() - 2);
  }
  std::vector<ListedKernel> kernels;
  for (const Declaration& declaration : declarations_in(ptx))
    if (declaration.has_body && declaration.has(".entry"))
      kernels.push_back({source_name(declaration.name()), std::string(files[declaration.file])});
  return kernels;
}

std::vector<std::string> undefined_in(std::string_view ptx) {
  constexpr std::array of_the_driver{"vprintf", "malloc", "free", "__assertfail", "__nv_aligned_device_malloc_impl"};
  std::vector<std::string> symbols;
  if (ptx.find(".extern") == std::string_view::npos) return symbols;
  const std::vector<Declaration> all = declarations_in(ptx);
  std::set<std::string_view> used;
  for (const Declaration& declaration : all) {
    used.insert(std::ranges::find(declaration.head, "="), declaration.head.end());
    for (const Statement& statement : declaration.body) used.insert(statement.begin(), statement.end());
  }
  for (const Declaration& declaration : all) {
    const std::string_view name = declaration.name();
    if (declaration.has(".extern") && !declaration.has(".shared") && used.contains(name) &&
        std::ranges::count(of_the_driver, name) == 0 && !name.starts_with("__cuda_syscall"))
      symbols.emplace_back(name);
  }
  return symbols;
}

bool is_device_runtime(const std::string& symbol) { return symbol.starts_with("cuda") || symbol.starts_with("__cuda"); }

std::string undefined_errors(std::string_view ptx) {
  std::string log;
  for (const std::string& symbol : undefined_in(ptx))
    if (!is_device_runtime(symbol)) log += never_defined(symbol);
  return log;
}

std::vector<std::string> take_table(std::string& ptx, const std::string& name) {
  const std::size_t at = ptx.find(" " + name + "[");
  if (at == std::string::npos) return {};
  const std::size_t begin = ptx.rfind('\n', at) + 1;
  const std::size_t end = ptx.find(';', at) + 1;
  std::vector<std::string> symbols;
  for (PtxTokens tokens(std::string_view(ptx).substr(at + name.size() + 1, end - at - name.size() - 1));
       !tokens.peek().empty();)
    if (const std::string_view word = tokens.take(); starts_identifier(word[0])) symbols.emplace_back(word);
  ptx.erase(begin, end - begin);
  return symbols;
}

bool lacks_bounds(std::string_view ptx, const std::string& symbol) {
  const std::size_t begin = ptx.find(".entry " + symbol + "(");
  if (begin == std::string_view::npos) return false;
  const std::string_view head = ptx.substr(begin, ptx.find("\n{", begin) - begin);
  return std::ranges::none_of(std::array{".maxntid", ".reqntid", ".maxnreg"},
                              [&](const char* word) { return head.find(word) != head.npos; });
}

bool add_bounds(std::string& ptx, const Job& job, const std::vector<std::string>& symbols) {
  // Two entries may be one function, which then needs the larger bound.
  std::map<std::string, const JobKernel*> wanted;
  for (std::size_t at = 0; at < job.kernels.size(); ++at) {
    const JobKernel& kernel = job.kernels[at];
    if (kernel.bound_threads == 0 || !lacks_bounds(ptx, symbols[at])) continue;
    const JobKernel*& known = wanted[symbols[at]];
    if (known == nullptr || known->bound_threads < kernel.bound_threads) known = &kernel;
  }
  for (const auto& [symbol, kernel] : wanted)
    ptx.insert(ptx.find("\n{", ptx.find(".entry " + symbol + "(")),
               directives_for(kernel->bound_threads, kernel->second_bound, most_registers(job.options)));
  return !wanted.empty();
}

bool syncs_grid(const std::vector<Declaration>& all, std::string_view symbol) {
  // The driver names the grid's barrier in these registers. `sync` traps if it has not, and else adds to it.
  constexpr std::array<std::string_view, 3> marks{"%envreg", "trap", "atom."};
  std::array<bool, marks.size()> seen{};
  std::map<std::string_view, const Declaration*> unread;
  for (const Declaration& function : all)
    if (function.has_body && (!function.has(".entry") || function.name() == symbol))
      unread[function.name()] = &function;
  for (std::vector open{symbol}; !open.empty();) {
    const auto function = unread.extract(open.back());
    open.pop_back();
    if (!function) continue;
    for (const Statement& statement : function.mapped()->body) {
      for (const std::string_view word : statement) {
        if (unread.contains(word)) open.push_back(word);
        for (std::size_t at = 0; at < marks.size(); ++at) seen[at] = seen[at] || word.starts_with(marks[at]);
      }
    }
  }
  return std::ranges::count(seen, false) == 0;
}

} // namespace kiln::rtc::cuda
