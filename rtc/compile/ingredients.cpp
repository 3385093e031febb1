#include "rtc/compile/ingredients.hpp"

#include "rtc/cache/bundle_format.hpp"
#include "src/support/build_info.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::rtc {
namespace {

/// Of a list, its length as a word and then its elements.
std::string bytes_of(const Value& value) {
  std::string bytes;
  const auto append = [&]<class T>(const T& held) {
    if constexpr (std::is_arithmetic_v<T>) {
      bytes.append(reinterpret_cast<const char*>(&held), sizeof held);
    } else {
      cache::append_word(bytes, held.size());
      bytes.append(reinterpret_cast<const char*>(held.data()), held.size() * sizeof held[0]);
    }
  };
  std::visit(append, value.data());
  return bytes;
}

/// Readable where it is short. The digest is of the bits, since two NaNs have one text.
std::string describe(const params::Constant& constant) {
  constexpr std::size_t longest_shown = 60;
  if (!constant.value) return "not set";
  std::string text = constant.value->text();
  if (text.size() > longest_shown || text.find("nan") != std::string::npos)
    text = text.substr(0, longest_shown) + " #" + Digest::of(bytes_of(*constant.value)).hex();
  return text + " (" + constant.type + (constant.enumerators.empty() ? "" : " " + join(constant.enumerators, " ")) +
         ")";
}

std::string describe(const params::Kernel& k) {
  return fmt::format("threads {}x{}x{}, min_blocks {}, waves_per_simd {}, shared_bytes {}, items_per_thread {}x{}x{}",
                     k.threads[0], k.threads[1], k.threads[2], k.min_blocks, k.waves_per_simd, k.shared_bytes,
                     k.items_per_thread[0], k.items_per_thread[1], k.items_per_thread[2]);
}

std::string quoted_list(const std::vector<std::string>& items) {
  std::vector<std::string> quoted(items.size());
  std::ranges::transform(items, quoted.begin(), string_literal);
  return join(quoted, " ");
}

/// Which file each name leads to: the same files can be wired together in more than one way.
Digest wiring(const source::Closure& closure) {
  Digest digest;
  for (const source::File* file : closure)
    for (auto link = closure.links.lower_bound({file, ""}); link != closure.links.end() && link->first.first == file;
         ++link)
      digest = digest.then(file->path).then(link->first.second).then(link->second->path);
  for (const source::File* file : closure.pre_includes) digest = digest.then(file == nullptr ? "" : file->path);
  return digest;
}

} // namespace

Recipe recipe_of(const Unit& unit, bool assembly) {
  constexpr std::array math_names{"default", "fast", "strict"};
  const Settings& settings = unit.view.settings;
  Recipe recipe;
  const auto add = [&](std::string name, std::string value) {
    recipe.ingredients.push_back({std::move(name), std::move(value)});
  };
  add("program", settings.program().name());
  add("target", settings.target().name());
  add("math", math_names.at(static_cast<std::size_t>(unit.first().math)));
  add("options", quoted_list(unit.first().options));
  add("defines", unit.first().defines ? "true" : "false");
  for (const std::size_t index : unit.kernels) {
    recipe.kernels.push_back(unit.kernel(index).name);
    add("kernel " + unit.kernel(index).name, unit.kernel(index).entry);
  }
  for (const std::size_t index : unit.siblings) add("sibling " + unit.kernel(index).name, unit.kernel(index).entry);
  for (const std::size_t index : unit.view.kernels)
    add("launch " + unit.kernel(index).name, describe(unit.kernel(index)));
  for (const params::Constant* constant : unit.constants()) add("value " + constant->key, describe(*constant));
  for (const source::File* file : *unit.closure) add("file " + file->path, file->digest.hex());
  add("includes", wiring(*unit.closure).hex());
  recipe.digest = cache::digest_of(recipe.ingredients);

  recipe.label = fmt::format("{} {} {} {}", settings.program().name(), settings.target().name(), unit.source().path,
                             join(recipe.kernels, ","));
  // The build's id covers the built-in headers.
  recipe.generated = Digest::of(build_info::id()).then(unit.wrapper).then(assembly ? "assembly" : "");
  return recipe;
}

bool reads_toolkit(const source::BuiltinClosure& builtins, const Toolchain& toolchain) {
  std::error_code ignored;
  for (const std::filesystem::path folder : toolchain.header_dirs)
    for (const std::string& name : builtins.outside)
      if (std::filesystem::exists(folder / name, ignored) || std::filesystem::exists(folder / "cccl" / name, ignored))
        return true;
  return false;
}

} // namespace kiln::rtc
