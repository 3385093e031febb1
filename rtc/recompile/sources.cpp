#include "rtc/recompile/sources.hpp"

#include "rtc/recompile/recompile.hpp"
#include "rtc/toolchain/elf.hpp"
#include "src/support/build_info.hpp"
#include "src/support/text.hpp"

#include <algorithm>

namespace kiln::rtc::recompile {
Sources::Sources(const std::vector<std::filesystem::path>& paths, Defaults known)
    : Files(paths), defaults_(std::move(known)) {
  for (std::size_t at = 0; at < paths.size(); ++at) try {
      add_records(paths[at], at);
    } catch (const Error& error) {
      throw InputError(Diagnostic{.where = {paths[at]}, .message = error.diagnostic().message});
    }
  holds_defaults = !defaults_.text.empty();
}

void Sources::add_records(const std::filesystem::path& path, std::size_t index) {
  std::optional<ElfFile> elf;
  try {
    elf.emplace(bytes_of(index), false);
  } catch (const Error&) {
    return; // `unread` says so.
  }
  const std::size_t before = held_.size();
  for (const ElfFile::Section& section : elf->sections)
    if (section.name == record_section)
      for (Record& record : pieces_.add(section.bytes)) held_.push_back({std::move(record), index});
  for (const auto& [record, own_file] : std::span(held_).subspan(before)) {
    if (defaults_.text.empty()) defaults_ = {record.defaults_name, pieces_.text(record.defaults)};
    if (record.defaults != Digest::of(defaults_.text))
      throw Error(path.filename().string() + " was built with other defaults (" + record.defaults_name +
                  ") than the rest of the process (" + defaults_.name + "); build all of it with one defaults file");
  }
}

const Sources::Units& Sources::units_for(const Target& gpu) const {
  const std::lock_guard lock(units_mutex_);
  const auto [known, is_new] = units_.try_emplace(gpu.name());
  for (std::size_t index = 0; is_new && index < modules(); ++index)
    if (const BuiltModule* built = module(index, gpu))
      for (std::size_t unit = 0; unit < built->code.units.size(); ++unit)
        known->second[{part(index).file, Digest::of(built->code.units[unit].ir)}].push_back({index, unit});
  return known->second;
}

const Record::Version* Sources::version_for(const Held& held, const Target& gpu) const {
  for (const Record::Version& version : held.record.versions)
    if (version.ir != Digest{} && units_for(gpu).contains({held.file, version.ir})) return &version;
  return nullptr;
}

Target Sources::compiled_for(const Target& gpu) const {
  for (const Held& held : held_)
    if (const Record::Version* version = version_for(held, gpu)) return Target(version->target);
  return holds_defaults ? gpu.with_device_name("") : gpu;
}

std::vector<ChangedSource> Sources::changed_sources(const Settings& settings) const {
  std::vector<ChangedSource> all;
  for (const Held& held : held_) {
    const std::vector<Record::Version>& versions = held.record.versions;
    if (held.record.reads.empty()) continue;
    const std::vector<std::string> values = values_of(settings, held.record.reads);
    const Record::Version* own = version_for(held, settings.target());
    const bool is_lost = own == nullptr && std::ranges::any_of(versions, [&](const Record::Version& version) {
                           return version.may_run_on(settings.target());
                         });
    // All versions have the same host code.
    if (own != nullptr ? own->values == values : std::ranges::count(versions, values, &Record::Version::values) != 0)
      continue;
    if (own == nullptr) {
      const Settings defaults(settings.program(), settings.target());
      const auto same = std::ranges::find(versions, values_of(defaults, held.record.reads), &Record::Version::values);
      own = same != versions.end() ? &*same : &versions.front();
    }
    all.push_back(changed(held, *own, settings, values));
    if (is_lost)
      throw InputError(Diagnostic{.where = {file},
                                  .message = abridge(all.back().keys) +
                                             " cannot change, since kiln cannot find the PTX or bitcode of " +
                                             all.back().file + " for " + settings.target().name() +
                                             "; link it without -dlto, and do not prune it",
                                  .key = all.back().keys.front()});
  }
  return all;
}

ChangedSource Sources::changed(const Held& held, const Record::Version& version, const Settings& settings,
                               const std::vector<std::string>& values) const {
  const Record& record = held.record;
  ChangedSource source{.file = record.command.source, .keys = changed_keys(record, version, values)};
  const Units& units = units_for(settings.target());
  if (const auto own = units.find({held.file, version.ir}); own != units.end()) source.units = own->second;

  // Bundles match on these fields.
  source.key = {.label = version.target + record.command.folder + record.command.source,
                .kernels = {source.file},
                .fields = {{"target", version.target}, {"the application's source", digest_of(record).hex()}},
                .generated = Digest::of(build_info::id())};
  for (std::size_t at = 0; at < values.size(); ++at)
    if (values[at] != version.values[at]) source.key.fields.push_back({"value " + record.reads[at], values[at]});
  source.key.digest = rtc::digest_of(source.key.fields);

  source.find_compiler = [&record] { return record.command.find_compiler(); };
  source.compile = [this, &record, &version, settings](const Toolchain& compiler, std::chrono::milliseconds limit) {
    const Replica replica(record, [this](const Digest& digest) { return pieces_.text(digest); }, compiler, limit);
    return Binary{.code = recompile(replica, version, settings), .provenance = {.compiler = compiler.path}};
  };
  return source;
}

} // namespace kiln::rtc::recompile
