#include "tools/kiln/init/links.hpp"

#include "rtc/cuda/ir/ptx.hpp"
#include "rtc/toolchain/elf.hpp"
#include "rtc/toolchain/llvm_module.hpp"
#include "src/json/encoding.hpp"
#include "src/support/cores.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::cli::init {
namespace {

/// A build that has several programs or variants keeps the objects of each in a folder, and builds them alike.
std::pair<std::ptrdiff_t, bool> nearness(const Source& one, const Source& other) {
  const std::string& output = one.flags.output;
  return {std::count(output.begin(), std::ranges::mismatch(output, other.flags.output).in1, '/'),
          static_cast<const CodeFlags&>(one.flags) == other.flags};
}

std::string describe(const Source& source) {
  return source.path + (source.flags.output.empty() ? "" : " (as " + source.flags.output + ")");
}

} // namespace

void LinkFinder::Object::read(Backend backend) {
  if (backend == Backend::cuda) {
    const rtc::cuda::Ptx ptx(text);
    graph = ptx.graph([](const auto&) { return false; });
    for (const std::string_view symbol : undefined_in(ptx)) undefined.insert(symbol);
    for (const rtc::cuda::Ptx::Declaration& each : ptx.declarations()) {
      if (each.has(".extern") || (each.body.empty() && !each.is_variable())) continue;
      if (each.has(".visible") || each.has(".weak") || each.has(".common")) exported[each.name] = !each.has(".visible");
      if (each.is_kernel() || each.is_variable()) kept.push_back(each.name);
    }
    return;
  }
  for (const rtc::LlvmModule module(text); const rtc::LlvmModule::Global& each : module.globals()) {
    graph[each.symbol] = {.calls = each.calls, .mentions = each.mentions};
    if (!each.is_defined || each.has("available_externally")) {
      undefined.insert(each.symbol);
      continue;
    }
    if (!each.has("internal ") && !each.has("private "))
      exported[each.symbol] = each.has("weak") || each.has("linkonce");
    if (!each.is_function || each.has(" amdgpu_kernel ")) kept.push_back(each.symbol);
  }
}

const LinkFinder::Archive& LinkFinder::archive_for(const Choices& choices, const Target& target) const {
  std::unique_lock lock(mutex_);
  Archive& archive = archives_[{target.name(), choices.full, choices.keeps_standard}];
  lock.unlock();
  std::call_once(archive.is_filled, [&] {
    for (const Source& source : sources_) archive.objects.try_emplace(&source);
    in_parallel(sources_.size(), sources_.size(), [&](std::size_t at) {
      Object& object = archive.objects.at(&sources_[at]);
      object.text = trial_.object(
          sources_[at], {.full = choices.full, .keeps_standard = choices.keeps_standard, .adds_lambdas = true}, target);
      object.read(target.backend());
    });
    for (const auto& [source, object] : archive.objects)
      for (const auto& [symbol, is_weak] : object.exported) archive.definitions[symbol].push_back(source);
  });
  return archive;
}

LinkFinder::Sources LinkFinder::find(const Proposal& proposal, const Target& target) const {
  const Archive& archive = archive_for(proposal, target);
  Sources links;
  std::map<std::string_view, const Source*> parts; // By path: a link has one build of a file.
  std::set<std::string_view> open;
  std::set<std::string_view> seen;
  const auto follow = [&](const Source* source, const rtc::SymbolGraph::Names& roots) {
    const Object& object = archive.objects.at(source);
    for (const std::string_view symbol : object.graph.reachable(roots))
      if (object.undefined.contains(symbol) && seen.insert(symbol).second) open.insert(symbol);
  };
  const auto add = [&](const Source* source) {
    parts.emplace(source->path, source);
    if (source != proposal.source) links.push_back(source);
    follow(source, archive.objects.at(source).kept);
  };
  add(proposal.source);
  std::ranges::for_each(proposal.link.value_or(Sources()), add);

  const auto is_linked = [&](const Source* source) {
    return parts.contains(source->path) && parts.at(source->path) == source;
  };
  const auto is_unfit = [&](const Source* source) {
    return parts.contains(source->path) ||
           (source->vendor && proposal.source->vendor && source->vendor != proposal.source->vendor);
  };
  while (!open.empty()) {
    const std::string_view symbol = open.extract(open.begin()).value();
    if (!archive.definitions.contains(symbol)) continue;
    Sources providers = archive.definitions.at(symbol);
    std::erase_if(providers, [&](const Source* source) { return is_unfit(source) && !is_linked(source); });
    if (providers.empty()) continue;
    const auto is_weak = [&](const Source* source) { return archive.objects.at(source).exported.at(symbol); };
    // As to a linker, a strong definition comes before a weak one.
    const auto rank = [&](const Source* source) {
      return std::tuple(!is_weak(source), is_linked(source), nearness(*proposal.source, *source));
    };
    const Source* best = *std::ranges::max_element(providers, {}, rank);
    if (is_linked(best)) {
      follow(best, {symbol});
      continue;
    }
    // Two instances of a template are the same, and link together.
    for (const Source* other : providers)
      if (other != best && rank(other) == rank(best) &&
          (other->path == best->path || (!is_weak(best) && !is_weak(other))))
        throw InputError(Diagnostic{
            .where = {proposal.source->path},
            .message = fmt::format("it uses {}, which both {} and {} define; name the files of one program, and give "
                                   "the flags of one build",
                                   quote(rtc::demangle_symbol(symbol)), describe(*best), describe(*other))});
    add(best);
    follow(best, {symbol});
  }
  std::ranges::sort(links); // As they were given.
  return links;
}

} // namespace kiln::cli::init
