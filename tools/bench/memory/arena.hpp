#pragma once

#include "tools/bench/memory/layout.hpp"

#include <kiln/buffer.hpp>

#include <functional>

namespace kiln::bench {

/// One kind of traffic, ready to run.
struct Traffic {
  std::string test{}; ///< "read", "write" or "copy".
  /// Queues it for `count` chunks from `first` on.
  std::function<void(std::size_t first, std::size_t count, StreamRef)> queue{};
};

/// The memory under test. It sets the scene for a kind of traffic, and judges what that left.
class Arena {
public:
  /// `judges` has the kernels `fill` and `check`.
  Arena(const Device& device, Layout layout, const Module& judges);

  // A traffic refers to the arena.
  /// With so many blocks for each chunk, or as many as cover it.
  [[nodiscard]] Traffic kernel_traffic(const Module& module, const std::string& test,
                                       std::optional<std::int64_t> block_count) const;
  /// The same copy, by the driver. It takes one chunk at a time.
  [[nodiscard]] Traffic driver_copy() const;

  /// Gives what `test` reads its pattern, and what it writes the opposite.
  void prepare(const std::string& test, std::size_t first, std::size_t count) const;
  /// What is wrong with a chunk after a traffic; empty if nothing is.
  [[nodiscard]] std::string fault(const std::string& test, std::size_t chunk) const;
  /// What is wrong with the checksum that one more run of a read gives.
  [[nodiscard]] std::string read_fault(const Traffic& read, std::size_t first, std::size_t count) const;

  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] const Stream& stream() const { return stream_; }
  [[nodiscard]] const std::vector<Chunk>& chunks() const { return layout_.chunks; }

private:
  using Index = unsigned long long;

  [[nodiscard]] char* at(std::uint64_t offset) const { return static_cast<char*>(memory_.get()) + offset; }
  /// Compares `part` with the pattern that belongs at `origin`.
  [[nodiscard]] memory::Tally check(Chunk part, std::uint64_t origin) const;

  Device device_;
  Stream stream_;
  Layout layout_;
  Kernel<void(void*, Index, Index, unsigned)> fill_;
  Kernel<void(const void*, Index, Index, memory::Tally*)> check_;
  Buffer<Chunk> table_;
  Buffer<unsigned> checksums_;
  Buffer<memory::Tally> tally_;
  std::shared_ptr<void> memory_;
};

} // namespace kiln::bench
