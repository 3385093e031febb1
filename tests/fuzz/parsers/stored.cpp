#include "rtc/bundle/bundle_format.hpp"
#include "rtc/cache/entry.hpp"
#include "rtc/selftest/report/formats.hpp"
#include "rtc/toolchain/source_set.hpp"
#include "rtc/tune/journal.hpp"
#include "src/support/publish.hpp"
#include "src/support/system.hpp"
#include "src/support/wire.hpp"
#include "tests/fuzz/parsers/harness.hpp"
#include "tools/replay/recorded_space.hpp"

namespace kiln::fuzz {

/// The input is sealed first, because no mutation would pass the checksum.
void stored_bytes(std::string_view bytes) {
  using namespace rtc::cache;
  accepts([&] { (void)decode_bundle(bytes, "b"); });
  accepts([&] { (void)decode_bundle(bundle_header.prepend_to(bytes), "b"); });
  const std::string sealed = entry_header.prepend_to(bytes);
  if (const auto entry = Entry::decode(sealed, ""))
    require(bytes.starts_with(entry_header.open(entry->encode()).content), "an entry is written as it was read");
  accepts<Error>([&] { (void)wire::unpack<rtc::SourceSet>(bytes); });
  accepts<Error>(
      [&] { require(wire::pack(wire::unpack<rtc::Product>(bytes)).size() <= bytes.size(), "nothing grows"); });
}

/// The input serves as a bundle's two JSON sections, a baseline, a journal's record and a recorded space.
void stored_json(std::string_view bytes) {
  const rtc::cache::BundleRecord record{.digest = "", .origin_json = bytes, .output_json = bytes, .code = ""};
  accepts([&] { (void)record.origin("b"); });
  accepts([&] { (void)record.payload("b"); });

  static const TemporaryDirectory folder;
  const std::filesystem::path file = folder.path() / "f.json";
  write_file(file, bytes);
  accepts([&] { (void)selftest::read_targets(file); });
  require(tuning::read_record(file).has_value(), "even a damaged record is one");

  accepts([&] {
    const tuning::RecordedSpace space(tuning::Recording(bytes, "f", ""));
    require(!space.replay(TuneStrategy::model, 4, 1).trials.empty(), "a recorded space can be searched");
  });
}

} // namespace kiln::fuzz
