#include "src/emit/attached.hpp"

#include "src/emit/wrapper.hpp"
#include "src/params/launch_settings.hpp"
#include "src/support/digest.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <functional>

namespace kiln::emit {
namespace {

// The names inside start with kiln_, since a constant may be a macro of any other.
constexpr std::string_view value_functions = R"(// Written by kiln. Do not edit.
#ifndef KILN_VALUE_{0}
#define KILN_VALUE_{0}

extern "C" __attribute__((__visibility__("default"))) long kiln_attached_value(const char*, const char*, long, char, int, void*) noexcept;

namespace {0} {{

__attribute__((__visibility__("hidden"))) inline const char* kiln_defaults() noexcept {{
  return
{1};
}}

template <class kiln_type, bool = __is_enum(kiln_type)> struct kiln_kind {{
  static constexpr char kiln_letter = static_cast<kiln_type>(0.5) > static_cast<kiln_type>(0) ? 'f'
                                      : static_cast<kiln_type>(-1) > static_cast<kiln_type>(0) ? 'u' : 'i';
}};
template <class kiln_type> struct kiln_kind<kiln_type, true> : kiln_kind<__underlying_type(kiln_type)> {{}};
template <> struct kiln_kind<bool, false> {{
  static constexpr char kiln_letter = 'b';
}};

/// The value in force of a constant or a launch setting; of an array, one element.
template <class kiln_type = int> kiln_type value(const char* kiln_key, long kiln_index = -1) noexcept {{
  kiln_type kiln_result{{}};
  kiln_attached_value(kiln_defaults(), kiln_key, kiln_index, kiln_kind<kiln_type>::kiln_letter,
                      static_cast<int>(sizeof kiln_result), &kiln_result);
  return kiln_result;
}}

/// How many elements an array has.
inline long length(const char* kiln_key) noexcept {{
  return kiln_attached_value(kiln_defaults(), kiln_key, -1, 0, 0, nullptr);
}}

}} // namespace {0}

#endif
)";

// A source's module is known by its IR, which a variable of its own makes unlike any other's. nvcc names what is
// private to a file after its first external definition, or else at random, and after a hash of its path, which that
// variable shows. Then comes a token, after which g++ takes no precompiled header: that could hold other
// defaults.
constexpr std::string_view unit_anchors = R"(#if defined(KILN_UNIT) && defined(__NVCC__)
__attribute__((visibility("hidden"))) void KILN_UNIT();
void KILN_UNIT() {}
namespace { __attribute__((used)) __device__ char kiln_path_hash; }
#elif defined(KILN_UNIT)
__attribute__((used, device)) static char KILN_UNIT;
#endif
#ifndef __ASSEMBLER__
extern int kiln_first_token;
#endif
)";

struct NumbersOf {
  std::string operator()(const std::string& /*name*/) const { return ""; }
  std::string operator()(std::integral auto number) const { return std::to_string(+number); }
  std::string operator()(std::floating_point auto number) const {
    std::array<char, 32> digits{};
    return 'x' + std::string(digits.data(),
                             std::to_chars(digits.begin(), digits.end(), double{number}, std::chars_format::hex).ptr);
  }
  template <class T> std::string operator()(const std::vector<T>& numbers) const {
    std::string text;
    for (const T number : numbers) text += (text.empty() ? "" : " ") + (*this)(number);
    return text;
  }
};

Baked baked_constant(const Settings& settings, const params::Constant& constant, const std::string& kernel) {
  Baked baked{.key = constant.key, .kernel = kernel, .name = constant.name, .is_bool = constant.type == "bool"};
  if (!constant.value) return baked;
  baked.text = macro_value(constant, Standard::cpp14);
  baked.numbers = constant.type == "enum" ? baked.text : std::visit(NumbersOf{}, constant.value->data());
  if (constant.type == "type") {
    const std::vector<Value> choices = settings.parameter(constant.key).values;
    baked.numbers = std::to_string(std::ranges::find(choices, *constant.value) - choices.begin());
  }
  return baked;
}

bool is_source_of(const params::Kernel& kernel, const std::string& source) {
  std::string own = std::filesystem::path(kernel.written_source).lexically_normal();
  while (own.starts_with("../")) own.erase(0, 3);
  return !own.empty() && ('/' + source).ends_with('/' + own);
}

std::vector<Macro> macros_in(const Settings& settings, const std::string& source) {
  std::vector<Macro> macros;
  for (const Baked& baked : baked_values(settings, source))
    if (baked.is_macro && !baked.text.empty()) macros.push_back({baked.name, baked.text});
  return macros;
}

/// What the preprocessor knows of the target while it reads device code.
std::string condition_for(const Target& target) {
  if (target.backend() == Backend::hip) return fmt::format("defined(__{}__)", target.architecture());
  const std::string number = target.architecture().substr(3);
  const std::string is_specific = fmt::format("defined(__CUDA_ARCH_FEAT_SM{}_ALL)", number);
  return fmt::format("defined(__CUDA_ARCH__) && __CUDA_ARCH__ == {}0 && {}", number,
                     target.name().ends_with('a') ? is_specific
                                                  : fmt::format("!{} && {}defined(__CUDA_ARCH_FAMILY_SPECIFIC__)",
                                                                is_specific, target.name().ends_with('f') ? "" : "!"));
}

