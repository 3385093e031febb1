#include "rtc/tune/trial_log.hpp"

#include <algorithm>

namespace kiln::tuning {
namespace {

std::size_t evaluation_limit(const TuneOptions& options) {
  constexpr std::size_t by_default = 200;
  if (options.evaluations > 0) return options.evaluations;
  const bool open_ended = options.time.count() > 0 || options.strategy == TuneStrategy::exhaustive;
  return open_ended ? std::numeric_limits<std::size_t>::max() : by_default;
}

} // namespace

TrialLog::TrialLog(const SettingsSpace& parameters, const TuneOptions& options, const std::filesystem::path& folder,
                   bool has_own_check)
    : parameters_(parameters), most_evaluations_(evaluation_limit(options)),
      most_seconds_(options.time.count() > 0 ? std::chrono::duration<double>(options.time).count()
                                             : std::numeric_limits<double>::infinity()),
      min_gain_(options.min_gain), journal_(folder, has_own_check), space_(parameters.space()),
      search_(make_search(options.strategy, space_, options.seed)), waiting_{Point()} {
  space_.is_late = [this] { return out_of_time(); };
  catch_up();
  for (const Entry& entry : journal_.entries())
    if (entry.record) earlier_seconds_ = std::max(earlier_seconds_, entry.record->clock);
}

const Point* TrialLog::in_space(const Point& point) const {
  if (!point.empty()) return &point;
  return parameters_.current_point() ? &*parameters_.current_point() : nullptr;
}

void TrialLog::note_claim(const Entry& entry) {
  const std::optional<Point> found = parameters_.find(entry.values);
  if (!found)
    throw InputError(Diagnostic{.where = {.file = journal_.folder().string()},
                                .message = "this journal holds a candidate of another search; remove the folder"});
  points_.push_back(*found);
  if (entry.is_final) return;
  taken_.insert(*found);
  std::erase(waiting_, *found);
  if (const Point* point = in_space(*found); point != nullptr && reserved_.insert(*point).second)
    search_->reserve(*point);
}

/// An assert may have been added since it was timed.
bool TrialLog::is_allowed(std::size_t entry) const {
  return points_[entry].empty() || parameters_.space().allows(points_[entry]);
}

void TrialLog::note_end(std::size_t at) {
  const Entry& entry = journal_.entries()[at];
  if (entry.is_final) return;
  if (entry.record->end != Record::End::done) {
    const auto again = [&](const Entry& later) { return !later.is_final && later.values == entry.values; };
    if (std::ranges::any_of(std::span(journal_.entries()).subspan(at + 1), again)) return;
    taken_.erase(points_[at]);
    waiting_.push_back(points_[at]);
    return;
  }
  const std::optional<double>& time = entry.record->measurement.milliseconds;
  done_.push_back(at);
  if (const Point* point = in_space(points_[at])) search_->observe(*point, time);
  if (!time) return;
  if (points_[at].empty()) current_entry_ = at;
  best_ = std::min(best_, *time);
  time_by_fingerprint_.emplace(entry.record->fingerprint, *time);
}

void TrialLog::catch_up() {
  const std::vector<std::size_t> ended = journal_.refresh();
  while (points_.size() < journal_.entries().size()) note_claim(journal_.entries()[points_.size()]);
  for (const std::size_t at : ended) note_end(at);
}

void TrialLog::refresh(std::chrono::seconds longest_silence) {
  catch_up();
  journal_.close_orphans(longest_silence);
  catch_up();
}

std::optional<std::size_t> TrialLog::claim_candidate() {
  for (;; catch_up()) {
    if (!taken_.contains(Point()))
      std::ranges::sort(waiting_); // The current values come first, whatever the budget.
    else if (taken_.size() >= most_evaluations_ || out_of_time())
      return std::nullopt;

    if (waiting_.empty()) {
      const std::optional<Point> proposed = exhausted_ ? std::nullopt : search_->propose();
      exhausted_ = !proposed;
      if (exhausted_) return std::nullopt;
      reserved_.insert(*proposed);
      waiting_.push_back(*proposed);
    }
    if (journal_.claim(false, parameters_.spell(waiting_.front()))) {
      note_claim(journal_.entries().back());
      return points_.size() - 1;
    }
  }
}

std::optional<std::size_t> TrialLog::claim_final() {
  if (!journal_.claim(true, {})) return std::nullopt;
  note_claim(journal_.entries().back());
  return points_.size() - 1;
}

void TrialLog::finish(std::size_t entry, Record record) const {
  record.clock = clock();
  publish(journal_.result_file(entry), record);
}

double TrialLog::clock() const {
  return earlier_seconds_ + std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

bool TrialLog::out_of_time() const { return clock() >= most_seconds_; }

bool TrialLog::work_is_open() const {
  return std::ranges::any_of(journal_.entries(), [](const Entry& entry) { return !entry.record; });
}

const Record* TrialLog::verdict() const {
  if (journal_.entries().empty()) return nullptr;
  const Entry& last = journal_.entries().back();
  const bool stands = last.is_final && last.record && last.record->end == Record::End::done &&
                      last.record->measurement.milliseconds && std::ranges::count(done_, last.record->winner) > 0 &&
                      last.record->min_gain == min_gain_ && is_allowed(last.record->winner) &&
                      !journal_.rejection(last.record->winner);
  return stands ? &*last.record : nullptr;
}

std::optional<double> TrialLog::time_of_same_code(const std::string& fingerprint) const {
  const auto same = time_by_fingerprint_.find(fingerprint);
  return same == time_by_fingerprint_.end() ? std::nullopt : std::optional(same->second);
}

std::vector<std::size_t> TrialLog::finalists(std::size_t count) const {
  const auto measurement = [&](std::size_t at) -> const Measurement& {
    return journal_.entries()[at].record->measurement;
  };
  std::vector<std::size_t> best = done_;
  std::erase_if(best, [&](std::size_t at) {
    return at == current_entry_ || !measurement(at).milliseconds || measurement(at).outcome == TuneOutcome::duplicate ||
           journal_.rejection(at);
  });
  std::ranges::sort(best, {}, [&](std::size_t at) { return std::pair(*measurement(at).milliseconds, at); });
  std::vector<std::size_t> chosen;
  for (const std::size_t at : best)
    if (chosen.size() < count && is_allowed(at)) chosen.push_back(at);
  return chosen;
}

TuneProgress TrialLog::progress() const {
  const auto time = [&](std::size_t at) { return journal_.entries()[at].record->measurement.milliseconds; };
  const double planned = std::min(static_cast<double>(most_evaluations_), parameters_.space().size());
  return {.evaluations = done_.size(),
          .failures = static_cast<std::size_t>(std::ranges::count_if(done_, [&](std::size_t at) { return !time(at); })),
          .fraction = std::min(1.0, std::max(static_cast<double>(done_.size()) / planned, clock() / most_seconds_)),
          .current_milliseconds = current_entry_ ? *time(*current_entry_) : 0,
          .best_milliseconds = time_by_fingerprint_.empty() ? 0 : best_};
}

std::vector<TuneTrial> TrialLog::trials() const {
  std::vector<std::size_t> order = done_;
  std::ranges::sort(order, {}, [&](std::size_t at) { return std::pair(at != current_entry_, at); });
  std::vector<TuneTrial> all;
  for (const std::size_t at : order) {
    const Entry& entry = journal_.entries()[at];
    const Measurement last = journal_.rejection(at).value_or(*entry.record).measurement;
    all.push_back({parameters_.values(points_[at]), last.outcome, last.milliseconds, last.message});
  }
  return all;
}

} // namespace kiln::tuning
