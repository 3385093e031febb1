#include "rtc/build/prefixes.hpp"

#include "rtc/cache/snapshot.hpp"

#include "src/support/cores.hpp"

#include <algorithm>

namespace kiln::rtc {
namespace {

/// Starting a fork server, and writing and reading its file, cost as much as parsing this many bytes.
constexpr std::ptrdiff_t server_weight = 200'000;

/// The compilers do not look whether the files in a precompiled header have changed.
Digest stat_signature_of(const Toolchain& toolchain) {
  const auto code = cache::Snapshot::of_files(toolchain.files);
  const auto headers = cache::Snapshot::of_folders(toolchain.header_dirs);
  const Digest signature = code.stat_signature().then(headers.stat_signature()).then(toolchain.traits);
  if (code.settled() && headers.settled()) return signature;
  return signature.then(std::to_string(std::chrono::steady_clock::now().time_since_epoch().count()));
}

struct Candidate {
  PrefixEnd end{};
  std::vector<const Unit*> units{};
};

} // namespace

Prefixes::Prefixes(const std::vector<const Unit*>& units, const Toolchain& toolchain, const ForkServers& servers,
                   bool for_later)
    : servers_(servers) {
  constexpr std::size_t most_threads = 8;
  std::vector<std::vector<PrefixEnd>> ends(units.size());
  in_parallel(units.size(), most_threads, [&](std::size_t at) {
    ends[at] = prefix_ends(*units[at], write_source(*units[at], first_strategy(*units[at])));
  });
  std::map<Digest, Candidate> candidates;
  for (std::size_t at = 0; at < units.size(); ++at)
    for (const PrefixEnd& end : ends[at])
      if (std::cmp_greater(end.weight, server_weight))
        candidates.try_emplace(end.id, Candidate{end}).first->second.units.push_back(units[at]);
  if (!candidates.empty()) compiler_ = stat_signature_of(toolchain);
  std::erase_if(candidates, [&](const auto& each) { return state_of(each.second.end) == ForkServer::State::useless; });

  const auto gain = [&](const std::pair<const Digest, Candidate>& each) {
    const PrefixEnd& end = each.second.end;
    std::ptrdiff_t saved = 0;
    bool is_anyones_first = false;
    for (const Unit* unit : each.second.units) {
      const std::size_t had = longest_[unit].first;
      is_anyones_first = is_anyones_first || had == 0;
      saved += static_cast<std::ptrdiff_t>(end.weight - std::min(had, end.weight));
    }
    if (state_of(end) != ForkServer::State::unparsed) return saved;
    const bool serves_later = for_later && is_anyones_first && !end.holds_values;
    return saved - (serves_later ? 0 : static_cast<std::ptrdiff_t>(end.weight)) - server_weight;
  };
  while (chosen_.size() < ForkServers::most && !candidates.empty()) {
    const auto best = std::ranges::max_element(candidates, {}, gain);
    if (gain(*best) <= 0) break;
    chosen_.insert(best->first);
    for (const Unit* unit : best->second.units)
      longest_[unit] = std::max(longest_[unit], std::pair(best->second.end.weight, best->first));
    candidates.erase(best);
  }
}

std::optional<Digest> Prefixes::chosen_for(const Unit& unit) const {
  const auto own = longest_.find(&unit);
  return own == longest_.end() || own->second.first == 0 ? std::nullopt : std::optional(own->second.second);
}

std::optional<PrefixEnd> Prefixes::end_for(const Unit& unit, const WrittenSource& written) const {
  if (chosen_.empty() || !can_have_prefix(unit)) return std::nullopt;
  std::vector<PrefixEnd> ends = prefix_ends(unit, written);
  std::erase_if(ends, [&](const PrefixEnd& end) {
    return !chosen_.contains(end.id) || state_of(end) == ForkServer::State::useless;
  });
  return ends.empty() ? std::nullopt : std::optional(std::move(ends.back()));
}

} // namespace kiln::rtc
