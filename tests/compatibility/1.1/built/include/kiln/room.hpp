#pragma once

#include <array>
#include <cstdint>
#include <memory>

// The last field of each struct that an application fills in. A later release takes its new fields out of it, so the
// struct keeps its layout and an application that was not rebuilt gets their defaults.
namespace kiln::detail {

/// For plain fields, whose default is all zeros.
using Room = std::array<std::uint64_t, 8>;

/// Also for fields that own something, which go behind the pointer.
struct OwningRoom {
  Room plain{};
  std::shared_ptr<const void> owned{};
};

} // namespace kiln::detail
