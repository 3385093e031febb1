#include "rtc/attach_tuning/tuner/tuner.hpp"

#include "rtc/attach/worker/replacements.hpp"
#include "rtc/attach_tuning/tuner/constants.hpp"
#include "rtc/attach_tuning/tuner/result_file.hpp"
#include "rtc/tune/output/override_file.hpp"
#include "rtc/tune/output/text.hpp"
#include "src/source/destination.hpp"
#include "src/support/places.hpp"
#include "src/support/publish.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::rtc::attach {
namespace {

namespace fs = std::filesystem;

/// Those of `KILN_CONFIG` but for the output.
std::vector<fs::path> other_configuration(const fs::path& output) {
  std::vector<fs::path> files;
  std::error_code missing;
  for (const fs::path& file : paths_in_variable("KILN_CONFIG"))
    if (!fs::equivalent(file, output, missing)) files.push_back(fs::absolute(file));
  return files;
}

std::vector<fs::path> operator+(std::vector<fs::path> files, const fs::path& last) {
  files.push_back(last);
  return files;
}

class ApplicationTuner {
public:
  ApplicationTuner(const TuneRequest& request, Observed first)
      : request_(request), profile_(std::move(first)),
        output_(request.flags.output.empty() ? scratch_.path() / "result.json" : fs::absolute(request.flags.output)),
        others_(other_configuration(output_)), has_earlier_values_(tuning::has_content(output_)),
        application_(profile_.profile, has_earlier_values_ ? others_ + output_ : others_),
        job_{request, application_, application_.settings, others_, journal_folder()}, file_(output_, application_) {
    if (!request.flags.report.empty()) check_report_file(request.flags.report, application_.paths + output_);
    check_writable(job_.journal / "search.json");
  }

  TuningSummary run() {
    start_from_the_current_values();
    const std::vector<fs::path> untuned = job_.configuration;
    const Observed first = profile_;
    find_constants();
    replays_ = plan_replays(job_, profile_, variants_in(application_.settings));
    const bool has_replays = std::ranges::any_of(replays_, &Replay::is_open);
    const std::optional<Observed> replayed = run_replays(job_, profile_, replays_, [&] { save(); });
    if (!has_replays && job_.searches.empty()) return finish(first, first);

    // Also with no result, so that the application's files are those of a plain run.
    request_.say("running the application without the result");
    const Observed before = run_with(untuned);
    // What two runs with the same constants have in common is what the variants must not change.
    const Observed second = constants_.empty() ? before : has_replays ? run_with(job_.configuration) : profile_;
    if (const std::string part = replayed ? difference_from_both(profile_, second, *replayed) : ""; !part.empty())
      distrust_the_replays(part);
    if (winners().empty() && constants_.empty()) return finish(before, before);
    if (!winners().empty() && !have_copies_in_common(profile_, second))
      summary_.remarks.emplace_back(
          "no copy from the device is the same in each run, so the whole runs were compared by their exit code alone");
    const Observed after = confirm_variants(second);
    return finish(before, after);
  }

private:
  /// By default beside the output, so that the same command goes on after an interruption.
  [[nodiscard]] fs::path journal_folder() const {
    if (!request_.flags.journal.empty()) return request_.flags.journal;
    const Digest run = Digest::of(application_.gpu.name).then(join(request_.runs.command.arguments, "\n"));
    return output_.parent_path() /
           fmt::format(".{}.kiln-journal-{}", output_.filename().string(), run.hex().substr(0, 8));
  }

  /// The application has to succeed, unless it has variants on trial.
  Observed run_with(const std::vector<fs::path>& configuration, bool may_fail = false) {
    const double most_seconds = may_fail ? 60 + (10 * profile_.seconds) : 0;
    Observed run = request_.runs.run({.configuration = configuration, .most_seconds = most_seconds});
    if (run.status != 0 && !may_fail)
      throw Error(fmt::format("{} ended with {}, and no candidate was running", request_.runs.command.arguments.front(),
                              describe_status(run.status)));
    return run;
  }

