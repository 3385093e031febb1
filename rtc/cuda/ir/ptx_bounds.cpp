#include "rtc/cuda/ir/ptx_bounds.hpp"

#include "rtc/cuda/ir/ptx_fusion.hpp"
#include "rtc/cuda/ir/ptx_tokens.hpp"
#include "rtc/cuda/ir/ptx_variants.hpp"
#include "src/support/edits.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

namespace kiln::rtc::cuda {
namespace {

/// 0 in each if the directive is absent.
std::array<int, 3> shape_in(const Ptx::Declaration& entry, std::string_view directive) {
  std::vector<int> numbers = entry.directive(directive).second;
  numbers.resize(3, numbers.empty() ? 0 : 1);
  return {numbers[0], numbers[1], numbers[2]};
}

/// The registers that a thread may have if that many blocks are to be resident.
int room_for_registers(int threads, int min_blocks) {
  constexpr int in_a_multiprocessor = 65536;
  constexpr int granule = 8;
  const int warps_of_four = ((std::max(threads, 1) + 31) / 32 * std::max(min_blocks, 1) + 3) / 4;
  return in_a_multiprocessor / (warps_of_four * 4 * 32) / granule * granule;
}

/// `own` has the source's, and gets the new ones.
std::string directives_for(const Ptx::Declaration& entry, KernelSymbol& own, const Bounds& bounds,
                           int option_registers) {
  Resources& resources = own.resources;
  int registers = bounds.max_registers != 0 ? bounds.max_registers : bound_in(entry, ".maxnreg");
  // As under nvcc, the option is for kernels with no bounds of their own. Under kiln's, ptxas would ignore it.
  if (registers == 0 && resources.max_threads == 0) registers = option_registers;
  if (!own.fixes_threads && bounds.threads != 0) resources.max_threads = bounds.threads;
  if (bounds.min_blocks != 0) resources.min_blocks = std::max(bounds.min_blocks, 0);

  std::string text;
  if (!own.fixes_threads && resources.max_threads != 0)
    text = fmt::format(".maxntid {}, 1, 1\n", resources.max_threads);
  if (resources.min_blocks != 0) text += fmt::format(".minnctapersm {}\n", resources.min_blocks);
  // Under .maxnreg ptxas ignores what the other two leave room for. Without it, it may ignore setmaxnreg.
  if (registers != 0 && registers <= room_for_registers(resources.max_threads, resources.min_blocks))
    text += fmt::format(".maxnreg {}\n", registers);
  return text;
}

/// The kernel's text with these directives in place of its own.
std::string with_directives(const Ptx::Declaration& entry, const std::string& directives) {
  std::vector<Edit> edits{replacing(entry.text, entry.body.substr(0, 0), directives)};
  for (const char* word : {".maxntid", ".minnctapersm", ".maxnreg"})
    if (const std::string_view own = entry.directive(word).first; !own.empty())
      edits.push_back(replacing(entry.text, own, ""));
  return apply_edits(entry.text, edits);
}

/// The kernel's text as a variant, which takes no other block.
std::string as_variant(const Ptx::Declaration& entry, const params::Variant& variant, int option_registers) {
  KernelSymbol own;
  read_bounds(entry, own);
  if (own.fixes_threads &&
      !std::ranges::equal(own.block, variant.threads, [](int a, unsigned b) { return std::cmp_equal(a, b); }))
    throw Failure("error: the source of " + source_name(entry.name) + " fixes another block than a variant has\n");
  std::string directives = directives_for(
      entry, own, {variant.block_size(), variant.min_blocks, 0, variant.max_registers}, option_registers);
  if (!own.fixes_threads)
    directives.replace(0, directives.find('\n'), fmt::format(".reqntid {}", fmt::join(variant.threads, ", ")));
  const std::string text = specialised(entry, variant);
  return with_directives(Ptx(text).declarations().front(), directives);
}

/// Its labels change too, since a debugger's tables name them.
std::string renamed(const std::string& kernel, std::string_view symbol, const std::string& suffix) {
  std::vector<Edit> edits;
  bool is_named = false;
  for (PtxTokens tokens(kernel); !tokens.peek().empty();) {
    const std::string_view word = tokens.take();
    const bool is_label = word.starts_with("$L__") && !word.starts_with("$L__info_string");
    if (is_label || (word == symbol && !std::exchange(is_named, true)))
      edits.push_back(replacing(kernel, word, std::string(word) + suffix));
  }
  return apply_edits(kernel, edits);
}

/// The text with the copies' names where it means the kernels.
std::string naming_copies(std::string_view text, const std::map<std::string_view, const SiteBounds*>& sites) {
  std::vector<Edit> edits;
  for (PtxTokens tokens(text); !tokens.peek().empty();)
    if (const std::string_view word = tokens.take(); sites.contains(word))
      edits.push_back(replacing(text, word, sites.at(word)->copy()));
  return apply_edits(text, edits);
}

} // namespace

int bound_in(const Ptx::Declaration& entry, std::string_view directive) {
  const std::vector<int> numbers = entry.directive(directive).second;
  return numbers.empty() ? 0 : static_cast<int>(std::accumulate(numbers.begin(), numbers.end(), 1U, std::multiplies()));
}

void read_bounds(const Ptx::Declaration& entry, KernelSymbol& kernel) {
  kernel.fixes_threads = entry.has(".reqntid");
  kernel.resources = {.max_threads = bound_in(entry, kernel.fixes_threads ? ".reqntid" : ".maxntid"),
                      .min_blocks = bound_in(entry, ".minnctapersm"),
                      .warp_size = 32};
  kernel.block = shape_in(entry, ".reqntid");
  kernel.cluster = shape_in(entry, ".reqnctapercluster");
  kernel.counts_clusters = entry.has(".blocksareclusters");
  kernel.needs_cluster = entry.has(".explicitcluster");
  kernel.max_cluster = bound_in(entry, ".maxclusterrank");
}

std::string with_bounds(const Ptx& ptx, std::vector<KernelSymbol>& kernels, const std::vector<Bounds>& bounds,
                        int option_registers) {
  struct Function {
    std::string text{};                           ///< Of it and its copies.
    std::map<std::string, std::string> symbols{}; ///< By their directives.
  };
  std::map<const Ptx::Declaration*, Function> functions;
  for (std::size_t at = 0; at < kernels.size(); ++at) {
    KernelSymbol& kernel = kernels[at];
    const Ptx::Declaration* entry = ptx.find(kernel.symbol);
    if (entry == nullptr || entry->body.empty()) throw Failure("error: the PTX lacks the kernel " + kernel.symbol);
    read_bounds(*entry, kernel);
    if (bounds.at(at).threads == 0) continue;
    const std::string directives = directives_for(*entry, kernel, bounds[at], option_registers);
    Function& function = functions[entry];
    // A launch by the device need not fit the host's block.
    if (function.text.empty() && ptx.is_referenced(entry->name, false)) function.text = entry->text;
    const auto [known, is_new] = function.symbols.try_emplace(directives);
    if (is_new) {
      const std::string suffix = function.text.empty() ? "" : "$kiln" + std::to_string(at);
      const std::string text = with_directives(*entry, directives);
      function.text += suffix.empty() ? text : '\n' + renamed(text, entry->name, suffix);
      known->second = kernel.symbol + suffix;
    }
    kernel.symbol = known->second;
  }
  std::vector<Edit> edits;
  edits.reserve(functions.size());
  for (auto& [entry, function] : functions)
    edits.push_back(replacing(ptx.text(), entry->text, std::move(function.text)));
  return apply_edits(ptx.text(), edits);
}

std::string with_site_bounds(const Ptx& ptx, const std::vector<SiteBounds>& bounds, int option_registers) {
  std::map<std::string_view, const SiteBounds*> sites;
  for (const SiteBounds& site : bounds) sites[site.symbol] = &site;
  const auto is_site = [&](std::string_view name) { return sites.contains(name); };
  std::vector<Edit> edits;
  for (const Ptx::Declaration& each : ptx.declarations()) {
    if (each.name.empty() || (!is_site(each.name) && std::ranges::none_of(each.node.mentions, is_site))) continue;
    // A launch by the device need not fit the site's bounds.
    const std::string head(each.text.substr(0, each.text.size() - each.body.size()));
    std::string text = head + naming_copies(each.body, sites);
    if (is_site(each.name)) {
      const Ptx alone(text);
      const Ptx::Declaration& entry = alone.declarations().front();
      KernelSymbol own;
      read_bounds(entry, own);
      const SiteBounds& site = *sites[each.name];
      const bool stays = entry.body.empty() || site.bounds == Bounds();
      std::string all =
          renamed(text, each.name, SiteBounds().copy()) + '\n' +
          (stays ? text : with_directives(entry, directives_for(entry, own, site.bounds, option_registers)));
      for (std::size_t at = 0; at < site.variants.size() && !entry.body.empty(); ++at)
        all +=
            '\n' + renamed(as_variant(entry, site.variants[at], option_registers), each.name, SiteBounds().variant(at));
      text = std::move(all);
    }
    edits.push_back(replacing(ptx.text(), each.text, std::move(text)));
  }
  return apply_edits(ptx.text(), edits);
}

std::string with_candidate(const Ptx& ptx, const RebuildRequest& request, int option_registers) {
  const SiteBounds& site = request.bounds.at(0);
  std::vector<Edit> edits;
  for (const Ptx::Declaration& each : ptx.declarations()) {
    if (!each.is_kernel() || each.body.empty()) continue;
    if (each.name == site.symbol)
      edits.push_back(replacing(ptx.text(), each.text,
                                request.candidate == CandidateKind::variant
                                    ? as_variant(each, site.variants.at(0), option_registers)
                                    : rounding_otherwise(each)));
    else if (!ptx.is_referenced(each.name))
      edits.push_back(replacing(ptx.text(), each.text, ""));
  }
  return apply_edits(ptx.text(), edits);
}

} // namespace kiln::rtc::cuda
