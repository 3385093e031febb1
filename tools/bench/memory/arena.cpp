#include "tools/bench/memory/arena.hpp"

#include "tools/bench/memory/elements.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace kiln::bench {
namespace {

constexpr std::uint64_t word_bytes = 4;

Chunk first_half(Chunk chunk) { return {chunk.start, chunk.size / 2}; }
Chunk second_half(Chunk chunk) { return {chunk.start + chunk.size / 2, chunk.size / 2}; }

} // namespace

Arena::Arena(const Device& device, Layout layout, const Module& judges)
    : device_(device), stream_(device.stream()), layout_(std::move(layout)),
      fill_(judges.kernel<void(void*, Index, Index, unsigned)>("fill")),
      check_(judges.kernel<void(const void*, Index, Index, memory::Tally*)>("check")), table_(device, layout_.chunks),
      checksums_(device, memory::checksum_slots), tally_(device, 1), memory_(device.allocate(layout_.bytes)) {
  checksums_.fill_bytes(0, stream_);
}

Traffic Arena::kernel_traffic(const Module& module, const std::string& test,
                              std::optional<std::int64_t> block_count) const {
  const std::uint64_t bytes_an_item = element_bytes(module.settings()) * (test == "copy" ? 2 : 1);
  const auto grid = [=, this, shape = module.inspect(test)](std::size_t first, std::size_t count) {
    if (block_count) return blocks(*block_count, count);
    const Chunk largest = std::ranges::max(std::span(chunks()).subspan(first, count), {}, &Chunk::size);
    // AMD counts a grid's threads in 32 bits; past that, a block takes several turns.
    const std::int64_t most = std::numeric_limits<std::uint32_t>::max() / shape.value<int>("threads");
    const std::uint64_t per_block = bytes_an_item * shape.value<int>("threads") * shape.value<int>("items_per_thread");
    return blocks(std::min(most, static_cast<std::int64_t>((largest.size + per_block - 1) / per_block)), count);
  };
  if (test == "read") {
    const auto kernel = module.kernel<void(const char*, const Chunk*, unsigned*)>(test);
    return {test, [=, this](std::size_t first, std::size_t count, StreamRef stream) {
              kernel.launch(grid(first, count), stream, at(0), table_.data() + first, checksums_);
            }};
  }
  const auto kernel = module.kernel<void(char*, const Chunk*)>(test);
  return {test, [=, this](std::size_t first, std::size_t count, StreamRef stream) {
            kernel.launch(grid(first, count), stream, at(0), table_.data() + first);
          }};
}

Traffic Arena::driver_copy() const {
  return {"copy", [this](std::size_t first, std::size_t count, StreamRef stream) {
            for (const Chunk& chunk : std::span(chunks()).subspan(first, count))
              device_.copy(at(second_half(chunk).start), at(chunk.start), chunk.size / 2, stream);
          }};
}

void Arena::prepare(const std::string& test, std::size_t first, std::size_t count) const {
  const auto fill = [&](Chunk part, std::uint64_t origin, bool opposite) {
    fill_.launch(automatic(), stream_, at(part.start), part.size / word_bytes, origin / word_bytes,
                 opposite ? ~0U : 0U);
  };
  for (const Chunk& chunk : std::span(chunks()).subspan(first, count)) {
    if (test == "copy") {
      fill(first_half(chunk), chunk.start, false);
      fill(second_half(chunk), chunk.start, true);
    } else {
      fill(chunk, chunk.start, test == "write");
    }
  }
}

memory::Tally Arena::check(Chunk part, std::uint64_t origin) const {
  device_.fill_bytes(tally_, 0, sizeof(memory::Tally), stream_);
  check_.launch(automatic(), stream_, at(part.start), part.size / word_bytes, origin / word_bytes, tally_);
  const memory::Tally tally = tally_.download(stream_).front();
  if (tally.seen != part.size / word_bytes)
    throw DeviceError(fmt::format("the check saw {} words of {}", tally.seen, part.size / word_bytes));
  return tally;
}

std::string Arena::fault(const std::string& test, std::size_t chunk) const {
  const Chunk whole = chunks()[chunk];
  const std::uint64_t wrong =
      test == "copy" ? check(first_half(whole), whole.start).wrong + check(second_half(whole), whole.start).wrong
                     : check(whole, whole.start).wrong;
  return wrong == 0 ? "" : fmt::format("{} of {} words are wrong", wrong, whole.size / word_bytes);
}

std::string Arena::read_fault(const Traffic& read, std::size_t first, std::size_t count) const {
  unsigned expected = 0;
  for (const Chunk& chunk : std::span(chunks()).subspan(first, count))
    expected += static_cast<unsigned>(check(chunk, chunk.start).checksum);
  device_.fill_bytes(checksums_, 0, checksums_.size() * sizeof(unsigned), stream_);
  read.queue(first, count, stream_);
  const std::vector<unsigned> sums = checksums_.download(stream_);
  const unsigned found = std::accumulate(sums.begin(), sums.end(), 0U);
  return found == expected ? "" : fmt::format("the checksum is {:08x}, not {:08x}", found, expected);
}

} // namespace kiln::bench
