#pragma once

#include "rtc/tune/measure.hpp"
#include "rtc/tune/search/space.hpp"

namespace kiln::tuning {

/// One candidate, from the start of its compile.
class Contestant {
public:
  virtual ~Contestant() = default;

  /// Whether the compile has ended.
  [[nodiscard]] virtual bool wait_for(std::chrono::milliseconds time) = 0;
  /// Equal for candidates that run alike. Throws Error if it does not compile.
  [[nodiscard]] virtual std::string fingerprint() = 0;
  /// Loads it, checks its output, and runs it until its time is known or is clearly worse than `best`.
  [[nodiscard]] virtual Measurement measure(double best) = 0;
  /// One more run.
  [[nodiscard]] virtual Measurement once() = 0;
};

/// How a subject's candidates are best compiled and compared.
struct Pace {
  std::size_t workers = 1;
  bool shares_cores = false; ///< A compile would disturb the times, so the two alternate.
  std::size_t finalists = 4;
  std::size_t heat_rounds = 9;
  std::size_t duel_rounds = 30;
  bool needs_warm_up = true;  ///< `measure` has to come before `once`.
  bool checks_winner = false; ///< Also that of an earlier process's final.
};

/// What a search measures: an application's step, one of its launches, or a run of all of it.
class Subject {
public:
  virtual ~Subject() = default;

  /// Before any candidate.
  virtual void prepare() {}
  [[nodiscard]] virtual Pace pace() const = 0;
  [[nodiscard]] virtual std::unique_ptr<Contestant> start(const Point& point) = 0;
  /// Of a candidate that has thrown. After `crashed` or `hung` only a new process can go on.
  [[nodiscard]] virtual TuneOutcome outcome_of_failure() = 0;

  std::function<void()> heartbeat = [] {}; ///< To be called before each run.
};

} // namespace kiln::tuning
