#pragma once

#include "rtc/build/prefixes.hpp"
#include "rtc/build/runner.hpp"

namespace kiln::rtc {

/// From a unit to its IR. A valid kernel takes one run. A failure, whatever it says, leads on through a short fixed
/// list of strategies; only a header that the compiler lacks, or a shared type, repeats a run.
class FrontEnd {
public:
  /// `unit` comes to hold what the runs discover. `prefixes` may be null.
  FrontEnd(Plan& plan, const Unit*& unit, Runner& runner, Prefixes* prefixes)
      : plan_(plan), unit_(unit), runner_(runner), prefixes_(prefixes), discovered_{.source = unit->source().path} {}

  /// Throws the Failure that came nearest. A shard has only the first strategy. `reason` is for the first run.
  [[nodiscard]] Ir compile(std::string reason);
  /// Stops the compiler once it has read the source, and so always throws.
  [[noreturn]] void discover_includes();

private:
  struct Attempt {
    Strategy strategy{};
    std::string reason{};
    bool may_use_prefix = false;
    bool sees_all_kernels = false;
  };

  [[nodiscard]] std::vector<Attempt> attempts_after(const Attempt& first) const;
  [[nodiscard]] Ir run(Attempt& attempt, std::string_view ending);
  [[nodiscard]] Ir run_once(const Attempt& attempt, std::string_view ending);
  /// Whether that has changed the unit.
  [[nodiscard]] bool discover(const std::string& asked, const std::vector<std::string>& missing);

  Plan& plan_;
  const Unit*& unit_;
  Runner& runner_;
  Prefixes* prefixes_;
  source::Discovered discovered_;
  bool has_used_prefix_ = false;
};

} // namespace kiln::rtc
