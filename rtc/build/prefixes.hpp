#pragma once

#include "rtc/source/prefix.hpp"
#include "rtc/worker/fork_server.hpp"

namespace kiln::rtc {

/// The prefixes that are worth parsing only once, for the units that a build has to compile.
class Prefixes {
public:
  /// With `for_later`, a heavy prefix is worth it for one unit too, since the next compile finds it parsed.
  Prefixes(const std::vector<const Unit*>& units, const Toolchain& toolchain, const ForkServers& servers,
           bool for_later);

  /// Which of the chosen ones the unit has. Nothing if none.
  [[nodiscard]] std::optional<Digest> chosen_for(const Unit& unit) const;
  /// The longest chosen one that this source has. Thread-safe.
  [[nodiscard]] std::optional<PrefixEnd> end_for(const Unit& unit, const WrittenSource& written) const;
  /// What its fork server is known by.
  [[nodiscard]] std::string id_of(const PrefixEnd& end) const { return compiler_.then(end.id).hex(); }

private:
  [[nodiscard]] ForkServer::State state_of(const PrefixEnd& end) const { return servers_.state_of(id_of(end)); }

  const ForkServers& servers_;
  Digest compiler_; ///< Stands for the toolchain, and all headers outside the source sets.
  std::set<Digest> chosen_;
  std::map<const Unit*, std::pair<std::size_t, Digest>> longest_; ///< With its weight.
};

} // namespace kiln::rtc
