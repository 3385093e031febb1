#pragma once

#include <kiln/image.hpp>

#include <span>
#include <string>

namespace kiln {

/// The images' binaries as one bundle, for `CompileOptions::bundles` on a node that has no compiler.
/// The same binaries give the same bytes, in any order. Throws DeviceError for a binary that no device would load.
[[nodiscard]] KILN_API std::string pack_bundle(std::span<const Image> images);

/// Readers see the old file or the new one, never a part. Throws Error.
KILN_API void write_bundle(const std::filesystem::path& file, std::span<const Image> images);

} // namespace kiln
