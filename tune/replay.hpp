#pragma once

#include "tune/search/space.hpp"

#include <kiln/tune.hpp>

#include <unordered_map>

namespace kiln::tuning {

/// A space that was measured once, from a cache file of Kernel Tuner, whole or interrupted.
/// A combination that the file lacks counts as breaking a constraint.
class RecordedSpace {
public:
  /// `file` names the text in errors. Throws InputError.
  RecordedSpace(std::string_view text, const std::string& file);
  RecordedSpace(const RecordedSpace&) = delete;
  RecordedSpace& operator=(const RecordedSpace&) = delete;
  ~RecordedSpace() = default;

  /// "convolution_kernel on NVIDIA A100"
  [[nodiscard]] const std::string& title() const { return title_; }
  [[nodiscard]] std::size_t size() const { return times_.size(); }
  [[nodiscard]] double optimum() const { return optimum_; }

  /// Runs a search, which sees only the times that it pays for.
  [[nodiscard]] std::vector<TuneTrial> replay(TuneStrategy strategy, std::size_t evaluations, std::uint64_t seed) const;

private:
  struct Time {
    std::optional<double> milliseconds;
    std::string failure;
  };

  std::string title_;
  Space space_;
  std::unordered_map<Point, Time, PointHash> times_;
  double optimum_ = std::numeric_limits<double>::infinity();
};

} // namespace kiln::tuning
