#pragma once

#include "rtc/tune/measure.hpp"
#include "rtc/tune/process_heartbeat.hpp"

namespace kiln::tuning {

/// How a claim ended.
struct Record {
  enum class End {
    done,
    returned,    ///< Never run, and open to be claimed again.
    interrupted, ///< The same, but its process ended while it ran.
  };
  End end = End::done;
  Measurement measurement{};
  std::string fingerprint{};
  double clock = 0; ///< Seconds that the search had taken by then.
  // Of a final, whose `measurement` is the winner's:
  std::size_t winner = 0; ///< Its entry.
  double current_milliseconds = 0;
  double min_gain = 0; ///< That it asked of a winner.
};

/// The text of each value that varies, by name. Empty for the current values.
using Candidate = std::map<std::string, std::string>;

/// A piece of work that some process has taken on: one candidate, or the final.
struct Entry {
  bool is_final = false;
  Candidate values{};
  std::string owner{};
  std::optional<Record> record{};
};

/// A search's history, as numbered files that are each written once. Whoever creates N.claim owns entry N, and has
/// read all earlier ones: so no candidate is claimed twice and a budget is kept exactly, with no lock to be left
/// behind.
class Journal {
public:
  /// With `has_own_check`, a candidate that kiln's comparison has rejected is open again.
  explicit Journal(const std::filesystem::path& folder, bool has_own_check = false);

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] const ProcessHeartbeat& heartbeat() const { return heartbeat_; }

  /// Reads what is new, and gives the entries that have ended since the last call.
  std::vector<std::size_t> refresh();
  /// Tries to add the next entry. False if another process was first: refresh, and think again.
  [[nodiscard]] bool claim(bool is_final, const Candidate& values);
  /// Ends the entries of processes that have gone.
  void close_orphans(std::chrono::seconds longest_silence) const;

  [[nodiscard]] std::filesystem::path result_file(std::size_t entry) const { return file(entry, "result"); }
  /// Exists while the entry's kernels run.
  [[nodiscard]] std::filesystem::path running_file(std::size_t entry) const { return file(entry, "running"); }
  /// A record here says that the candidate failed in a final.
  [[nodiscard]] std::filesystem::path rejection_file(std::size_t entry) const { return file(entry, "veto"); }
  [[nodiscard]] std::optional<Record> rejection(std::size_t entry) const;

private:
  [[nodiscard]] std::filesystem::path file(std::size_t entry, std::string_view kind) const;
  [[nodiscard]] bool is_reopened(const std::optional<Record>& record) const;

  std::filesystem::path folder_;
  ProcessHeartbeat heartbeat_;
  std::vector<Entry> entries_;
  bool has_own_check_;
};

/// Nothing if it does not exist. Throws InputError if it passes a limit.
[[nodiscard]] std::optional<std::string> read_journal_file(const std::filesystem::path& path);

/// The first record in a file stands.
void publish(const std::filesystem::path& file, const Record& record);
/// Nothing if there is none yet. A damaged one reads as `returned`, so that the work is done again.
[[nodiscard]] std::optional<Record> read_record(const std::filesystem::path& file);

} // namespace kiln::tuning
