#include "tools/bench/harness/json.hpp"
#include "tools/bench/memory/results.hpp"

#include <fmt/format.h>

namespace kiln::bench {
namespace {

std::string rate_columns(const MemoryReport& report, const Spread& rate) {
  const auto share = report.share_of_peak(rate.median);
  return fmt::format("{:9.2f} {:9.2f} {:9.2f} {:6.1f}% {:>7}", rate.median, rate.min, rate.max, 100 * rate.relative(),
                     share ? fmt::format("{:.1f}%", 100 * *share) : "-");
}

std::string remarks(bool slow, const std::string& fault) {
  return std::string(slow ? "  SLOW" : "") + (fault.empty() ? "" : "  WRONG: " + fault);
}

Json rate_json(const MemoryReport& report, const std::optional<Spread>& rate) {
  const auto share = rate ? report.share_of_peak(rate->median) : std::nullopt;
  return {{"gb_per_s", rate ? Json(rate->median) : Json()},
          {"gb_per_s_min", rate ? Json(rate->min) : Json()},
          {"gb_per_s_max", rate ? Json(rate->max) : Json()},
          {"spread", rate ? Json(rate->relative()) : Json()},
          {"share_of_peak", share ? Json(*share) : Json()}};
}

Json result_json(const MemoryReport& report, const MemoryResult& result) {
  const bool is_kernel = !result.order.empty();
  Json json{{"test", result.test},
            {"mode", result.mode},
            {"order", is_kernel ? Json(result.order) : Json()},
            {"element_bytes", is_kernel ? Json(result.element_bytes) : Json()},
            {"blocks", result.blocks ? Json(*result.blocks) : Json()},
            {"values", json_of(result.values)}};
  json.update(rate_json(report, result.rate));
  json["of_memcpy"] = result.of_memcpy ? Json(*result.of_memcpy) : Json();
  json["correct"] = result.correct();
  for (const ChunkResult& chunk : result.chunks) {
    Json entry{{"start", chunk.chunk.start}, {"bytes", chunk.chunk.size}};
    entry.update(rate_json(report, chunk.rate));
    entry.update({{"slow", chunk.slow}, {"correct", chunk.fault.empty()}});
    json["chunks"].push_back(entry);
  }
  return json;
}

std::string rate_cells(const MemoryReport& report, const std::optional<Spread>& rate) {
  if (!rate) return ",,,,";
  const auto share = report.share_of_peak(rate->median);
  return fmt::format("{:.6g},{:.6g},{:.6g},{:.4f},{}", rate->median, rate->min, rate->max, rate->relative(),
                     share ? fmt::format("{:.4f}", *share) : "");
}

} // namespace

std::string to_text(const MemoryReport& report, const MemoryResult& result) {
  std::string text = "\n" + result.title() + (result.values.empty() ? "" : " (" + values_text(result.values) + ")");
  text += fmt::format("\n  {:>5} {:>10} {:>10} {:>9} {:>9} {:>9} {:>7} {:>7}\n", "chunk", "start", "size", "GB/s",
                      "min", "max", "spread", "of peak");
  std::uint64_t total = 0;
  for (std::size_t index = 0; const ChunkResult& chunk : result.chunks) {
    if (chunk.rate || !chunk.fault.empty())
      text +=
          fmt::format("  {:5} {:>10} {:>10} {}{}\n", index, bytes_text(chunk.chunk.start), bytes_text(chunk.chunk.size),
                      chunk.rate ? rate_columns(report, *chunk.rate) : "", remarks(chunk.slow, chunk.fault));
    total += chunk.chunk.size;
    ++index;
  }
  return text + fmt::format("  {:>5} {:>10} {:>10} {}{}{}\n", "all", "", bytes_text(total),
                            rate_columns(report, result.rate),
                            result.of_memcpy ? fmt::format("  {:.3f} of memcpy", *result.of_memcpy) : "",
                            remarks(false, result.fault));
}

std::string to_json(const MemoryReport& report) {
  const double peak = report.device.peak_bytes_per_second / 1e9;
  Json json{{"device", report.device.name},
            {"target", report.device.target},
            {"peak_gb_per_s", peak > 0 ? Json(peak) : Json()},
            {"cache_bytes", report.device.cache_bytes},
            {"bytes", report.layout.bytes},
            {"repeats", report.repeats},
            {"correct", std::ranges::all_of(report.results, &MemoryResult::correct)},
            {"notes", report.notes}};
  for (const MemoryResult& result : report.results) json["results"].push_back(result_json(report, result));
  return json_text(json);
}

std::string to_csv(const MemoryReport& report) {
  std::string csv = "test,mode,order,element_bytes,blocks,chunk,start,bytes,gb_per_s,gb_per_s_min,gb_per_s_max,spread,"
                    "share_of_peak,slow,correct\n";
  for (const MemoryResult& result : report.results) {
    const std::string what = fmt::format("{},{},{},{},{}", result.test, result.mode, result.order,
                                         result.order.empty() ? "" : std::to_string(result.element_bytes),
                                         result.blocks ? std::to_string(*result.blocks) : "");
    std::uint64_t total = 0;
    for (std::size_t index = 0; const ChunkResult& chunk : result.chunks) {
      csv += fmt::format("{},{},{},{},{},{},{}\n", what, index++, chunk.chunk.start, chunk.chunk.size,
                         rate_cells(report, chunk.rate), chunk.slow, chunk.fault.empty());
      total += chunk.chunk.size;
    }
    csv += fmt::format("{},all,,{},{},{},{}\n", what, total, rate_cells(report, result.rate),
                       std::ranges::any_of(result.chunks, &ChunkResult::slow), result.correct());
  }
  return csv;
}

} // namespace kiln::bench
