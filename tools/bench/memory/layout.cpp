#include "tools/bench/memory/layout.hpp"

#include "src/json/encoding.hpp"
#include "src/support/text.hpp"
#include "tools/bench/harness/numbers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace kiln::bench {
namespace {

constexpr std::uint64_t mebibyte = 1 << 20;
constexpr std::uint64_t most_chunks = 4096;

std::uint64_t round_down(std::uint64_t bytes, std::uint64_t unit) { return bytes / unit * unit; }

std::uint64_t usable_size(std::uint64_t bytes, std::string_view text, std::string_view flag) {
  if (bytes < chunk_alignment)
    throw InputError(fmt::format("{} {} is less than the smallest chunk, {} bytes; a size takes a unit: 512M, 2G", flag,
                                 quote(text), chunk_alignment));
  return round_down(bytes, chunk_alignment);
}

std::uint64_t parse_size(std::string_view text, std::string_view flag) {
  return usable_size(parse_bytes(text, flag), text, flag);
}

std::uint64_t total_size(const std::string& text, const DeviceInfo& device, std::uint64_t free_bytes) {
  if (text.empty()) {
    const std::uint64_t half = std::max(round_down(free_bytes / 2, 16 * mebibyte), mebibyte);
    return device.target.starts_with("cpu") ? std::min(half, 64 * mebibyte) : half;
  }
  const auto share = parse_share(text, "--size");
  if (!share) return parse_size(text, "--size");
  // Code, tables and the driver's rounding need some of what is free.
  const std::uint64_t most = free_bytes - std::min(free_bytes / 2, 128 * mebibyte);
  const auto wanted = static_cast<std::uint64_t>(*share * static_cast<double>(free_bytes));
  return usable_size(std::min(wanted, most), text, "--size");
}

std::vector<Chunk> listed_chunks(const std::vector<std::string>& lists) {
  std::vector<Chunk> chunks;
  for (const std::string& list : lists)
    for (const std::string_view piece : split(list, ',')) {
      const auto parts = split(piece, ':');
      if (parts.size() != 2)
        throw InputError("--chunks takes START:SIZE pairs such as 0:1G,4G:512M, not " + quote(piece));
      const Chunk chunk{round_down(parse_bytes(parts[0], "--chunks"), chunk_alignment),
                        parse_size(parts[1], "--chunks")};
      for (const Chunk& other : chunks)
        if (chunk.start < other.start + other.size && other.start < chunk.start + chunk.size)
          throw InputError(fmt::format("the chunk {} overlaps the one of {} at {}", quote(piece),
                                       bytes_text(other.size), bytes_text(other.start)));
      chunks.push_back(chunk);
    }
  return chunks;
}

void check_count(std::uint64_t chunks) {
  if (chunks > most_chunks)
    throw InputError(fmt::format("that makes {} chunks, and the limit is {}; take larger ones", chunks, most_chunks));
}

void check_free(std::uint64_t bytes, const DeviceInfo& device, std::uint64_t free_bytes) {
  if (bytes > free_bytes)
    throw InputError(fmt::format("{} of memory were asked for, but {} has {} free; ask for less, or for a share such "
                                 "as --size 90%",
                                 bytes_text(bytes), device.name, bytes_text(free_bytes)));
}

Layout listed_layout(const LayoutFlags& flags, const DeviceInfo& device, std::uint64_t free_bytes) {
  if (!flags.chunk_size.empty()) throw InputError("give --chunks or --chunk-size, not both");
  Layout layout{.chunks = listed_chunks(flags.chunks)};
  check_count(layout.chunks.size());
  std::uint64_t end = 0;
  for (const Chunk& chunk : layout.chunks) end = std::max<std::uint64_t>(end, chunk.start + chunk.size);
  layout.bytes = flags.size.empty() ? end : total_size(flags.size, device, free_bytes);
  if (end > layout.bytes)
    throw InputError(fmt::format("the chunks end at {}, beyond --size {}", bytes_text(end), bytes_text(layout.bytes)));
  check_free(layout.bytes, device, free_bytes);
  return layout;
}

} // namespace

Layout plan_layout(const LayoutFlags& flags, const DeviceInfo& device, std::uint64_t free_bytes) {
  if (!flags.chunks.empty()) return listed_layout(flags, device, free_bytes);
  Layout layout{.bytes = total_size(flags.size, device, free_bytes)};
  check_free(layout.bytes, device, free_bytes);
  std::uint64_t size = 0;
  if (flags.chunk_size.empty()) {
    constexpr std::uint64_t usual_count = 8;
    size = std::max(round_down(layout.bytes / usual_count, chunk_alignment), chunk_alignment);
    layout.bytes = round_down(layout.bytes, size);
  } else {
    size = parse_size(flags.chunk_size, "--chunk-size");
    if (flags.size.empty()) layout.bytes = std::max(round_down(layout.bytes, size), size);
    check_free(layout.bytes, device, free_bytes);
    if (size > layout.bytes)
      throw InputError(
          fmt::format("--chunk-size {} is more than --size {}", bytes_text(size), bytes_text(layout.bytes)));
  }
  check_count((layout.bytes + size - 1) / size);
  for (std::uint64_t start = 0; start < layout.bytes; start += size)
    layout.chunks.push_back({start, std::min(size, layout.bytes - start)});
  return layout;
}

std::optional<std::int64_t> parse_blocks(std::string_view text, int multiprocessors, std::size_t together) {
  const std::string word = lower_case(trim(text));
  if (word == "all") return std::nullopt;
  if (word == "one") return 1;
  if (word == "share") return std::max<std::int64_t>(1, multiprocessors / static_cast<std::int64_t>(together));
  if (const auto share = parse_share(word, "--blocks")) return std::max(1L, std::lround(*share * multiprocessors));
  if (!word.empty() && std::ranges::all_of(word, is_digit))
    if (const std::uint64_t count = parse_count(word, "--blocks"); count > 0) return static_cast<std::int64_t>(count);
  throw InputError("--blocks takes one, share, all, a percentage or a number from 1 on, not " + quote(text));
}

} // namespace kiln::bench
