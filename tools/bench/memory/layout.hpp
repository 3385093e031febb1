#pragma once

#include "kernels/memory/types.hpp"

#include <kiln/grid.hpp>
#include <kiln/runtime.hpp>

// How the memory and the device are shared out. Bad flags are InputErrors.
namespace kiln::bench {

using memory::Chunk;

struct LayoutFlags {
  std::string size{};
  std::string chunk_size{};
  std::vector<std::string> chunks{};
};

struct Layout {
  std::uint64_t bytes = 0; ///< Of the one allocation that holds the chunks.
  std::vector<Chunk> chunks{};
};

/// Starts and sizes are rounded down to this.
constexpr std::uint64_t chunk_alignment = 256;

[[nodiscard]] Layout plan_layout(const LayoutFlags& flags, const DeviceInfo& device, std::uint64_t free_bytes);

/// The blocks for one chunk that `--blocks` asks for; nothing for as many as cover it.
/// `together` chunks run at the same time.
[[nodiscard]] std::optional<std::int64_t> parse_blocks(std::string_view text, int multiprocessors,
                                                       std::size_t together);

} // namespace kiln::bench
