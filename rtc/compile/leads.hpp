#pragma once

#include "rtc/compile/lead_walk.hpp"
#include "rtc/worker/seeds.hpp"

namespace kiln::rtc {

/// The leads that are worth parsing only once, for the units that a build has to compile.
class Leads {
public:
  /// With `for_later`, a heavy lead is worth it for one unit too, since the next compile finds it parsed.
  Leads(const std::vector<const Unit*>& units, const Toolchain& toolchain, const Seeds& seeds, bool for_later);

  /// Whether it can have a lead at all. nvcc has no precompiled headers, and an object's private names come from its
  /// own source's name.
  [[nodiscard]] static bool suits(const Unit& unit);

  /// Which of the chosen leads the unit has. Nothing if none.
  [[nodiscard]] std::optional<Digest> lead_of(const Unit& unit) const;
  /// The job with the longest chosen lead that it has. Thread-safe.
  [[nodiscard]] std::optional<Job> share(const Unit& unit, const Job& job);

private:
  struct Candidate {
    std::size_t weight = 0;
    std::vector<const Unit*> units{};
  };

  [[nodiscard]] Seed::State state_of(const Digest& end) const;
  void choose(const Digest& id, const Candidate& candidate);

  const Seeds& seeds_;
  LeadFiles files_;
  Digest compiler_; ///< Stands for the toolchain, and all headers outside the jobs.
  std::set<Digest> chosen_;
  std::map<const Unit*, LeadEnd> leads_;
};

} // namespace kiln::rtc