  void add_layer(const char* name, const std::map<std::string, std::string>& values) {
    write_file(job_.configuration.emplace_back(scratch_.path() / name), override_text(values));
    job_.settings.apply_file(job_.configuration.back());
  }

  /// With the output's values as they are now, but with no variants: each has to beat the general kernel.
  void start_from_the_current_values() {
    if (has_earlier_values_)
      fs::copy_file(output_, job_.configuration.emplace_back(scratch_.path() / output_.filename()));
    std::map<std::string, std::string> none;
    for (const auto& [key, variants] : variants_in(job_.settings)) none[key + ".variants"] = "[]";
    if (!none.empty()) add_layer(".no-variants.json", none);
    if (none.empty() && !has_earlier_values_) return;
    request_.say("running the application with the values of " + output_.filename().string() + " and no variants");
    profile_ = run_with(job_.configuration);
  }

  void find_constants() {
    const auto [values, left_alone] = tune_constants(job_, profile_);
    if (!left_alone.empty()) summary_.remarks.push_back(left_alone);
    if (values.empty()) return;
    constants_ = values;
    save();
    add_layer(".constants.json", json_literals(values));
    profile_ = run_with(job_.configuration);
  }

  std::vector<Diagnostic> save(std::optional<double> measured_gain = {}) {
    double time = 1;
    for (const Replay& replay : replays_) time -= replay.winner ? replay.share * (1 - (1 / replay.gain)) : 0;
    if (!constants_.empty()) time /= job_.searches.front().result.gain();
    std::size_t evaluations = 0;
    for (const FinishedSearch& search : job_.searches) evaluations += search.result.trials.size();
    return file_.save(constants_, replays_, measured_gain.value_or(1 / time), evaluations);
  }

  [[nodiscard]] std::set<std::string> winners() const {
    std::set<std::string> keys;
    for (const Replay& replay : replays_)
      if (replay.winner) keys.insert(replay.name);
    return keys;
  }

  void drop(const std::string& key, const std::string& why) {
    request_.say(key + " keeps no new variant: " + why);
    for (Replay& replay : replays_)
      if (replay.name == key && replay.winner)
        replay = {.name = key, .share = replay.share, .left_alone = "a variant won on one launch, but " + why};
    save();
  }

  /// Then a kernel writes memory that kiln has not found, and so has not compared either.
  void distrust_the_replays(const std::string& part) {
    summary_.remarks.push_back("the run with the replays differed from the others in " + part +
                               ", so do not use what it printed");
    for (const std::string& key : winners()) drop(key, "the replays changed the application's output");
  }

  [[nodiscard]] double milliseconds_of(const Observed& run, const std::string& key) const {
    double sum = 0;
    for (const KernelProfile& kernel : run.profile.kernels)
      sum += application_.name_of(kernel.id) == key ? kernel.milliseconds : 0;
    return sum;
  }

  /// A variant was compared on one launch's data, and may round otherwise on another's.
  void drop_what_changes_the_output(const Observed& second, const std::string& part) {
    const std::set<std::string> keys = winners();
    for (const std::string& key : keys.size() > 1 ? keys : std::set<std::string>()) {
      std::vector<std::string> variants;
      for (const Replay& replay : replays_)
        if (replay.name == key && replay.winner) variants.push_back(replay.winner->json());
      const fs::path alone = scratch_.path() / ".alone.json";
      write_file(alone, override_text({{key + ".variants", '[' + join(variants, ", ") + ']'}}));
      request_.say("running the application with only the variants of " + key);
      if (const std::string own = difference_from_both(profile_, second, run_with(job_.configuration + alone, true));
          !own.empty())
        drop(key, "with it the whole application differs in " + own);
    }
    if (winners() == keys)
      for (const std::string& key : keys) drop(key, "with it the whole application differs in " + part);
  }

