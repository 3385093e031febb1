#include "rtc/application/application.hpp"

#include "rtc/application/host_file.hpp"
#include "rtc/image/checks.hpp"
#include "src/support/text.hpp"
#include "src/target/selector.hpp"

#include <algorithm>

namespace kiln::rtc::application {

Files::Files(const std::vector<std::filesystem::path>& paths) {
  std::map<std::string, KeyedKernel> by_key;
  for (const std::filesystem::path& path : paths) add_file(path, by_key);
  file = paths.empty() ? "" : paths.front();
  for (auto& [key, kernel] : by_key) {
    kernels.push_back({key, std::move(kernel.name)});
    places.push_back(std::move(kernel.places));
  }
  // sm_90 before sm_100.
  std::ranges::sort(targets, {}, [](const Target& target) {
    return std::tuple(target.backend(), target.architecture().size(), target.name());
  });
}

void Files::add_file(const std::filesystem::path& path, std::map<std::string, KeyedKernel>& by_key) {
  const std::string_view bytes = mapped_.emplace_back(path).bytes();
  Embedded embedded;
  try {
    embedded = modules_in(bytes);
  } catch (const Error& error) {
    embedded.unread.push_back(error.diagnostic().message);
  }
  std::map<std::size_t, std::vector<ListedSymbol>> symbols;
  for (Module& module : embedded.modules) try {
      Contents contents = format_of(module.backend).contents(module);
      for (const std::string& name : contents.targets)
        if (Selector::is_valid(name) && std::ranges::count(targets, Target(name)) == 0) targets.emplace_back(name);
      symbols[parts_.size()] = std::move(contents.kernels);
      parts_.push_back({std::move(module), mapped_.size() - 1});
    } catch (const Error& error) {
      embedded.unread.push_back(unknown_form(module.backend, error));
    }
  if (!embedded.unread.empty()) unread_.push_back({{path}, embedded.unread.front()});
  for (KeyedKernel& kernel : keyed_kernels(symbols)) {
    KeyedKernel& known = by_key.try_emplace(kernel.key, KeyedKernel{kernel.key, kernel.name}).first->second;
    if (!has(known.name, kernel.name)) known.name += " and " + kernel.name;
    std::ranges::move(kernel.places, std::back_inserter(known.places));
  }
}

void Files::restrict_to(const std::set<std::string>& named, const std::set<std::string>& expected) {
  std::vector<Kernel> all = std::exchange(kernels, {});
  std::vector<std::vector<Place>> all_places = std::exchange(places, {});
  std::set<std::string> missing = expected;
  for (std::size_t at = 0; at < all.size(); ++at) {
    if (missing.erase(all[at].key) == 0 && !named.contains(all[at].key) && !holds_defaults) continue;
    kernels.push_back(std::move(all[at]));
    places.push_back(std::move(all_places[at]));
  }
  for (const std::string& key : missing) kernels.push_back({key, key});
  places.resize(kernels.size());
}

Target Files::as_run(const Target& gpu) const {
  const auto is_like = [&](const Target& own) {
    return own.architecture() == gpu.architecture() && runs_code(gpu, own);
  };
  const auto own = std::ranges::find_if(targets.rbegin(), targets.rend(), is_like);
  if (own == targets.rend()) return gpu;
  if (gpu.backend() == Backend::cuda) return own->with_device_name(gpu.device_name());
  return own->warp_size() > gpu.warp_size() ? Target(gpu.name() + ":warp64").with_device_name(gpu.device_name()) : gpu;
}

const BuiltModule* Files::module(std::size_t index, const Target& target) const {
  const Module& own = parts_.at(index).module;
  if (own.backend != target.backend()) return nullptr;
  const std::lock_guard lock(mutex_);
  const auto [known, is_new] = read_.try_emplace({index, target.name()});
  if (is_new) try {
      known->second = format_of(own.backend).read(own, target);
    } catch (const Error& error) {
      BuiltModule& opaque = known->second.emplace(BuiltModule{.target = target.name()});
      for (const ListedSymbol& kernel : format_of(own.backend).contents(own).kernels) {
        opaque.kernels[kernel.symbol].obstacle = unknown_form(own.backend, error);
        opaque.code.symbols.kernels.push_back({kernel.symbol, "", {.warp_size = target.warp_size()}});
      }
    }
  return known->second ? &*known->second : nullptr;
}

void Files::replace(BuiltModule& module, std::size_t unit, std::string_view code) const {
  format_of(Target(module.target).backend()).replace(module, unit, code);
}

std::optional<params::BuiltKernel> Files::built(std::size_t kernel, const Target& target) const {
  std::optional<params::BuiltKernel> all;
  for (const auto& [index, symbol] : places.at(kernel)) {
    const BuiltModule* own = module(index, target);
    if (own == nullptr || !own->kernels.contains(symbol)) continue;
    const params::BuiltKernel& here = own->kernels.at(symbol);
    if (!all) all = here;
    if (std::tie(here.threads, here.min_blocks, here.max_registers) !=
        std::tie(all->threads, all->min_blocks, all->max_registers))
      all->is_uniform = false;
    // No module may get a bound above its own.
    if (here.threads != 0 && (all->threads == 0 || here.threads < all->threads)) all->threads = here.threads;
    all->fixes_threads = all->fixes_threads || here.fixes_threads;
    if (all->obstacle.empty()) all->obstacle = here.obstacle;
  }
  return all;
}

params::Parameters Files::parameters(std::size_t kernel, const Target& target) const {
  const std::pair key(kernel, target.name());
  if (const std::lock_guard lock(mutex_); parameters_.contains(key)) return parameters_.at(key);
  std::optional<params::Parameters> all;
  for (const auto& [index, symbol] : places.at(kernel)) {
    const BuiltModule* own = module(index, target);
    if (own == nullptr || !own->kernels.contains(symbol)) continue;
    const params::Parameters here = format_of(target.backend()).parameters(*own, symbol);
    if (!all || !here.obstacle.empty()) all = here;
    if (all->obstacle.empty() && here.sizes != all->sizes)
      all->obstacle = "kernels with different parameters share its key";
  }
  const std::lock_guard lock(mutex_);
  return parameters_[key] = all.value();
}

} // namespace kiln::rtc::application
