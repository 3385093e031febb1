#include "tools/bench/spmv/report.hpp"

#include "src/report/printable.hpp"
#include "tools/bench/harness/json.hpp"

#include <fmt/format.h>

#include <cmath>

namespace kiln::bench {
namespace {

struct Speedups {
  double geometric_mean = 0;
  double lowest = std::numeric_limits<double>::infinity();
};

/// Nothing unless each matrix has one.
std::optional<Speedups> summarise(const SpmvReport& report) {
  Speedups all;
  double logarithms = 0;
  for (const MatrixReport& matrix : report.matrices) {
    const auto speedup = matrix.speedup();
    if (!speedup) return std::nullopt;
    logarithms += std::log(*speedup);
    all.lowest = std::min(all.lowest, *speedup);
  }
  all.geometric_mean = std::exp(logarithms / static_cast<double>(report.matrices.size()));
  return all;
}

double gflops(const MatrixReport& matrix, const SpmvResult& result) {
  return giga_per_second(2.0 * matrix.nonzeros, result.ms.median);
}

Json matrix_json(const MatrixReport& matrix) {
  Json results = Json::array();
  for (const SpmvResult& result : matrix.results)
    results.push_back({{"name", result.name},
                       {"baseline", result.baseline},
                       {"ms", result.ms.median},
                       {"ms_min", result.ms.min},
                       {"ms_max", result.ms.max},
                       {"gflops", gflops(matrix, result)},
                       {"gb_per_s", giga_per_second(matrix.bytes, result.ms.median)},
                       {"setup_ms", result.setup_ms},
                       {"compile_ms", result.compile_ms},
                       {"error", result.verdict.error},
                       {"correct", result.verdict.wrong_rows == 0},
                       {"values", json_of(result.values)}});
  const RowStatistics& lengths = matrix.lengths;
  const auto speedup = matrix.speedup();
  return {
      {"matrix", matrix.name},
      {"rows", matrix.rows},
      {"columns", matrix.columns},
      {"nonzeros", matrix.nonzeros},
      {"abs_sum", matrix.abs_sum},
      {"row_length",
       {{"min", lengths.shortest}, {"mean", lengths.mean}, {"max", lengths.longest}, {"deviation", lengths.deviation}}},
      {"results", results},
      {"speedup", speedup ? Json(*speedup) : Json()},
      {"notes", matrix.notes}};
}

} // namespace

std::optional<double> MatrixReport::speedup() const {
  std::optional<double> best;
  for (const SpmvResult& result : results)
    if (result.baseline && result.verdict.wrong_rows == 0)
      best = std::min(result.ms.median, best.value_or(result.ms.median));
  if (!best || results.front().verdict.wrong_rows > 0 || results.front().ms.median <= 0) return std::nullopt;
  return *best / results.front().ms.median;
}

std::string heading_text(const SpmvReport& report) {
  return fmt::format("{} ({}), {}, alpha = {}, beta = {}\n", report.device.name, report.device.target, report.precision,
                     report.scalars.alpha, report.scalars.beta);
}

std::string matrix_text(const MatrixReport& matrix) {
  std::string text = fmt::format("\n{}: {} x {}, {} nonzeros, {} to {} a row (mean {:.1f})\n", printable(matrix.name),
                                 matrix.rows, matrix.columns, matrix.nonzeros, matrix.lengths.shortest,
                                 matrix.lengths.longest, matrix.lengths.mean);
  text += fmt::format("  {:14} {:>9} {:>9} {:>9} {:>8} {:>8} {:>10} {:>8}\n", "", "min ms", "median ms", "max ms",
                      "GFLOP/s", "GB/s", "set-up ms", "error");
  for (const SpmvResult& result : matrix.results)
    text += fmt::format("  {:14} {:9.4f} {:9.4f} {:9.4f} {:8.2f} {:8.1f} {:10.2f} {:8.1e}  {}\n", result.name,
                        result.ms.min, result.ms.median, result.ms.max, gflops(matrix, result),
                        giga_per_second(matrix.bytes, result.ms.median), result.setup_ms, result.verdict.error,
                        result.verdict.wrong_rows == 0 ? "ok" : "WRONG");
  for (const SpmvResult& result : matrix.results)
    if (!result.baseline)
      text += fmt::format("  {}: {}; compiled and loaded in {:.0f} ms\n", result.name, values_text(result.values),
                          result.compile_ms);
  if (const auto speedup = matrix.speedup())
    text +=
        fmt::format("  {} has {:.3f} times the speed of the best baseline\n", matrix.results.front().name, *speedup);
  for (const std::string& note : matrix.notes) text += "  note: " + note + "\n";
  return text;
}

std::string summary_text(const SpmvReport& report) {
  const auto all = summarise(report);
  if (!all || report.matrices.size() < 2) return "";
  return fmt::format("\nspeed over the best baseline: geometric mean {:.3f}, lowest {:.3f}\n", all->geometric_mean,
                     all->lowest);
}

std::string to_json(const SpmvReport& report) {
  Json json{{"device", report.device.name},
            {"target", report.device.target},
            {"precision", report.precision},
            {"alpha", report.scalars.alpha},
            {"beta", report.scalars.beta}};
  if (report.matrices.size() == 1) json.update(matrix_json(report.matrices.front()));
  const auto all = summarise(report);
  json["speedup"] = all ? Json(all->geometric_mean) : Json();
  json["lowest_speedup"] = all ? Json(all->lowest) : Json();
  for (const MatrixReport& matrix : report.matrices) json["matrices"].push_back(matrix_json(matrix));
  return json_text(json);
}

} // namespace kiln::bench
