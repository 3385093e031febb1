// The stage of a build that compiles its units.

#include "rtc/build/build.hpp"

#include "rtc/build/back_half.hpp"
#include "rtc/build/front_end.hpp"
#include "rtc/build/one_copy.hpp"
#include "rtc/diagnostics/explain.hpp"
#include "rtc/plan/key_fields.hpp"
#include "rtc/toolchain/ignored.hpp"
#include "rtc/toolchain/inputs.hpp"
#include "rtc/toolchain/programs.hpp"
#include "rtc/toolchain/scripts.hpp"
#include "src/support/text.hpp"

#include <algorithm>

namespace kiln::detail {

std::vector<std::string> Build::find_includes(rtc::Request request) {
  plan_.emplace(std::move(request), false);
  add_compiles();
  std::vector<Step*> steps;
  for (Compile& step : compiles_) {
    const rtc::Unit& unit = *step.unit;
    const bool may_be_asked = unit.has_folders && !unit.builtins->outside.empty() &&
                              (plan_->settings().target().backend() != Backend::cpu ||
                               !params::sources_of(plan_->settings().program()).system_include_dirs.empty());
    if (may_be_asked || unit.closure->has_computed_includes) steps.push_back(&step);
    step.make = [this, &step](rtc::Runner& runner) -> std::optional<rtc::Product> {
      rtc::FrontEnd(*plan_, step.unit, runner, nullptr).discover_includes();
    };
  }
  if (!steps.empty()) find_compilers();
  stages_.make(steps);
  std::vector<std::string> paths;
  for (const auto& [path, file] : plan_->tree().lookups()) paths.push_back(path);
  return paths;
}

void Build::add_compiles() {
  std::set<std::size_t> served;
  for (const rtc::BuiltBinary& built : binaries_)
    for (const rtc::Unit* unit : built.units) served.insert(unit->kernels.begin(), unit->kernels.end());
  for (const rtc::Unit& unit : plan_->units()) {
    if (served.contains(unit.kernels.front())) continue;
    stages_.expect(unit.kernels.size());
    Compile& step = add_compile(unit, unit);
    if (!unit.whole.empty()) (step.shards = &shards_[unit.whole.front()])->steps.push_back(&step);
    for (const rtc::Unit* linked : unit.links) add_compile(*linked, unit);
  }
}

Build::Compile& Build::add_compile(const rtc::Unit& unit, const rtc::Unit& user) {
  Compile*& known = compile_of_[&unit];
  if (known == nullptr) {
    Compile& step = *(known = &compiles_.emplace_back());
    step.key = unit.key;
    step.kernels = unit.relocatable ? 0 : unit.kernels.size();
    step.planned = step.unit = &unit;
    step.make = [this, &step](rtc::Runner& runner) { return make(step, runner); };
    step.accept = [this, &step](const rtc::Product& product) {
      // The key has only the files that kiln finds by itself.
      const rtc::Provenance& made = rtc::provenance_of(product);
      if (!made.inputs.library.empty() && made.inputs.library != rtc::library_folders(step.tool->toolchain))
        return false;
      const rtc::Unit& extended = *plan_->extend(*step.planned, rtc::discovered_for(*step.planned, made));
      if (extended.key.digest.hex() != made.digest) return false;
      step.unit = &extended;
      if (const auto* binary = std::get_if<rtc::Binary>(&product)) step.signatures = signatures_in(*binary);
      return true;
    };
  }
  known->users.insert(known->users.end(), user.key.kernels.begin(), user.key.kernels.end());
  return *known;
}

std::optional<rtc::Product> Build::make(Compile& step, rtc::Runner& runner) {
  Shards* const shards = step.shards;
  const auto stop_if_joined = [&] {
    if (shards != nullptr && shards->why_joined != nullptr) throw rtc::Failure("");
  };
  stop_if_joined();
  if (!step.ir) try {
      const auto prefixes = prefixes_.find(step.tool);
      step.ir = rtc::FrontEnd(*plan_, step.unit, runner, prefixes == prefixes_.end() ? nullptr : &prefixes->second)
                    .compile(step.reason);
    } catch (const rtc::Failure& failure) {
      if (shards != nullptr && failure.kind == rtc::Failure::Kind::rejected)
        shards->why_joined = "a shard failed; with all of its kernels";
      throw;
    }
  if (shards != nullptr) {
    if (rtc::state_in(step.ir->symbols) != nullptr)
      shards->why_joined = "a shard uses a writable variable or a function's address; with all of its kernels";
    stop_if_joined();
    // A shard that has yet to begin may make this one's code of no use.
    if (!std::ranges::all_of(shards->steps, [](const Compile* other) { return other->has_begun.load(); }))
      return std::nullopt;
  }
  rtc::Ir ir = std::move(*std::exchange(step.ir, std::nullopt));
  if (step.unit->relocatable || step.unit->stops_at_ptx()) return ir;
  return rtc::assemble(plan_->tree(), {step.unit}, std::move(ir), runner);
}

rtc::Toolchain Build::find_toolchain(params::CompilerKind kind) const {
  try {
    return rtc::find_toolchain(plan_->settings().target().backend(), kind);
  } catch (const UnavailableError& error) {
    if (bundles_.empty()) throw;
    Diagnostic diagnostic;
    const rtc::Unit* first = nullptr;
    for (const Compile& step : compiles_) {
      if (step.unit->kernels.empty() || step.unit->first().compiler != kind) continue;
      if (first == nullptr) first = step.unit;
      diagnostic.kernels.insert(diagnostic.kernels.end(), step.users.begin(), step.users.end());
    }
    diagnostic.message =
        "no bundle holds " + abridge(diagnostic.kernels) + " with these settings, and there is no compiler";
    for (const rtc::Bundle& bundle : bundles_)
      diagnostic.notes.push_back(
          bundle.why_not(first->relocatable ? rtc::link_key(rtc::Link({first}).objects) : first->key));
    diagnostic.notes.push_back({.message = error.diagnostic().message});
    throw UnavailableError(diagnostic);
  }
}

void Build::find_compilers() {
  std::map<const source::BuiltinClosure*, bool> reads;
  std::map<std::string, std::string> hosts;
  for (Compile& step : compiles_) {
    const rtc::Unit& unit = *step.unit;
    const auto [found, is_new] = tools_.try_emplace({unit.first().compiler, false});
    rtc::Tool& tool = found->second;
    const params::CompilerKind kind = unit.first().compiler;
    if (is_new) tool.toolchain = rtc::with_libraries(find_toolchain(kind), kind, plan_->settings().program());
    step.tool = &tool;
    if (const std::string host = rtc::host_compiler_in(unit.options()); !host.empty()) {
      if (!hosts.contains(host)) hosts[host] = rtc::commands_of_script(host, Backend::cpu, tool.toolchain);
      step.key.generated = step.key.generated.then(host + hosts[host]); // PATH decides which one a bare name means.
    }

    const auto [known, is_first] = reads.try_emplace(unit.builtins);
    if (is_first) {
      known->second = rtc::reads_toolkit(unit.builtins->outside, tool.toolchain);
      tool.includes.insert(unit.builtins->outside.begin(), unit.builtins->outside.end());
    }
    step.key.reads_toolkit = known->second || unit.closure->has_computed_includes;
    tool.reads_headers |= step.key.reads_toolkit;
  }
  for (auto& [which, tool] : tools_) tool.identity = scheduler_.cache().identify(tool.toolchain, tool.reads_headers);
}

void Build::compile_units() {
  add_compiles();
  find_compilers();
  const auto missing = [&] {
    std::vector<Step*> steps;
    for (Compile& step : compiles_)
      if (!step.is_dropped && !step.has_begun) steps.push_back(&step);
    return steps;
  };
  (void)stages_.look_up(missing());
  // An earlier build may have joined them.
  for (auto& [first, shards] : shards_)
    if (!std::ranges::all_of(shards.steps, &Step::cached) && stages_.look_up({&whole_of(shards)}).empty())
      join_shards(shards);
  std::size_t found = bundled_kernels_;
  for (const Compile& step : compiles_)
    found += step.cached || (step.is_dropped && step.shards != nullptr) ? step.kernels : 0;
  stages_.advance(found, true);
  compile(missing());

  for (auto& [first, shards] : shards_)
    if (shards.why_joined != nullptr) join_shards(shards);
  prefixes_.clear();
  stages_.make(missing());
  check_changes();

  for (Compile& step : compiles_)
    if (!step.is_dropped && report(step, *step.unit, step.users) && !step.unit->relocatable)
      keep(step, {step.unit}, step.unit == step.planned ? std::move(step.key) : rtc::CacheKey(step.unit->key))
          .signatures = std::move(step.signatures);

  const Backend backend = plan_->settings().target().backend();
  if (errors_.empty()) {
    for (const auto& [which, tool] : tools_)
      for (const std::string& sentence : rtc::ignored_variables(backend, which.first))
        rtc::merge_diagnostics(news_, {{.level = Level::notice, .message = sentence}});
    return;
  }
  // A source that fails may count on what nvcc or hipcc would have seen, whichever compiler it has here.
  std::set<std::string> sentences;
  for (const params::CompilerKind kind : {params::CompilerKind::rtc, params::CompilerKind::full})
    std::ranges::move(rtc::ignored_variables(backend, kind), std::inserter(sentences, sentences.end()));
  for (const std::string& sentence : sentences) errors_.back().notes.push_back({.message = sentence});
}

void Build::compile(std::vector<Step*> steps) {
  std::map<const rtc::Tool*, std::vector<const rtc::Unit*>> units;
  for (const Step* step : steps)
    if (const rtc::Unit* unit = static_cast<const Compile*>(step)->unit;
        rtc::can_have_prefix(*unit) && !scheduler_.options().in_process)
      units[step->tool].push_back(unit);
  for (const auto& [tool, own] : units)
    prefixes_.try_emplace(tool, own, tool->toolchain, scheduler_.fork_servers(), scheduler_.is_kept());

  // A worker keeps to one prefix, and none starts a long compile when the others are nearly done.
  struct Rank {
    bool starts_a_prefix = false;
    bool is_full = false;
    bool has_no_prefix = false; // These can run while the prefixes are parsed.
    Digest prefix{};
    std::size_t bytes = 0;
    auto operator<=>(const Rank&) const = default;
  };
  std::map<const Step*, Rank> ranks;
  std::set<Digest> started;
  for (const Step* step : steps) {
    const rtc::Unit& unit = *static_cast<const Compile*>(step)->unit;
    const auto prefixes = prefixes_.find(step->tool);
    const auto prefix = prefixes == prefixes_.end() ? std::nullopt : prefixes->second.chosen_for(unit);
    Rank& rank =
        ranks[step] = {prefix && started.insert(*prefix).second, unit.is_full(), !prefix, prefix.value_or(Digest{})};
    for (const source::File* file : *unit.closure) rank.bytes += file->text.size();
  }
  std::ranges::sort(steps, std::greater{}, [&](const Step* step) { return ranks[step]; });
  stages_.make(steps);
}

/// It takes no part until the shards are joined.
Build::Compile& Build::whole_of(Shards& shards) {
  if (shards.whole != nullptr) return *shards.whole;
  const Compile& shard = *shards.steps.front();
  const rtc::Unit& unit = plan_->join(*shard.planned);
  Compile& step = *(shards.whole = &add_compile(unit, unit));
  step.kernels = 0; // Its shards count them.
  step.tool = shard.tool;
  step.key.reads_toolkit = shard.key.reads_toolkit;
  if (!rtc::host_compiler_in(unit.options()).empty()) step.key.generated = step.key.generated.then(shard.key.generated);
  step.is_dropped = true;
  return step;
}

void Build::join_shards(Shards& shards) {
  Compile& whole = whole_of(shards);
  whole.is_dropped = false;
  if (const char* why = shards.why_joined) whole.reason = why;
  for (Compile* shard : shards.steps) {
    shard->is_dropped = true;
    std::ranges::move(shard->runs, std::back_inserter(whole.runs));
  }
  std::erase_if(binaries_, [&](const rtc::BuiltBinary& built) {
    return std::ranges::binary_search(whole.planned->kernels, built.units.front()->kernels.front());
  });
}

} // namespace kiln::detail
