#include "rtc/image/staleness.hpp"

#include "rtc/image/image_data.hpp"
#include "rtc/plan/key_fields.hpp"
#include "src/support/access.hpp"
#include "src/support/text.hpp"

#include <kiln/compile.hpp>

namespace kiln {
namespace {

// Override files and journals store it, so it is the same in every release.
std::string digest_of_sources(const Settings& settings, const Image* image, source::Tree& tree) {
  constexpr std::size_t digits = 16;
  std::set<Digest> files;
  for (const params::SourceUse& use : params::source_uses(settings.program()))
    if (tree.open(use.source) != nullptr)
      for (const source::File* file : tree.closure(use.source, use.declared, use.options)) files.insert(file->digest);
  // What only a compile could find.
  for (const std::string& path : image == nullptr ? std::vector<std::string>() : rtc::files_in(*image))
    if (const source::File* file = tree.open(path)) files.insert(file->digest);
  Digest digest;
  for (const Digest& file : files) digest = digest.then(file);
  return digest.hex().substr(0, digits);
}

} // namespace

std::string rtc::source_digest(const Settings& settings, const Image* image) {
  source::Tree tree(settings.program());
  return digest_of_sources(settings, image, tree);
}

std::vector<std::string> rtc::files_in(const Image& image) {
  std::set<std::string> paths;
  for (const auto& binary : detail::Access::impl(image).binaries)
    for (std::string& path : names_after(file_field, binary.key.fields)) paths.insert(std::move(path));
  return {paths.begin(), paths.end()};
}

std::vector<Diagnostic> rtc::stale_tuning(const Image& image, source::Tree& tree) {
  const Settings& settings = image.settings();
  if (params::tuned_records(settings).empty()) return {};
  const std::string source = digest_of_sources(settings, &image, tree);
  return stale_tuning(settings, image.compiler(), [&](const std::string& then) { return then != source; });
}

std::string rtc::tuned_code(std::string_view source, const std::string& key) {
  for (const std::string_view entry : split(source, ' '))
    if (entry.starts_with(key + ':')) return std::string(entry.substr(key.size() + 1));
  return "";
}

std::vector<Diagnostic> rtc::stale_tuning(const Settings& settings, const std::string& compiler,
                                          const std::function<bool(const std::string&)>& is_other_source) {
  std::vector<Diagnostic> notices;
  for (const params::TunedRecord& record : params::tuned_records(settings)) {
    const auto differs = [](const std::string& then, const std::string& now) {
      return !then.empty() && !now.empty() && then != now;
    };
    std::vector<std::string> changes;
    if (differs(record.device, settings.target().device_name()))
      changes.push_back("on " + record.device + ", not " + settings.target().device_name());
    if (differs(record.compiler, compiler)) changes.push_back("with " + record.compiler + ", not " + compiler);
    if (!record.source.empty() && is_other_source(record.source))
      changes.emplace_back("before the kernels' source changed");
    if (!changes.empty())
      notices.push_back({.level = Level::notice,
                         .where = record.where,
                         .message = "these tuned values are stale: they were measured " + join(changes, ", and ") +
                                    "; they still apply, but tune again",
                         .key = "tuned"});
  }
  return notices;
}

} // namespace kiln
