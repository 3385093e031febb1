#pragma once

#include "rtc/application/module.hpp"

namespace kiln::rtc::application {

struct KeyedKernel {
  std::string key{};
  std::string name{};
  std::vector<Application::Place> places{};
};

/// The kernels of one file's modules, by key. Those that would share a key are numbered in the order of their names.
[[nodiscard]] std::vector<KeyedKernel> keyed_kernels(const std::map<std::size_t, std::vector<ListedSymbol>>& by_module);

} // namespace kiln::rtc::application
