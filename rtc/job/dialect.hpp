#pragma once

#include "rtc/backend/job.hpp"
#include "rtc/plan/plan.hpp"

#include <map>

namespace kiln::rtc {

/// What NVRTC, hiprtc or the host's compiler gets to read a source as the vendor's full compiler would. The source's
/// words propose it, and the errors of a compile correct it. Each correction is made at most once.
class Dialect {
public:
  /// Whether the errors call for a change.
  [[nodiscard]] bool correct(const Unit& unit, const std::vector<Diagnostic>& errors);

  [[nodiscard]] std::string before_prelude() const;
  [[nodiscard]] std::string after_prelude(const Unit& unit) const;
  /// Sets the job's options, and gives the built-in headers that the two texts need.
  [[nodiscard]] std::map<std::string_view, std::string_view> apply(const Unit& unit, Job& job) const;

private:
  enum class Giver : std::uint8_t { nobody, kiln, source };
  using Givers = std::map<const source::ImplicitName*, Giver>;

  [[nodiscard]] Giver proposed_giver(const Unit& unit, const source::ImplicitName& name) const;
  [[nodiscard]] Givers givers(const Unit& unit) const;
  [[nodiscard]] std::set<std::string> includes(const Unit& unit, const Givers& all) const;
  [[nodiscard]] bool has_whole_library(const Unit& unit) const;
  [[nodiscard]] bool give_missing_names(const Unit& unit, const std::vector<Diagnostic>& errors);
  [[nodiscard]] bool leave_names_to_source(const Unit& unit, const std::vector<Diagnostic>& errors);

  Givers corrected_;
  std::set<const source::ImplicitName*> given_; ///< After an error said that they are missing.
  bool proposes_names_ = true;
  bool other_library_ = false; ///< Than the proposed one.
  bool long_long_ = false;     ///< `int64_t` is what the toolkit's headers make it under NVRTC.
  bool int128_ = false;        ///< Only on demand: libcu++ takes longer to parse with it.
  bool cpp17_ = false;         ///< In place of an older standard, which the built-in headers are not written in.
};

} // namespace kiln::rtc
