#include "rtc/attach_tuning/tuner/replays.hpp"

#include "rtc/attach_tuning/tuner/launch_subject.hpp"
#include "rtc/build/changed_sources.hpp"
#include "rtc/tune/output/text.hpp"
#include "rtc/tune/session.hpp"
#include "src/support/wire.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace kiln::rtc::attach {
namespace {

constexpr double least_share = 0.01;
constexpr std::size_t default_evaluations = 128;
constexpr std::chrono::milliseconds default_time(45'000);
constexpr std::chrono::milliseconds least_time(1500);
constexpr int most_restarts = 5;

/// With the constants in force.
BuiltModule module_at(const Job& job, const TunedApplication::Place& place) {
  detail::Stages stages(job.application.scheduler);
  const detail::Recompiled changed = detail::compile_changed_sources(job.settings, job.application.scheduler, stages);
  const auto own = changed.modules.find(place.module);
  return own != changed.modules.end() ? own->second.built
                                      : *job.application.files->module(place.module, job.settings.target());
}

std::string obstacle_to_variants(const Job& job, const KernelProfile& kernel) {
  const std::optional<TunedApplication::Place> place = job.application.place_of(kernel.id);
  if (kernel.id.device != job.application.gpu.name)
    return "it runs on a " + kernel.id.device + "; tune with only that visible";
  if (kernel.is_exposed) return "the application takes its handle, so no variant would serve it";
  if (!place) return "kiln cannot read its module";
  if (job.settings.target().backend() != Backend::cuda) return "kiln replays launches only on NVIDIA's GPUs";
  const std::string obstacle = job.application.files->built(place->kernel, job.settings.target()).value().obstacle;
  return obstacle.empty() ? job.application.files->parameters(place->kernel, job.settings.target()).obstacle : obstacle;
}

std::string obstacle_to_a_replay(const cuda::Effects& effects, const Sample& launch) {
  if (!effects.lasting.empty()) return effects.lasting;
  if (effects.polls && launch.has_own_stream) return "it polls memory, and so may wait for another stream";
  return launch.obstacle;
}

void add_replays(const Job& job, const KernelProfile& kernel, double share, std::vector<Replay>& replays) {
  Replay all{job.application.name_of(kernel.id), kernel.id, {}, share};
  if (kernel.captured != 0) {
    replays.push_back({all.name, all.id});
    replays.back().left_alone = fmt::format(
        "{} of its launches were captured into a graph, where kiln neither times nor replays one", kernel.captured);
  }
  if (kernel.launches == 0) return;
  const std::string little = "it takes less than 1% of the kernels' time";
  all.left_alone = share < least_share ? little : obstacle_to_variants(job, kernel);
  if (!all.left_alone.empty()) return replays.push_back(all);

  all.place = job.application.place_of(kernel.id).value();
  const BuiltModule module = module_at(job, all.place);
  all.effects = cuda::effects_of(module.code.units, all.place.symbol);
  for (const KernelSymbol& each : module.code.symbols.kernels)
    if (each.symbol == all.place.symbol) all.resources = each.resources;
  for (LaunchGroup& group :
       groups_of(kernel.samples, job.application.files->parameters(all.place.kernel, job.settings.target()))) {
    Replay& own = replays.emplace_back(all);
    own.share *= group.share;
    own.left_alone = obstacle_to_a_replay(own.effects, group.typical);
    if (own.left_alone.empty() && own.share < least_share)
      own.left_alone = "launches of some sizes take less than 1% of the kernels' time";
    own.group = std::move(group);
  }
}

/// In the order of their shares, and in proportion to them, for as long as the budget lasts.
void divide_budget(const Job& job, std::vector<Replay>& replays) {
  const tuning::SupervisorOptions& flags = job.request.flags;
  const bool is_exhaustive = flags.strategy == TuneStrategy::exhaustive;
  const std::uint64_t parts = job.searches.empty() ? 1 : 2; // The constants have had theirs.
  const bool has_time_limit = flags.milliseconds || (!flags.evaluations && !is_exhaustive);
  const auto time = flags.milliseconds ? std::chrono::milliseconds((*flags.milliseconds + 1) / parts) : default_time;
  const std::size_t most_each = is_exhaustive ? 1000 : default_evaluations;
  std::size_t evaluations_left = flags.evaluations ? *flags.evaluations / parts : ~std::size_t{0};
  std::chrono::milliseconds time_left = time;
  double shares = 0;
  for (const Replay& replay : replays) shares += replay.is_open() ? replay.share : 0;
  for (Replay& replay : replays) {
    if (!replay.is_open()) continue;
    const auto part_of = [&](auto whole) {
      return static_cast<std::size_t>(static_cast<double>(whole) * replay.share / shares);
    };
    replay.evaluations =
        std::min(evaluations_left, std::max(most_each, part_of(flags.evaluations.value_or(0) / parts)));
    replay.time = std::min(time_left, std::max(least_time, std::chrono::milliseconds(part_of(time.count()))));
    if (replay.evaluations < 2 || replay.time.count() == 0) replay.left_alone = "the budget is spent";
    evaluations_left -= replay.evaluations;
    time_left -= has_time_limit ? replay.time : std::chrono::milliseconds();
    if (!has_time_limit) replay.time = {};
  }
}

std::string title_of(const Replay& replay) {
  const params::Variant& common = replay.group.common;
  const std::string grid = common.grid[0] == 0 ? "" : fmt::format("{} blocks of ", fmt::join(common.grid, "x"));
  return fmt::format("{} with {}{} threads, {:.0f}% of the kernels' time", replay.name, grid,
                     fmt::join(common.threads, "x"), 100 * replay.share);
}

/// Tunes the launches that the agents of one run offer.
class ReplayServer {
public:
  ReplayServer(Job& job, const Observed& profile, Replay& replay, const Channel& channel)
      : job_(job), profile_(profile), replay_(replay), agent_(channel, job.request.runs) {}

  /// False if the application cannot go on.
  bool serve(Sample launch) {
    // What differs from the run before, such as a seed, will differ again.
    std::erase_if(replay_.group.common.arguments,
                  [&](const auto& scalar) { return bits_at(launch, scalar) != scalar.bits; });
    launch.milliseconds = std::max(replay_.group.typical.milliseconds, 1e-3);
    replay_.group.typical = std::move(launch);
    job_.request.say("tuning " + title_of(replay_));
    std::string failure = "the work before it does not end while it is held back, as when that waits for it: ";
    try {
      if (const std::string obstacle = obstacle_to_a_replay(replay_.effects, replay_.group.typical); !obstacle.empty())
        throw Error(obstacle);
      agent_.ask({ReplayRequest::Kind::wait}, limit_for(profile_.seconds / 10));
      failure = "it does not end when it runs alone, as when it waits for another stream or for the host: ";
      search(learn());
    } catch (const CancelledError&) {
      throw;
    } catch (const UnavailableError&) {
      throw;
    } catch (const Error& error) {
      if (is_a_candidates_fault_ && ++replay_.restarts <= most_restarts) {
        job_.request.say(fmt::format("{} ({}), so the application starts again", error.diagnostic().message,
                                     error.diagnostic().notes.at(0).message));
        return false;
      }
      replay_.left_alone = is_a_candidates_fault_
                               ? "its candidates keep ending the application"
                               : (agent_.fate() == TuneOutcome::hung ? failure : "") + error.diagnostic().message;
      job_.request.say(replay_.name + " is left alone: " + replay_.left_alone +
                       (agent_.fate() ? "; that run of the application is given up" : ""));
    }
    return !agent_.fate();
  }

private:
  [[nodiscard]] double limit_for(double seconds) const {
    return job_.request.hang_seconds > 0 ? job_.request.hang_seconds : 10 + (50 * seconds);
  }

  /// Gives the time limit for a run.
  double learn() {
    const cuda::Effects& effects = replay_.effects;
    const Sample& launch = replay_.group.typical;
    const params::Parameters parameters = job_.application.files->parameters(place_.kernel, job_.settings.target());
    const auto start = std::chrono::steady_clock::now();
    agent_.ask({.kind = ReplayRequest::Kind::save,
                .variables = effects.variables,
                .addresses = addresses_in(launch, parameters)},
               0);
    const std::chrono::duration<double> saving = std::chrono::steady_clock::now() - start;
    const double limit = limit_for((launch.milliseconds / 1000) + (saving.count() / 10));
    if (agent_.ask({ReplayRequest::Kind::learn}, limit).differs)
      replay_.bounds_only = "it does not repeat its own output";
    else if (effects.may_round_otherwise && !shows_rounding(limit))
      replay_.bounds_only = "baking could change how it rounds, and this input would not show that";
    return limit;
  }

  [[nodiscard]] int toolkit() const {
    return job_.application.files->module(place_.module, job_.settings.target())->toolkit;
  }

  /// Zeros and small whole numbers do not, for example.
  bool shows_rounding(double limit) {
    constexpr std::uint64_t probe = ~std::uint64_t{0};
    const VariantSpace space(job_.settings, place_.key, replay_.group, true, toolkit());
    detail::Build build(job_.application.scheduler);
    const Settings any = space.settings(tuning::Point(space.space().axes.size()));
    agent_.ask({ReplayRequest::Kind::load, probe,
                compile_candidate(build, job_.application, place_, any, CandidateKind::rounding_otherwise).code},
               limit);
    return agent_.ask({ReplayRequest::Kind::check, probe}, limit).differs;
  }

  void search(double limit) {
    const VariantSpace space(job_.settings, place_.key, replay_.group, !replay_.bounds_only.empty(), toolkit());
    LaunchSubject subject(agent_, job_.request.runs, job_.application, place_, space,
                          replay_.group.typical.milliseconds, limit);
    // The launch that is replayed shows no deadlock with a larger grid.
    if (replay_.effects.polls || replay_.effects.has_atomics)
      subject.keep_resident(space.resident_blocks_with(replay_.resources));
    TuneOptions options = job_.options();
    options.evaluations = replay_.evaluations;
    options.time = replay_.time;
    const tuning::SupervisorOptions unsupervised;
    try {
      tuning::Session session(subject, space, options, unsupervised,
                              job_.folder_for(space, place_.key + ' ' + replay_.group.common.json()));
      const TuneResult result = session.run();
      replay_.is_searched = true;
      replay_.gain = result.gain();
      if (result.improved) replay_.winner = space.variant(subject.simplified(session.winner()));
      job_.searches.push_back({title_of(replay_), result});
      job_.request.say(tuning::outcomes_text(result.trials) + ". " + tuning::verdict_text(result));
    } catch (const tuning::CurrentValuesFail&) {
      throw Error("its own output differs now and then, as with a race");
    } catch (const DeviceError&) {
      is_a_candidates_fault_ = subject.has_lost_to_a_candidate();
      throw;
    }
  }

  Job& job_;
  const Observed& profile_;
  Replay& replay_;
  HeldAgent agent_;
  const TunedApplication::Place& place_ = replay_.place;
  bool is_a_candidates_fault_ = false;
};

} // namespace

std::vector<Replay> plan_replays(const Job& job, const Observed& run,
                                 const std::map<std::string, std::vector<params::Variant>>& earlier) {
  std::vector<Replay> replays;
  const double total = std::max(run.kernel_milliseconds(), 1e-9);
  for (const KernelProfile& kernel : run.profile.kernels)
    add_replays(job, kernel, kernel.milliseconds / total, replays);
  std::ranges::sort(replays, {},
                    [](const Replay& each) { return std::tuple(-each.share, each.name, each.group.typical.ordinal); });
  for (Replay& replay : replays)
    if (const auto own = earlier.find(replay.name); own != earlier.end())
      replay.group.is_alone = replay.group.is_alone && std::ranges::count(own->second, replay.group.common.threads,
                                                                          &params::Variant::threads) == 0;
  divide_budget(job, replays);
  return replays;
}

std::optional<Observed> run_replays(Job& job, const Observed& profile, std::vector<Replay>& replays,
                                    const std::function<void()>& after_each) {
  while (std::ranges::any_of(replays, &Replay::is_open)) {
    std::vector<Replay*> open;
    Runs::Options options{job.configuration, {.flushes_cache = job.request.flags.flush_cache}};
    for (Replay& replay : replays) {
      if (!replay.is_open()) continue;
      open.push_back(&replay);
      options.plan.replays.push_back(
          {replay.id, replay.group.typical.ordinal, replay.group.common.grid, replay.group.common.threads});
    }
    options.serve = [&](const Channel& channel) {
      const std::optional<std::string> message = channel.receive();
      if (!message) return true;
      auto [index, launch] = wire::unpack<Offer>(*message);
      // Each of the application's processes offers its own.
      if (!open.at(index)->is_open()) return true;
      const bool goes_on = ReplayServer(job, profile, *open[index], channel).serve(std::move(launch));
      after_each();
      return goes_on;
    };
    Observed run = job.request.runs.run(options);
    if (run.was_killed) continue;
    for (Replay* replay : open)
      if (replay->is_open()) replay->left_alone = "the next run had no such launch outside a stream's capture";
    return run;
  }
  return std::nullopt;
}

} // namespace kiln::rtc::attach
