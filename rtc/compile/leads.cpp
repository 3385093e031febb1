#include "rtc/compile/leads.hpp"

#include "rtc/cache/snapshot.hpp"
#include "rtc/job/job_text.hpp"
#include "src/support/cores.hpp"

#include <algorithm>

namespace kiln::rtc {
namespace {

/// Starting a seed, and writing and reading its file, cost as much as parsing this many bytes.
constexpr std::ptrdiff_t seed_weight = 200'000;

/// The compilers do not look whether the files in a precompiled header have changed.
Digest stamp_of(const Toolchain& toolchain) {
  const auto code = cache::Snapshot::of_files(toolchain.files);
  const auto headers = cache::Snapshot::of_folders(toolchain.header_dirs);
  const Digest stamp = code.stamp().then(headers.stamp());
  if (code.settled() && headers.settled()) return stamp;
  return stamp.then(std::to_string(std::chrono::steady_clock::now().time_since_epoch().count()));
}

} // namespace

bool Leads::suits(const Unit& unit) {
  const Backend backend = unit.view.settings.target().backend();
  return (backend == Backend::hip || (backend == Backend::cuda && !unit.is_full())) && !unit.relocatable &&
         !unit.closure->has_computed_includes && !unit.has_real_paths;
}

Leads::Leads(const std::vector<const Unit*>& units, const Toolchain& toolchain, const Seeds& seeds, bool for_later)
    : seeds_(seeds), files_(units.front()->view.resolved) {
  constexpr std::size_t most_threads = 8;
  std::vector<std::vector<LeadEnd>> ends(units.size());
  in_parallel(units.size(), most_threads, [&](std::size_t at) {
    ends[at] = lead_ends(*units[at], job_for(*units[at], {ways_for(*units[at]).front()}), files_);
  });
  std::map<Digest, Candidate> candidates;
  for (std::size_t at = 0; at < units.size(); ++at) {
    for (const LeadEnd& end : ends[at]) {
      if (std::cmp_less_equal(end.weight, seed_weight)) continue;
      candidates[end.id].weight = end.weight;
      candidates[end.id].units.push_back(units[at]);
    }
  }
  if (!candidates.empty()) compiler_ = stamp_of(toolchain);
  std::erase_if(candidates, [&](const auto& each) { return state_of(each.first) == Seed::State::useless; });

  const auto gain = [&](const std::pair<const Digest, Candidate>& each) {
    const auto weight = static_cast<std::ptrdiff_t>(each.second.weight);
    std::ptrdiff_t saved = 0;
    bool is_anyones_first = false;
    for (const Unit* unit : each.second.units) {
      const auto own = leads_.find(unit);
      is_anyones_first = is_anyones_first || own == leads_.end();
      saved += std::max<std::ptrdiff_t>(
          0, weight - (own == leads_.end() ? 0 : static_cast<std::ptrdiff_t>(own->second.weight)));
    }
    if (state_of(each.first) != Seed::State::unparsed) return saved;
    return saved - (for_later && is_anyones_first ? 0 : weight) - seed_weight;
  };
  while (chosen_.size() < Seeds::most && !candidates.empty()) {
    const auto best = std::ranges::max_element(candidates, {}, gain);
    if (gain(*best) <= 0) break;
    choose(best->first, best->second);
    candidates.erase(best);
  }
}

Seed::State Leads::state_of(const Digest& end) const { return seeds_.state_of(compiler_.then(end).hex()); }

void Leads::choose(const Digest& id, const Candidate& candidate) {
  chosen_.insert(id);
  for (const Unit* unit : candidate.units)
    if (LeadEnd& own = leads_[unit]; own.weight < candidate.weight) own = {id, candidate.weight};
}

std::optional<Digest> Leads::lead_of(const Unit& unit) const {
  const auto own = leads_.find(&unit);
  return own == leads_.end() ? std::nullopt : std::optional(own->second.id);
}

std::optional<Job> Leads::share(const Unit& unit, const Job& job) {
  if (chosen_.empty() || !suits(unit)) return std::nullopt;
  std::vector<LeadEnd> ends = lead_ends(unit, job, files_);
  std::erase_if(
      ends, [&](const LeadEnd& end) { return !chosen_.contains(end.id) || state_of(end.id) == Seed::State::useless; });
  if (ends.empty()) return std::nullopt;
  Job shared = with_lead(unit, job, files_, ends.back().id);
  shared.lead.id = compiler_.then(ends.back().id).hex();
  return shared;
}

} // namespace kiln::rtc
