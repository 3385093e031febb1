#include "rtc/compile/attempts.hpp"

#include "rtc/backend/log.hpp"
#include "rtc/job/fetching.hpp"
#include "rtc/job/job_text.hpp"
#include "rtc/plan/doubling.hpp"
#include "rtc/plan/source_checks.hpp"
#include "src/support/text.hpp"

#include <algorithm>

namespace kiln::detail {
namespace {

constexpr const char* stop = "#include <kiln_stops_here>\n";

bool is_done(const rtc::Reply& reply) { return reply.kind == rtc::Reply::Kind::done; }

std::vector<Diagnostic> errors_of(const rtc::Reply& reply) {
  if (!is_done(reply) || reply.output.ok) return {};
  std::vector<Diagnostic> errors = rtc::parse_log(reply.output.log);
  std::erase_if(errors, [](const Diagnostic& diagnostic) { return diagnostic.level != Level::error; });
  return errors;
}

/// From a compile that succeeds. A missing header hides all errors after it.
std::size_t distance(const std::vector<Diagnostic>& errors) {
  const auto lacks_header = [](const Diagnostic& error) { return !rtc::missing_header(error.message).empty(); };
  return std::ranges::any_of(errors, lacks_header) ? SIZE_MAX : errors.size();
}

std::set<std::string> errors_in(const rtc::Reply& reply) {
  std::set<std::string> errors;
  for (const Diagnostic& error : errors_of(reply))
    errors.insert(error.where.file + ':' + std::to_string(error.where.line) + error.message);
  return errors;
}

/// With the other kernels kept, their errors under foreign macros are noise. Without them, an error that the whole
/// source does not have is kiln's own doing.
rtc::Reply most_telling(std::map<rtc::Siblings, rtc::Reply> failures) {
  const std::set<std::string> real = errors_in(failures.at(rtc::Siblings::kept));
  for (const rtc::Siblings way : {rtc::Siblings::stubbed, rtc::Siblings::declared})
    if (failures.contains(way) &&
        std::ranges::any_of(errors_in(failures[way]), [&](const std::string& error) { return real.contains(error); }))
      return std::move(failures[way]);
  return std::move(failures[rtc::Siblings::kept]);
}

class Attempts {
public:
  Attempts(rtc::Plan& plan, const rtc::Unit& unit, const rtc::RunJob& run, rtc::Leads* leads)
      : plan_(plan), unit_(&unit), run_(run), leads_(leads), fetched_{.source = unit.source().path} {}

  Compiled find_includes() && { return {run_fetching(stop), unit_}; }

  Compiled compile() && {
    Compiled compiled{run_ways(), unit_};
    if (is_done(compiled.reply)) ask_about_tests(compiled);
    rtc::Output& output = compiled.reply.output;
    if (unit_->view.settings.target().backend() == Backend::cuda && output.ok) {
      rtc::drop_constants({unit_}, output.variables);
      if (unit_->shares_source && rtc::may_have_static_locals(*unit_)) ask_for_static_locals(compiled.reply);
      if (output.ok && unit_->whole.empty()) ask_what_is_const(compiled.reply);
    }
    output.asked.clear();
    output.has_uses = unit_->shares_source;
    if (!fetched_.empty()) output.fetched = {std::move(fetched_)};
    output.digest = unit_->recipe.digest.hex();
    return compiled;
  }

private:
  [[nodiscard]] rtc::Reply run(const std::string& ending) const {
    rtc::Job job = rtc::job_for(*unit_, attempt_);
    job.source += ending;
    // Questions end in errors, and only those of the job as it was are to be trusted.
    if (leads_ != nullptr && ending.empty() && attempt_.const_questions.empty())
      if (std::optional<rtc::Job> shared = leads_->share(*unit_, job)) {
        rtc::Reply reply = with_own_names(run_(std::move(*shared)));
        // A warning about a line that was moved into the lead does not show the user's file.
        if (!is_done(reply) || (reply.output.ok && !has(reply.output.log, rtc::Lead::header))) return reply;
      }
    return with_own_names(run_(std::move(job)));
  }

  [[nodiscard]] rtc::Reply with_own_names(rtc::Reply reply) const {
    for (const source::File* file : *unit_->closure)
      if (const std::string path = unit_->path_of(*file); path != file->path)
        reply.output.log = replace_all(std::move(reply.output.log), path, file->path);
    return reply;
  }

  /// Whether the log names a shared type that was not known to be absent.
  bool note_absent_types(const rtc::Output& output) {
    const std::size_t before = attempt_.absent_types.size();
    for (const Diagnostic& diagnostic : output.ok ? std::vector<Diagnostic>() : rtc::parse_log(output.log))
      if (diagnostic.level == Level::error && diagnostic.where.file.starts_with(rtc::shared_file_prefix))
        attempt_.absent_types.insert(std::stoul(diagnostic.where.file.substr(rtc::shared_file_prefix.size())));
    return attempt_.absent_types.size() != before;
  }

