#include "rtc/load/head_start.hpp"

#include "src/support/cores.hpp"
#include "src/support/wire.hpp"

namespace kiln::rtc {
namespace {

Digest key_of(const Settings& settings) {
  const params::Sources& sources = params::sources_of(settings.program());
  return Digest::of(wire::pack(settings.program().name(), sources.folder.string(), sources.defaults.filename().string(),
                               settings.target().name()));
}

} // namespace

// With the default policy, a thread that cannot be started is no error.
HeadStart::HeadStart(Cache& cache, Driver& driver, const Settings& settings)
    : cache_(cache), key_(key_of(settings)), guesses_(std::async([this, &driver] { return guess(driver); })) {}

HeadStart::Guess HeadStart::load(Driver& driver, const std::string& entry) const try {
  std::optional<Output> output = cache_.peek(entry);
  if (!output) return {};
  std::unique_ptr<LoadedBinary> binary = driver.load(*output);
  // The driver puts off some of its work until it is asked for a function.
  for (const OutputKernel& kernel : output->kernels) (void)binary->function(kernel);
  return {std::move(output->code), std::move(binary)};
} catch (const Error&) {
  return {}; // If this start needs that binary, loading it again says what is wrong.
}

HeadStart::Guesses HeadStart::guess(Driver& driver) const {
  constexpr std::size_t most_threads = 2; // One reads while the other is in the driver; more gain nothing.
  Guesses guesses;
  try {
    if (const auto noted = cache_.noted(key_)) guesses.entries = wire::unpack<std::vector<std::string>>(*noted);
  } catch (const Error&) {
    return guesses; // `finish` replaces the note.
  }
  std::vector<Guess> loaded(guesses.entries.size());
  in_parallel(loaded.size(), most_threads, [&](std::size_t at) { loaded[at] = load(driver, guesses.entries[at]); });
  for (std::size_t at = 0; at < loaded.size(); ++at)
    guesses.by_entry.emplace(guesses.entries[at], std::move(loaded[at]));
  return guesses;
}

LoadedBinaries HeadStart::finish(const detail::ImageData& image) {
  Guesses guesses = guesses_.get();
  LoadedBinaries loaded;
  loaded.reserve(image.binaries.size());
  std::vector<std::string> entries;
  for (const detail::BinaryData& binary : image.binaries) {
    Guess& guess = guesses.by_entry[binary.output.entry];
    loaded.push_back(guess.code == binary.output.code ? std::move(guess.binary) : nullptr);
    if (!binary.output.entry.empty()) entries.push_back(binary.output.entry);
  }
  if (entries != guesses.entries) cache_.note(key_, wire::pack(entries));
  return loaded;
}

} // namespace kiln::rtc
