#include "rtc/tune/journal.hpp"

#include "src/json/limits.hpp"
#include "src/support/input.hpp"
#include "src/support/publish.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <algorithm>

namespace kiln::tuning {
namespace {

constexpr std::array<std::string_view, 3> end_names{"done", "returned", "interrupted"};

bool create_once(const std::filesystem::path& path, const nlohmann::json& content) {
  return create_file(path, content.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
}

std::optional<Entry> read_claim(const std::filesystem::path& path) {
  const std::optional<std::string> text = read_journal_file(path);
  if (!text) return std::nullopt;
  try {
    const auto claim = nlohmann::json::parse(*text);
    return Entry{claim.at("final").get<bool>(), claim.at("values").get<Candidate>(),
                 claim.at("owner").get<std::string>()};
  } catch (const nlohmann::json::exception&) {
    // As after a power cut. It stands as a final that was given up, which counts for nothing.
    return Entry{.is_final = true, .record = Record{.end = Record::End::returned}};
  }
}

std::optional<TuneOutcome> outcome_named(std::string_view name) {
  for (int outcome = 0; outcome <= static_cast<int>(TuneOutcome::hung); ++outcome)
    if (name_of(static_cast<TuneOutcome>(outcome)) == name) return static_cast<TuneOutcome>(outcome);
  return std::nullopt;
}

} // namespace

std::optional<std::string> read_journal_file(const std::filesystem::path& path) {
  std::optional<std::string> text = read_file(path, nullptr, input::journal.bytes);
  const int code = errno;
  if (text)
    json::check_limits(*text, path.string());
  else if (code == EFBIG)
    input::journal.refuse(path.string());
  else if (code != ENOENT && code != ENOTDIR)
    throw Error(Diagnostic{.where = {.file = path.string()}, .message = "cannot read it: " + errno_text(code)});
  return text;
}

void publish(const std::filesystem::path& file, const Record& record) {
  nlohmann::json content{{"end", end_names.at(static_cast<std::size_t>(record.end))},
                         {"outcome", name_of(record.measurement.outcome)},
                         {"message", record.measurement.message},
                         {"fingerprint", record.fingerprint},
                         {"clock", record.clock},
                         {"winner", record.winner},
                         {"current_ms", record.current_milliseconds},
                         {"min_gain", record.min_gain}};
  if (record.measurement.milliseconds) content["ms"] = *record.measurement.milliseconds;
  create_once(file, content);
}

std::optional<Record> read_record(const std::filesystem::path& file) {
  const std::optional<std::string> text = read_journal_file(file);
  if (!text) return std::nullopt;
  Record damaged{.end = Record::End::returned};
  try {
    const auto content = nlohmann::json::parse(*text);
    const auto* const end = std::ranges::find(end_names, content.at("end").get<std::string>());
    const std::optional<TuneOutcome> outcome = outcome_named(content.at("outcome").get<std::string>());
    if (end == end_names.end() || !outcome) return damaged;
    return Record{.end = static_cast<Record::End>(end - end_names.begin()),
                  .measurement = {*outcome,
                                  content.contains("ms") ? std::optional(content["ms"].get<double>()) : std::nullopt,
                                  content.at("message").get<std::string>()},
                  .fingerprint = content.at("fingerprint").get<std::string>(),
                  .clock = content.at("clock").get<double>(),
                  .winner = content.at("winner").get<std::size_t>(),
                  .current_milliseconds = content.at("current_ms").get<double>(),
                  .min_gain = content.at("min_gain").get<double>()};
  } catch (const nlohmann::json::exception&) {
    return damaged;
  }
}

Journal::Journal(const std::filesystem::path& folder, bool has_own_check)
    : folder_(std::filesystem::absolute(folder)), heartbeat_(folder_ / "processes"), has_own_check_(has_own_check) {}

std::filesystem::path Journal::file(std::size_t entry, std::string_view kind) const {
  return folder_ / fmt::format("{:06}.{}", entry, kind);
}

std::vector<std::size_t> Journal::refresh() {
  heartbeat_.beat();
  while (std::optional<Entry> entry = read_claim(file(entries_.size(), "claim"))) entries_.push_back(std::move(*entry));
  std::vector<std::size_t> ended;
  for (std::size_t at = 0; at < entries_.size(); ++at) {
    if (entries_[at].record) continue;
    entries_[at].record = read_record(result_file(at));
    if (is_reopened(entries_[at].record)) entries_[at].record->end = Record::End::returned;
    if (entries_[at].record) ended.push_back(at);
  }
  return ended;
}

bool Journal::is_reopened(const std::optional<Record>& record) const {
  return has_own_check_ && record && record->measurement.message.starts_with(other_output);
}

std::optional<Record> Journal::rejection(std::size_t entry) const {
  const std::optional<Record> record = read_record(rejection_file(entry));
  return is_reopened(record) ? std::nullopt : record;
}

bool Journal::claim(bool is_final, const Candidate& values) {
  if (!create_once(file(entries_.size(), "claim"),
                   {{"final", is_final}, {"values", values}, {"owner", heartbeat_.name()}}))
    return false;
  entries_.push_back({is_final, values, heartbeat_.name()});
  return true;
}

void Journal::close_orphans(std::chrono::seconds longest_silence) const {
  for (std::size_t at = 0; at < entries_.size(); ++at) {
    const Entry& entry = entries_[at];
    if (entry.record || entry.owner == heartbeat_.name()) continue;
    const ProcessHeartbeat::State state = heartbeat_.state_of(entry.owner, longest_silence);
    if (state == ProcessHeartbeat::State::alive) continue;

    // The process may have been stopped by its user, so a candidate is blamed only for a second death.
    const bool died_before = std::ranges::any_of(entries_, [&](const Entry& earlier) {
      return earlier.record && earlier.record->end == Record::End::interrupted && earlier.values == entry.values;
    });
    Record record;
    if (entry.is_final || !std::filesystem::exists(running_file(at)))
      record.end = Record::End::returned;
    else if (state == ProcessHeartbeat::State::stuck)
      record.measurement = {.outcome = TuneOutcome::hung, .message = "its process stopped answering while it ran"};
    else if (died_before)
      record.measurement = {.outcome = TuneOutcome::crashed, .message = "two processes ended while they ran it"};
    else
      record.end = Record::End::interrupted;
    publish(result_file(at), record);
  }
}

} // namespace kiln::tuning
