#pragma once

#include "rtc/cuda/ir/fatbin.hpp"

#include <optional>

namespace kiln::rtc::application {

/// A cubin or the PTX for one architecture, as it is stored in a fatbin.
struct FatbinImage {
  cuda::ImageHeader header{};
  std::string_view bytes{}; ///< With the header.

  [[nodiscard]] bool is_ptx() const { return header.kind == cuda::ImageHeader::ptx; }
  [[nodiscard]] bool is_cubin() const { return header.kind == cuda::ImageHeader::cubin; }
  /// "90a"
  [[nodiscard]] std::string number() const { return std::to_string(header.architecture) + variant(); }
  /// "a", "f" or nothing.
  [[nodiscard]] std::string variant() const;
  // These two throw Error.
  [[nodiscard]] std::string code() const;
  /// Those of ptxas, less the ones that only change what it prints.
  [[nodiscard]] std::vector<std::string> options() const;
};

// Both throw Error.
[[nodiscard]] std::size_t fatbin_length(std::string_view bytes);
[[nodiscard]] std::vector<FatbinImage> images_in(std::string_view fatbin);

/// The one that the driver takes for a GPU: the nearest cubin, else the nearest PTX.
[[nodiscard]] std::optional<FatbinImage> image_for(const std::vector<FatbinImage>& images, const Target& gpu);

} // namespace kiln::rtc::application
