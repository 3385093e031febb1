#include "rtc/cache/entry.hpp"

#include "src/support/wire.hpp"

namespace kiln::rtc::cache {

std::string Entry::encode() const {
  return entry_header.prepend_to(wire::pack(name, files.high, files.low, fields, output));
}

std::optional<Entry> Entry::decode(std::string_view bytes, std::string_view name) {
  const FileHeader::Opened opened = entry_header.open(bytes);
  if (opened.state != FileHeader::State::intact) return std::nullopt;
  try {
    Entry entry{};
    wire::Reader(opened.content)(entry.name, entry.files.high, entry.files.low, entry.fields, entry.output);
    return entry.name == name ? std::optional(entry) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

} // namespace kiln::rtc::cache
