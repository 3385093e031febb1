#include "rtc/load/speculative_load.hpp"

#include "src/params/resolved.hpp"
#include "src/support/cores.hpp"
#include "src/support/wire.hpp"

namespace kiln::rtc {
namespace {

Digest note_key(const Settings& settings) {
  const params::Sources& sources = params::sources_of(settings.program());
  return Digest::of(wire::pack(settings.program().name(), sources.folder.string(), sources.defaults.filename().string(),
                               settings.target().name()));
}

} // namespace

// With the default policy, a thread that cannot be started is no error.
SpeculativeLoad::SpeculativeLoad(Cache& cache, Driver& driver, const Settings& settings)
    : cache_(cache), key_(note_key(settings)), loading_(std::async([this, &driver] { load_all(driver); })) {}

SpeculativeLoad::Guess SpeculativeLoad::load(Driver& driver, const std::string& entry) const try {
  std::optional<Binary> binary = cache_.peek(entry);
  if (!binary || binary->symbols.kernels.empty()) return {};
  std::unique_ptr<LoadedBinary> loaded = driver.load(*binary);
  // The driver puts off some of its work until it is asked for a function.
  for (const KernelSymbol& kernel : binary->symbols.kernels) (void)loaded->function(kernel);
  return {binary->symbols.kernels.front().probe_symbol, Digest::of(binary->code), std::move(loaded)};
} catch (const Error&) {
  return {}; // If this start needs that binary, loading it again says what is wrong.
}

void SpeculativeLoad::load_all(Driver& driver) {
  constexpr std::size_t most_threads = 2; // One reads while the other is in the driver; more gain nothing.
  try {
    if (const auto noted = cache_.noted(key_)) entries_ = wire::unpack<std::vector<std::string>>(*noted);
  } catch (const Error&) {
    return; // `finish` replaces the note.
  }
  std::vector<Guess> guesses(entries_.size());
  in_parallel(guesses.size(), most_threads, [&](std::size_t at) { guesses[at] = load(driver, entries_[at]); });
  for (Guess& guess : guesses) {
    Guess& place = by_probe_[guess.probe];
    place = std::move(guess);
  }
}

void SpeculativeLoad::finish() {
  loading_.get();
  if (const std::vector<std::string> used = cache_.binaries_used(); used != entries_)
    cache_.note(key_, wire::pack(used));
}

std::unique_ptr<LoadedBinary> SpeculativeLoad::take(const Binary& binary) {
  const auto guess = by_probe_.find(binary.symbols.kernels.at(0).probe_symbol);
  return guess != by_probe_.end() && guess->second.code == Digest::of(binary.code) ? std::move(guess->second.loaded)
                                                                                   : nullptr;
}

} // namespace kiln::rtc
