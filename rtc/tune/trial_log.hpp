#pragma once

#include "rtc/tune/journal.hpp"
#include "rtc/tune/search/parameters.hpp"
#include "rtc/tune/search/search.hpp"

#include <deque>
#include <set>

namespace kiln::tuning {

/// The state of a search over all its processes: the journal, a `Search` kept in step with it, and the budget.
class TrialLog {
public:
  TrialLog(const SettingsSpace& parameters, const TuneOptions& options, const std::filesystem::path& folder,
           bool has_own_check = false);

  [[nodiscard]] const Journal& journal() const { return journal_; }
  /// Empty for the current values, and for a final.
  [[nodiscard]] const Point& point_of(std::size_t entry) const { return points_[entry]; }
  /// Catches up with the other processes, and with what this one has finished.
  void refresh(std::chrono::seconds longest_silence);

  /// The entry of the next candidate to evaluate, the current values first. Nothing if the budget or the space is
  /// spent.
  [[nodiscard]] std::optional<std::size_t> claim_candidate();
  [[nodiscard]] std::optional<std::size_t> claim_final();
  void finish(std::size_t entry, Record record) const;

  /// Seconds, over restarts.
  [[nodiscard]] double clock() const;
  [[nodiscard]] bool out_of_time() const;
  [[nodiscard]] bool work_is_open() const;
  /// Whether it stopped looking for a legal candidate while there may be one.
  [[nodiscard]] bool gave_up() const { return exhausted_ && !search_->has_seen_all(); }
  /// The final that closes the journal, if one does.
  [[nodiscard]] const Record* verdict() const;

  /// The entry of the current values, once they have been timed.
  [[nodiscard]] std::optional<std::size_t> current_entry() const { return current_entry_; }
  /// Infinite until something has been timed.
  [[nodiscard]] double best_milliseconds() const { return best_; }
  [[nodiscard]] std::optional<double> time_of_same_code(const std::string& fingerprint) const;
  /// The fastest candidates, fastest first, without the current values and those that may not win.
  [[nodiscard]] std::vector<std::size_t> finalists(std::size_t count) const;
  [[nodiscard]] TuneProgress progress() const;
  [[nodiscard]] std::vector<TuneTrial> trials() const;

private:
  void catch_up();
  void note_claim(const Entry& entry);
  [[nodiscard]] bool is_allowed(std::size_t entry) const;
  void note_end(std::size_t at);
  [[nodiscard]] const Point* in_space(const Point& point) const;

  const SettingsSpace& parameters_;
  std::size_t most_evaluations_;
  double most_seconds_;
  double min_gain_;
  Journal journal_;
  Space space_; ///< The parameters', which knows of the time limit too.
  std::unique_ptr<Search> search_;

  std::deque<Point> points_;   ///< Of each entry that has been noted.
  std::set<Point> taken_;      ///< Being evaluated, or done.
  std::set<Point> reserved_;   ///< Known to the search.
  std::vector<Point> waiting_; ///< Proposed or returned, to be claimed before anything new.
  bool exhausted_ = false;
  std::vector<std::size_t> done_;
  std::map<std::string, double> time_by_fingerprint_;
  std::optional<std::size_t> current_entry_;
  double best_ = std::numeric_limits<double>::infinity();
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double earlier_seconds_ = 0;
};

} // namespace kiln::tuning
