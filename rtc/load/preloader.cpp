#include "rtc/load/preloader.hpp"

namespace kiln::rtc {

LoadedCode load_code(Driver& driver, const Binary& binary) {
  LoadedCode code{driver.load(binary)};
  for (const KernelSymbol& kernel : binary.symbols.kernels) code.functions.push_back(code.binary->function(kernel));
  return code;
}

// With the default policy, a thread that cannot be started is no error.
Preloader::Preloader(Driver& driver) : loading_(std::async([this, &driver] { load_all(driver); })) {}

void Preloader::add(std::shared_ptr<const Binary> binary) {
  const std::lock_guard lock(mutex_);
  added_.push_back(std::move(binary));
  changed_.notify_one();
}

void Preloader::close() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  changed_.notify_one();
}

void Preloader::load_all(Driver& driver) {
  for (std::size_t at = 0;; ++at) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return at < added_.size() || is_closed_; });
    if (at == added_.size()) return;
    const Binary& binary = *added_[at];
    lock.unlock();
    try {
      loaded_.emplace(&binary, load_code(driver, binary));
    } catch (const Error&) {
      continue; // If the binary proves current, loading it again says what is wrong.
    }
  }
}

std::optional<LoadedCode> Preloader::take(const Binary& binary) {
  close();
  if (loading_.valid()) loading_.get();
  auto found = loaded_.extract(&binary);
  if (!found) loaded_.clear();
  return found ? std::optional(std::move(found.mapped())) : std::nullopt;
}

} // namespace kiln::rtc