std::string by_target(const Settings& host, const std::vector<Settings>& devices,
                      const std::function<std::string(const Settings&)>& text_of) {
  const std::string others = text_of(host);
  std::map<std::string, std::pair<const Target*, std::string>> sections;
  for (const Settings& device : devices) {
    const std::string own = text_of(device);
    const auto& [first, text] =
        sections.try_emplace(condition_for(device.target()), &device.target(), own).first->second;
    if (text != own)
      throw InputError(fmt::format("{} and {} have different defaults, but a header cannot tell them apart; build for "
                                   "one, or give them the same",
                                   first->name(), device.target().name()));
  }
  std::string text;
  for (const auto& [condition, section] : sections)
    if (section.second != others) text += (text.empty() ? "#if " : "#elif ") + condition + '\n' + section.second;
  return text.empty() ? others : text + "#else\n" + others + "#endif\n";
}

} // namespace

std::vector<Baked> baked_values(const Settings& settings, const std::string& source) {
  const params::Resolved& resolved = params::resolve(settings);
  const std::string warp_size = std::to_string(settings.target().warp_size());
  std::vector<Baked> all{{"warp_size", "", "warp_size", warp_size, warp_size}};
  // By name, the rank and the position of each that could be the macro.
  std::map<std::string, std::multimap<int, std::size_t>> rivals;
  const auto add = [&](const params::Constant& constant, const std::string& kernel, bool defines, int rank) {
    if (defines) rivals[constant.name].emplace(rank, all.size());
    all.push_back(baked_constant(settings, constant, kernel));
  };
  const bool defines = resolved.defines || std::ranges::any_of(resolved.kernels, &params::Kernel::defines);
  for (const params::Constant& constant : resolved.constants) add(constant, "", defines, 1);
  for (const params::Kernel& kernel : resolved.kernels) {
    for (const params::Constant& constant : kernel.constants)
      add(constant, kernel.key, kernel.defines, is_source_of(kernel, source) ? 0 : 2);
    for (const params::LaunchSetting& setting : params::baked_settings) {
      if (!kernel.has_settings) break;
      for (const auto& [member, number] : setting.members(kernel)) {
        const std::string axis = member.size() > setting.name.size() ? std::string{'.', member.back()} : "";
        all.push_back({fmt::format("{}.{}{}", kernel.key, setting.name, axis), kernel.key, member,
                       std::to_string(number), std::to_string(number)});
      }
    }
  }
  for (const auto& [name, ranked] : rivals) {
    const auto& [rank, first] = *ranked.begin();
    if (ranked.count(rank) == 1) all[first].is_macro = true;
  }
  return all;
}

std::map<std::string, std::string> attached_headers(const Settings& host, const std::vector<Settings>& devices,
                                                    const std::string& source, const std::string& architectures) {
  const std::string& name = host.program().name();
  std::string hide;
  std::string restore;
  for (const Baked& baked : baked_values(host, source)) {
    if (!baked.is_macro) continue;
    hide += fmt::format("#pragma push_macro(\"{0}\")\n#undef {0}\n", baked.name);
    restore += fmt::format("#pragma pop_macro(\"{}\")\n", baked.name);
  }
  const std::string params = fmt::format("// Written by kiln. Do not edit.\n#ifndef KILN_PARAMS_{0}\n"
                                         "#define KILN_PARAMS_{0}\n{1}#include <{0}/value.hpp>\n{2}{3}#endif\n",
                                         name, hide, by_target(host, devices, standalone_values), restore);

  std::string prefix = "/* Written by kiln. Do not edit. */\n" + std::string(unit_anchors);
  // CUB names its kernels after this list, and a compile at run time is for one of them.
  if (!architectures.empty())
    prefix +=
        "#pragma GCC system_header\n#undef __CUDA_ARCH_LIST__\n#define __CUDA_ARCH_LIST__ " + architectures + '\n';
  prefix += by_target(host, devices, [&](const Settings& settings) {
    const std::vector<Macro> macros = macros_in(settings, source);
    return "#ifdef __NVCC__\n" + for_pragmas(macros) + "#endif\n" + define(macros);
  });
  return {{name + "/params.hpp", params}, {std::string(prefix_header), prefix}};
}

std::string value_table(const Settings& settings, const std::set<std::string>& by_target) {
  std::string table = Digest::of(params::sources_of(settings.program()).text).hex() + '\n';
  for (const Baked& baked : baked_values(settings))
    table += baked.key + (by_target.contains(baked.key) ? " ?" : "") + (baked.numbers.empty() ? "" : " ") +
             baked.numbers + '\n';
  return table;
}

std::string value_header(const Settings& defaults) {
  const std::string table = value_table(defaults, params::keys_by_target(defaults));
  std::vector<std::string> lines;
  for (const std::string_view line : split(table, '\n'))
    if (!line.empty()) lines.push_back(fmt::format("      \"{}\\n\"", line));
  return fmt::format(value_functions, defaults.program().name(), join(lines, "\n"));
}

} // namespace kiln::emit
