#include "rtc/application/keys.hpp"

#include "src/params/kernel_key.hpp"
#include "src/support/text.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace kiln::rtc::application {
namespace {

/// The C++ library gives up on a symbol of more than 1,024 characters. The names in it still say what it is: the
/// kernel's own, and then those of its template arguments.
std::string names_in_symbol(std::string_view symbol) {
  std::vector<std::string> names;
  bool in_arguments = false;
  std::size_t end_of_name = 0;
  for (std::size_t at = 0; at < symbol.size();) {
    const std::size_t start = std::min(symbol.find_first_not_of("0123456789", at), symbol.size());
    const auto length = leading_number<std::size_t>(symbol.substr(at));
    // A number may also be a value, as in `Li4E`, or refer to an earlier name, as in `S4_` and `S1B_`.
    const bool is_name = length != 0 && length <= symbol.size() - start && at > 1 && symbol[at - 2] != 'L' &&
                         symbol[at - 1] != 'S' && symbol[at - 1] != 'T';
    if (!is_name && (length == 0 || at != end_of_name)) {
      in_arguments = in_arguments || symbol[at] == 'I';
      at = std::max(start, at + 1);
      continue;
    }
    const std::string name(symbol.substr(start, length));
    end_of_name = at = start + name.size();
    if (!in_arguments) names.clear(); // They were its namespaces.
    if (!has_any(name, {"_GLOBAL__N_", "_INTERNAL_", "_SM_"}) && std::ranges::count(names, name) == 0)
      names.push_back(name);
  }
  return join(names, " ");
}

} // namespace

std::vector<KeyedKernel> keyed_kernels(const std::map<std::size_t, std::vector<ListedSymbol>>& by_module) {
  std::vector<KeyedKernel> kernels;
  std::map<std::string_view, std::size_t> shared;
  for (const auto& [module, symbols] : by_module) {
    for (const auto& [symbol, name, is_local] : symbols) {
      // A template in a header is often static, and its instances are still the same code.
      const bool is_own = has_any(symbol, {"_GLOBAL__N_", "_INTERNAL_"}) || (is_local && !has(name, "<"));
      const std::size_t at = is_own ? kernels.size() : shared.try_emplace(name, kernels.size()).first->second;
      if (at == kernels.size())
        kernels.push_back({params::key_for(name.starts_with("_Z") ? names_in_symbol(name) : name),
                           name.starts_with("void ") ? name.substr(name.find(' ') + 1) : name});
      kernels[at].places.push_back({module, symbol});
    }
  }
  // The order of the link settles a tie, since a private symbol has a hash of its folder.
  std::multimap<std::pair<std::string, std::string>, KeyedKernel> sorted;
  for (KeyedKernel& kernel : std::exchange(kernels, {})) sorted.emplace(std::pair(kernel.key, kernel.name), kernel);
  for (auto& [order, kernel] : sorted) kernels.push_back(std::move(kernel));
  // A kernel that is really called `mix_2` keeps that key.
  std::set<std::string> taken;
  for (const KeyedKernel& kernel : kernels) taken.insert(kernel.key);
  std::map<std::string, int> numbers;
  for (KeyedKernel& kernel : kernels) {
    const std::string stem = kernel.key;
    if (int& number = numbers[stem]; number++ != 0)
      while (!taken.insert(kernel.key = stem + "_" + std::to_string(number)).second) ++number;
  }
  return kernels;
}

} // namespace kiln::rtc::application
