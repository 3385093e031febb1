#pragma once

#include "tools/bench/harness/numbers.hpp"
#include "tools/bench/harness/session.hpp"
#include "tools/bench/spmv/problem.hpp"

namespace kiln::bench {

struct SpmvResult {
  std::string name{};
  bool baseline = false;
  NamedValues values{};
  double setup_ms = 0;
  double compile_ms = 0; ///< Loading included, tuning not.
  Spread ms{};
  Verdict verdict{};
};

struct MatrixReport {
  std::string name{};
  int rows = 0;
  int columns = 0;
  int nonzeros = 0;
  double abs_sum = 0;
  RowStatistics lengths{};
  double bytes = 0;
  std::vector<SpmvResult> results{}; ///< kiln's first.
  std::vector<std::string> notes{};

  /// The best baseline's median time over that of the first result; nothing if either is missing or wrong.
  [[nodiscard]] std::optional<double> speedup() const;
};

struct SpmvReport {
  DeviceInfo device{};
  std::string precision{};
  Scalars scalars{};
  std::vector<MatrixReport> matrices{};
};

// The text comes in parts, so that each matrix shows as soon as it is done.
[[nodiscard]] std::string heading_text(const SpmvReport& report);
[[nodiscard]] std::string matrix_text(const MatrixReport& matrix);
[[nodiscard]] std::string summary_text(const SpmvReport& report);
[[nodiscard]] std::string to_json(const SpmvReport& report);

} // namespace kiln::bench
