#include "rtc/bundle/bundle_format.hpp"
#include "rtc/bundle/processor.hpp"
#include "rtc/image/checks.hpp"
#include "rtc/image/image_data.hpp"
#include "src/source/destination.hpp"
#include "src/support/access.hpp"
#include "src/support/publish.hpp"
#include "src/support/system.hpp"

#include <kiln/bundle.hpp>

namespace kiln {

std::string pack_bundle(std::span<const Image> images) {
  std::vector<std::string> records;
  for (const Image& image : images) {
    rtc::check_bounds(image);
    const detail::ImageData& data = detail::Access::impl(image);
    const Target& target = data.settings.target();
    // An image only ever holds CPU code that was built for this processor or for a lesser one.
    const auto processor =
        target.backend() == Backend::cpu ? rtc::cache::processor_features() : std::vector<std::string>();
    const auto add = [&](const rtc::CacheKey& key, const rtc::Binary& binary) {
      const rtc::cache::Origin origin{data.settings.program().name(), rtc::target_of(key), key.kernels, key.fields};
      records.push_back(rtc::cache::encode_record(key.digest, origin, {binary, processor}));
    };
    for (const auto& [key, binary] : data.sources) add(key, binary);
    for (const detail::BinaryData& binary : data.binaries) {
      if (binary.is_as_built) continue;
      // Whoever opens the bundle may have what it takes to assemble late bounds.
      if (!binary.ptx || binary.compiled.extension != ".ptx") add(binary.key, binary.compiled);
      if (binary.ptx) add(binary.ptx->first, rtc::cache::stored_form(binary.ptx->second));
    }
  }
  return rtc::cache::encode_bundle(std::move(records));
}

void write_bundle(const std::filesystem::path& file, std::span<const Image> images) {
  check_replaceable(file, Output::bundle);
  write_file(file, pack_bundle(images));
}

} // namespace kiln