  /// Runs the application with the result, until no variant is left that changes its output or makes a kernel slower.
  Observed confirm_variants(const Observed& second) {
    for (;;) {
      // So that no compile counts as the application's time.
      (void)replacements_for(*application_.files, {Settings(application_.settings).apply_file(output_)},
                             {application_.gpu}, application_.scheduler);
      request_.say("running the application with the result");
      const std::set<std::string> keys = winners();
      Observed run = run_with(others_ + output_, !keys.empty());
      if (const std::string part = keys.empty() ? "" : difference_from_both(profile_, second, run); !part.empty()) {
        drop_what_changes_the_output(second, part);
        continue;
      }
      for (const std::string& key : keys) {
        const double before = constants_.empty() ? (milliseconds_of(profile_, key) + milliseconds_of(second, key)) / 2
                                                 : milliseconds_of(profile_, key);
        if (milliseconds_of(run, key) >= before) drop(key, "in the whole application it was no faster");
      }
      if (winners() == keys) return run;
    }
  }

  void list_kernels(const Observed& before, const Observed& after) {
    std::map<std::string, TuningSummary::Kernel> rows;
    for (const KernelProfile& kernel : before.profile.kernels) {
      TuningSummary::Kernel& row = rows[application_.name_of(kernel.id)];
      row.launches += kernel.launches + kernel.captured;
      row.milliseconds_before += kernel.milliseconds;
    }
    for (const KernelProfile& kernel : after.profile.kernels)
      rows[application_.name_of(kernel.id)].milliseconds_after += kernel.milliseconds;
    for (const Replay& replay : replays_) {
      TuningSummary::Kernel& row = rows[replay.name];
      const auto remark = [&](const std::string& text) {
        if (std::ranges::count(row.remarks, text) == 0) row.remarks.push_back(text);
      };
      if (replay.winner) row.variants.push_back(*replay.winner);
      if (!replay.left_alone.empty()) remark("left alone: " + replay.left_alone);
      if (replay.is_searched && !replay.bounds_only.empty()) remark(replay.bounds_only + ", so only bounds were tried");
      if (replay.is_searched && !replay.winner)
        remark(replay.group.share < 1 ? "for some of its launches no candidate won" : "no candidate won");
    }
    for (auto& [name, row] : rows) {
      row.name = name;
      summary_.kernels.push_back(std::move(row));
    }
    std::ranges::sort(summary_.kernels, {},
                      [](const auto& row) { return std::pair(-row.milliseconds_before, row.name); });
  }

  TuningSummary finish(const Observed& before, const Observed& after) {
    const bool has_times = before.kernel_milliseconds() > 0 && after.kernel_milliseconds() > 0;
    for (const Diagnostic& notice :
         save(has_times ? before.kernel_milliseconds() / after.kernel_milliseconds() : before.seconds / after.seconds))
      summary_.remarks.push_back(notice.message);
    if (const std::set<std::string>& keys = file_.outdated(); !keys.empty())
      summary_.remarks.push_back("the earlier variants of " + abridge({keys.begin(), keys.end()}) +
                                 " were for other code or constants, and are gone");
    list_kernels(before, after);
    summary_.program = application_.settings.program().name();
    summary_.gpu = application_.gpu;
    summary_.constants = constants_;
    summary_.searches = job_.searches;
    summary_.seconds_before = before.seconds;
    summary_.seconds_after = after.seconds;
    if (!request_.flags.report.empty()) write_file(request_.flags.report, summary_.html());
    if (request_.flags.journal.empty()) fs::remove_all(job_.journal);
    return summary_;
  }

  const TuneRequest& request_;
  TemporaryDirectory scratch_;
  Observed profile_; ///< A run with the values of `job_`.
  fs::path output_;
  std::vector<fs::path> others_;
  bool has_earlier_values_;
  TunedApplication application_;
  Job job_;
  ResultFile file_;
  std::map<std::string, Value> constants_;
  std::vector<Replay> replays_;
  TuningSummary summary_;
};

} // namespace

TuningSummary tune_application(const TuneRequest& request, Observed first) {
  const auto start = std::chrono::steady_clock::now();
  TuningSummary summary = ApplicationTuner(request, std::move(first)).run();
  summary.own_seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() - request.runs.seconds_of_its_own;
  return summary;
}

} // namespace kiln::rtc::attach
