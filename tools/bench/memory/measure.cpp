#include "tools/bench/memory/measure.hpp"

#include <deque>

namespace kiln::bench {
namespace {

struct Interval {
  explicit Interval(const Device& device) : start(device.event()), stop(device.event()) {}

  [[nodiscard]] double rate(std::uint64_t bytes) const {
    return giga_per_second(static_cast<double>(bytes), stop.milliseconds_since(start));
  }

  Event start;
  Event stop;
};

/// One pass over all chunks. A chunk is not met again until the others have passed through the cache.
struct Round {
  Interval whole;
  std::vector<Interval> chunks{};
};

Round queue_round(const Arena& arena, const Traffic& traffic, bool single, const std::vector<Stream>& streams) {
  const std::size_t count = arena.chunks().size();
  Round round{Interval(arena.device())};
  while (!single && round.chunks.size() < count) round.chunks.emplace_back(arena.device());
  round.whole.start.record(arena.stream());
  for (const Stream& stream : streams) round.whole.start.make_wait(stream);
  if (single) traffic.queue(0, count, arena.stream());
  for (std::size_t index = 0; index < round.chunks.size(); ++index) {
    const Stream& stream = streams.empty() ? arena.stream() : streams[index % streams.size()];
    round.chunks[index].start.record(stream);
    traffic.queue(index, 1, stream);
    round.chunks[index].stop.record(stream);
  }
  for (std::size_t last = count - streams.size(); last < count; ++last)
    round.chunks[last].stop.make_wait(arena.stream());
  round.whole.stop.record(arena.stream());
  return round;
}

void time_rounds(const Arena& arena, const Traffic& traffic, const Schedule& schedule, MemoryResult& result) {
  const std::vector<Chunk>& chunks = arena.chunks();
  std::vector<Stream> streams;
  while (schedule.mode == "concurrent" && streams.size() < std::min(schedule.streams, chunks.size()))
    streams.push_back(arena.device().stream());
  std::uint64_t bytes = 0;
  for (const Chunk& chunk : chunks) bytes += chunk.size;

  std::vector<double> whole_rates;
  std::vector<std::vector<double>> chunk_rates(chunks.size());
  std::deque<Round> queued;
  const int rounds = schedule.warmup + schedule.repeats;
  for (int done = 0; done < rounds; ++done, queued.pop_front()) {
    // The next round is queued before this one is awaited, so the device never waits for the host.
    while (queued.size() < 2 && done + std::ssize(queued) < rounds)
      queued.push_back(queue_round(arena, traffic, schedule.mode == "single", streams));
    const Round& round = queued.front();
    round.whole.stop.synchronize();
    if (done < schedule.warmup) continue;
    whole_rates.push_back(round.whole.rate(bytes));
    for (std::size_t i = 0; i < round.chunks.size(); ++i)
      chunk_rates[i].push_back(round.chunks[i].rate(chunks[i].size));
  }
  result.rate = spread_of(whole_rates);
  for (std::size_t i = 0; i < chunks.size(); ++i)
    result.chunks.push_back(
        {.chunk = chunks[i], .rate = chunk_rates[i].empty() ? std::nullopt : std::optional(spread_of(chunk_rates[i]))});
}

} // namespace

void measure(const Arena& arena, const Traffic& traffic, const Schedule& schedule, MemoryResult& result) {
  const std::size_t count = arena.chunks().size();
  arena.prepare(traffic.test, 0, count);
  time_rounds(arena, traffic, schedule, result);
  const bool reads = traffic.test == "read";
  const bool single = schedule.mode == "single";
  for (std::size_t index = 0; index < count; ++index) {
    std::string& fault = result.chunks[index].fault;
    fault = arena.fault(traffic.test, index);
    if (fault.empty() && reads && !single) fault = arena.read_fault(traffic, index, 1);
  }
  if (reads && single) result.fault = arena.read_fault(traffic, 0, count);
}

} // namespace kiln::bench