  rtc::Reply run_fetching(const std::string& ending) {
    for (attempt_.absent_types.clear();;) {
      rtc::Reply reply = run(ending);
      if (!is_done(reply)) return reply;
      rtc::add_fetched(*unit_, reply.output, fetched_);
      if (const rtc::Unit* extended = plan_.extend(*unit_, fetched_); extended != unit_) {
        unit_ = extended;
        attempt_.absent_types.clear();
      } else if (!note_absent_types(reply.output)) {
        return reply;
      }
    }
  }

  /// If none compiles, it gives the one that came nearest.
  rtc::Reply run_dialects() {
    rtc::Reply best = run_fetching("");
    std::vector<Diagnostic> errors = errors_of(best);
    std::size_t fewest = distance(errors);
    rtc::Dialect kept = attempt_.dialect;
    while (!errors.empty() && attempt_.dialect.correct(*unit_, errors)) {
      rtc::Reply reply = run_fetching("");
      errors = errors_of(reply);
      if (distance(errors) >= fewest) continue;
      fewest = distance(errors);
      best = std::move(reply);
      kept = attempt_.dialect;
    }
    attempt_.dialect = std::move(kept);
    return best;
  }

  rtc::Reply run_ways() {
    std::map<rtc::Siblings, rtc::Reply> failures;
    // A file that is fetched may hold more kernels, and so give more ways.
    for (std::vector ways = rtc::ways_for(*unit_); failures.size() < ways.size(); ways = rtc::ways_for(*unit_)) {
      attempt_.siblings = *std::ranges::find_if(ways, [&](rtc::Siblings way) { return !failures.contains(way); });
      rtc::Reply reply = run_dialects();
      if (reply.output.ok && attempt_.siblings == rtc::Siblings::stubbed && rtc::may_run_a_stub(*unit_, reply.output))
        reply.output = {};
      if (!is_done(reply) || reply.output.ok) return reply;
      failures[attempt_.siblings] = std::move(reply);
    }
    return most_telling(std::move(failures));
  }

  void ask_about_tests(Compiled& compiled) {
    attempt_.doubts = rtc::doubts_in(plan_.tree(), *unit_);
    if (attempt_.doubts.empty()) return;
    rtc::Reply answer = run(stop);
    if (!is_done(answer)) {
      compiled.reply = std::move(answer);
    } else if (const rtc::Doubt* doubt = rtc::confirmed(attempt_.doubts, answer.output.log)) {
      compiled.fault = doubt->fault;
      compiled.reply.output.ok = false;
    }
    attempt_.doubts.clear();
  }

  void ask_what_is_const(rtc::Reply& reply) {
    attempt_.const_questions = rtc::ConstQuestions(reply.output.uses);
    if (attempt_.const_questions.empty()) return;
    if (rtc::Reply answer = run(""); is_done(answer))
      rtc::ConstQuestions::take_answers(answer.output.log, reply.output.uses);
    else
      reply = std::move(answer);
  }

  void ask_for_static_locals(rtc::Reply& reply) const {
    rtc::Job job = rtc::job_for(*unit_, attempt_);
    job.only_static_locals = true;
    job.relocatable = false;
    std::erase_if(job.options, [](const std::string& option) {
      return option == "-G" || option == "--device-debug" || option.find("dopt=") != std::string::npos;
    });
    rtc::Reply answer = run_(std::move(job));
    if (!answer.output.ok) {
      answer.output.log +=
          "\nnote: to see whether its kernels share a static local, kiln compiled this source with -G\n";
      reply = std::move(answer);
      return;
    }
    std::vector<rtc::Use>& uses = reply.output.uses;
    for (rtc::Use& use : answer.output.uses) {
      // What the optimiser kept, it shows more exactly; but a write that nothing here reads is gone.
      if (const auto kept = std::ranges::find(uses, use.name, &rtc::Use::name); kept != uses.end())
        kept->is_written = kept->is_written || use.is_written;
      else
        uses.push_back(std::move(use));
    }
  }

  rtc::Plan& plan_;
  const rtc::Unit* unit_;
  const rtc::RunJob& run_;
  rtc::Leads* leads_;
  source::Fetched fetched_;
  rtc::Attempt attempt_;
};

} // namespace

Compiled compile_unit(rtc::Plan& plan, const rtc::Unit& unit, const rtc::RunJob& run, rtc::Leads* leads,
                      bool includes_only) {
  Attempts attempts(plan, unit, run, leads);
  return includes_only ? std::move(attempts).find_includes() : std::move(attempts).compile();
}

} // namespace kiln::detail
