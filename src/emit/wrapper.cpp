#include "src/emit/wrapper.hpp"

#include "src/emit/literal.hpp"
#include "src/params/launch_settings.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::emit {
namespace {

using params::Constant;
using params::Kernel;

constexpr std::string_view standalone_opening = "// Written by `kiln generate` for ";

constexpr std::string_view assert_functions =
    "KILN_CONSTEXPR_FUNCTION long long kiln_min(long long kiln_a, long long kiln_b) {\n"
    "  return kiln_a < kiln_b ? kiln_a : kiln_b;\n}\n"
    "KILN_CONSTEXPR_FUNCTION long long kiln_max(long long kiln_a, long long kiln_b) {\n"
    "  return kiln_a < kiln_b ? kiln_b : kiln_a;\n}\n"
    "KILN_CONSTEXPR_FUNCTION long long kiln_ceil_div(long long kiln_a, long long kiln_b) {\n"
    "  return kiln_a / kiln_b + (kiln_a % kiln_b != 0 && (kiln_a < 0) == (kiln_b < 0) ? 1 : 0);\n}\n";

bool is_array(const Constant& constant) { return constant.type.ends_with("[]"); }

void add_headers(const std::vector<Constant>& constants, std::set<std::string>& headers) {
  for (const Constant& constant : constants) {
    if (constant.type != "type" || !constant.value) continue;
    const std::string type = constant.value->text();
    if (type.find("half") != std::string::npos) headers.insert("cuda_fp16.h");
    if (type.find("_t") != std::string::npos) headers.insert({"cstddef", "cstdint", "stdint.h"});
  }
}

/// nvcc indexes a constexpr array at run time only if it is `__device__` at namespace scope.
std::string array_definition(const Constant& constant, const std::string& name, Standard standard) {
  return fmt::format("{} KILN_DEVICE_DATA constexpr {} {}[] = {};\n",
                     standard == Standard::cpp14 ? "__attribute__((unused))" : "[[maybe_unused]]",
                     element_type(*constant.value), name, literal(*constant.value, standard));
}

std::string array_name(const Kernel& kernel, const Constant& constant) {
  return fmt::format("kiln_{}_{}_{}", kernel.name.size(), kernel.name, constant.name);
}

std::string_view at_namespace_scope(Standard standard) {
  return standard == Standard::cpp14 ? "__attribute__((unused))" : "inline";
}

/// Null for `owner` means the program's.
std::string definition(const Constant& constant, const Kernel* owner, Standard standard) {
  const std::string_view indent = owner == nullptr ? "" : "  ";
  const std::string_view storage = owner == nullptr ? at_namespace_scope(standard) : "static";
  if (!constant.value) return fmt::format("{}// {} is not set.\n", indent, constant.name);
  if (constant.type == "type") return fmt::format("{}using {} = {};\n", indent, constant.name, constant.value->text());
  if (constant.type == "enum")
    return fmt::format("{0}enum class {1}_t {{ {2} }};\n{0}{3} constexpr {1}_t {1} = {1}_t::{4};\n", indent,
                       constant.name, join(constant.enumerators, ", "), storage, constant.value->text());
  if (!is_array(constant))
    return fmt::format("{}{} constexpr {} {} = {};\n", indent, storage, element_type(*constant.value), constant.name,
                       literal(*constant.value, standard));
  if (owner == nullptr) return array_definition(constant, constant.name, standard);
  return fmt::format("  static constexpr const auto& {} = {};\n", constant.name, array_name(*owner, constant));
}

/// A function that gives the array without its length. A macro leads the array's name to it. For `KEY[]` the
/// function keeps the length.
std::string without_length(const Constant& constant, const View* view) {
  if (view != nullptr && view->withheld.contains(constant.key + "[]"))
    return fmt::format("static __device__ constexpr const auto& kiln_same() {{ return {0}; }}\n"
                       "#define {0} kiln_same()\n",
                       constant.name);
  if (view == nullptr || !view->withheld.contains(constant.key)) return "";
  return fmt::format("static __device__ const {0} (&kiln_no_length())[] {{ return *(const {0} (*)[])&{1}; }}\n"
                     "#define {1} kiln_no_length()\n",
                     element_type(*constant.value), constant.name);
}

/// `view` is null for a header that stands alone, which shows late bounds too.
std::string kernel_struct(const Kernel& kernel, const View* view) {
  const Standard standard = view == nullptr ? Standard::cpp14 : Standard::cpp17;
  const auto is_withheld = [&](const std::string& member) {
    return view != nullptr && !view->withheld.empty() && view->withheld.contains(kernel.name + "." + member);
  };
  std::string text = "\n";
  for (const Constant& constant : kernel.constants)
    if (constant.value && is_array(constant))
      text += array_definition(constant, array_name(kernel, constant), standard);
  text += "struct " + kernel.name + " {\n";
  for (const params::LaunchSetting& setting : params::baked_settings) {
    if (!kernel.has_settings || !setting.is_in(kernel) || (view != nullptr && view->hides(kernel, setting))) continue;
    std::string_view opening = "  static constexpr int ";
    for (const auto& [name, value] : setting.members(kernel))
      text.append(std::exchange(opening, ", "))
          .append(is_withheld(name) ? "kiln_no_" : "")
          .append(name)
          .append(" = ")
          .append(std::to_string(value));
    text += ";\n";
  }
  if (view != nullptr && kernel.hides_threads()) {
    const bool is_amd = view->settings.target().backend() == Backend::hip;
    const int second = is_amd ? kernel.waves_per_simd : kernel.min_blocks;
    text += fmt::format("  static constexpr int kiln_threads = {}, kiln_second = {};\n",
                        kernel.bounded_in_ptx ? 0 : kernel.block_size(), kernel.bounded_in_ptx ? 0 : second);
  }
  for (const Constant& constant : kernel.constants)
    text += definition(constant, &kernel, standard) + without_length(constant, view);
  return text + "};\n";
}

/// clang takes no numeric escape in a static_assert's message.
std::string message_literal(std::string message) {
  std::ranges::replace_if(message, [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  return string_literal(message);
}

/// `KILN_BOUNDS` takes any struct with the two members, and one that hides `threads` has them under other names.
constexpr std::string_view any_bounds =
    "#ifndef KILN_HAS_LATE_BOUNDS\n#define KILN_HAS_LATE_BOUNDS\n"
    "template <class kiln_type, class = int> struct kiln_bounds {{\n"
    "  static constexpr int kiln_threads = kiln_type::threads, kiln_second = kiln_type::{};\n}};\n"
    "template <class kiln_type> struct kiln_bounds<kiln_type, decltype(+kiln_type::kiln_threads)> {{\n"
    "  static constexpr int kiln_threads = kiln_type::kiln_threads, kiln_second = kiln_type::kiln_second;\n}};\n"
    "#undef KILN_THREADS_OF\n#define KILN_THREADS_OF(...) kiln_bounds<__VA_ARGS__>::kiln_threads\n#endif\n";

std::string body(const View& view, bool is_standalone) {
  const Target& target = view.settings.target();
  const std::string& name = view.settings.program().name();
  const std::string_view second = target.backend() == Backend::hip ? "waves_per_simd" : "min_blocks";
  const bool has_late = !is_standalone && std::ranges::any_of(view.resolved.kernels, &Kernel::hides_threads);
  const std::string bounds = has_late ? "(KILN_THREADS_OF(__VA_ARGS__)), (kiln_bounds<__VA_ARGS__>::kiln_second)"
                                      : fmt::format("(__VA_ARGS__::threads), (__VA_ARGS__::{})", second);
  // What comes before the namespace holds no value, so sources can share it.
  std::string text = has_late ? fmt::format(any_bounds, second) : "";
  const Standard standard = is_standalone ? Standard::cpp14 : Standard::cpp17;
  text += fmt::format("#ifndef KILN_BOUNDS\n#define KILN_BOUNDS(...) KILN_BOUNDS_OF({})\n#endif\n\n"
                      "namespace {}{}params {{\n\n{} constexpr int warp_size = {};\n",
                      bounds, name, is_standalone ? " { namespace " : "::", at_namespace_scope(standard),
                      target.warp_size());
  for (const Constant& constant : view.resolved.constants)
    text += definition(constant, nullptr, standard) + without_length(constant, &view);
  for (const std::size_t index : view.kernels)
    text += kernel_struct(view.resolved.kernels[index], is_standalone ? nullptr : &view);

  const auto calls = [](const params::Assert* check) { return check->condition.find("kiln_") != std::string::npos; };
  if (!view.asserts.empty()) text += '\n';
  if (std::ranges::any_of(view.asserts, calls)) text += assert_functions;
  for (const params::Assert* check : view.asserts)
    text += fmt::format("static_assert(({}) != 0, {});\n", check->condition, message_literal(check->message));
  return text + (is_standalone ? "\n}" : "\n") + "} // namespace " + name + "::params\n";
}

std::string target_guard(const Target& target) {
  const std::string refuse = "#error \"These values were generated for " + target.name() + " alone.\"\n#endif\n";
  if (target.backend() == Backend::cuda)
    return fmt::format("#if defined(__HIP_DEVICE_COMPILE__) || (defined(__CUDA_ARCH__) && __CUDA_ARCH__ != {}0)\n{}",
                       target.architecture().substr(3), refuse);
  if (target.backend() == Backend::hip)
    return fmt::format("#if defined(__CUDA_ARCH__) || (defined(__HIP_DEVICE_COMPILE__) && !defined(__{}__))\n{}",
                       target.architecture(), refuse);
  return "#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)\n" + refuse;
}

/// Each kernel's macros, chosen by `-DKILN_DEFINES_KERNEL`.
std::string selectable_macros(const params::Resolved& resolved, Backend backend) {
  std::string text;
  for (const Kernel& kernel : resolved.entries()) {
    if (!kernel.defines) continue;
    const std::vector<Macro> macros = macros_of(resolved, kernel, Standard::cpp14);
    text += "\n#ifdef KILN_DEFINES_" + kernel.name + "\n";
    text += for_pragmas(macros) + define(macros) +
            "#ifdef KILN_INJECT_BOUNDS\n#undef __global__\n#define __global__ __attribute__((global)) ";
    text += bounds_of(kernel, backend) + "\n#endif\n#endif\n";
  }
  return text;
}

} // namespace

View::View(const Settings& of, std::vector<std::size_t> visible) : settings(of), resolved(params::resolve(of)) {
  show(std::move(visible));
}

void View::show(std::vector<std::size_t> visible) {
  kernels = std::move(visible);
  for (std::size_t& index : kernels) index = resolved.kernels[index].owner;
  std::ranges::sort(kernels);
  kernels.erase(std::ranges::unique(kernels).begin(), kernels.end());
  headers.clear();
  asserts.clear();
  add_headers(resolved.constants, headers);
  for (const std::size_t index : kernels) add_headers(resolved.kernels[index].constants, headers);
  for (const params::Assert& check : resolved.asserts)
    if (std::ranges::all_of(check.kernels, [&](std::size_t read) { return std::ranges::binary_search(kernels, read); }))
      asserts.push_back(&check);
}

bool View::hides(const Kernel& kernel, const params::LaunchSetting& setting) const {
  if (kernel.threads_at_launch && setting.extents == &Kernel::threads) return true;
  return kernel.late_bounds &&
         (setting.late == params::Late::always || (setting.late == params::Late::unless_named && !needs_shared_bytes));
}

std::string View::includes() const {
  std::string text;
  for (const std::string& header : headers) text += "#include <" + header + ">\n";
  return text;
}

std::string wrapper(const View& view) {
  return fmt::format("#pragma once\n{}#define KILN_DEVICE_DATA{}\n#define KILN_CONSTEXPR_FUNCTION constexpr\n{}",
                     view.includes(), view.settings.target().backend() == Backend::cpu ? "" : " __device__",
                     body(view, false));
}

std::string standalone_values(const Settings& settings) {
  const Target& target = settings.target();
  const bool hip = target.backend() == Backend::hip;
  std::vector<std::size_t> shown;
  for (const Kernel& kernel : params::resolve(settings).kernels)
    if (kernel.has_settings || !kernel.constants.empty()) shown.push_back(kernel.owner);
  const View view(settings, shown);

  std::string text = target_macros(target);
  if (hip) text += "#ifdef __HIP__\n#include <hip/hip_runtime.h>\n#endif\n";
  text += hip ? replace_all(view.includes(), "cuda_fp16", "hip/hip_fp16") : view.includes();
  text += "#if defined(__CUDACC__) || defined(__HIP__)\n"
          "#define KILN_DEVICE_DATA __device__\n"
          "#define KILN_CONSTEXPR_FUNCTION __host__ __device__ constexpr\n"
          "#else\n"
          "#define KILN_DEVICE_DATA\n"
          "#define KILN_CONSTEXPR_FUNCTION constexpr\n"
          "#endif\n"
          "#define KILN_BOUNDS_OF(threads, resident) __launch_bounds__(threads, resident)\n";
  // nvcc warns of a reference to a device array, and then compiles it correctly.
  if (std::ranges::any_of(view.resolved.kernels,
                          [](const Kernel& k) { return std::ranges::any_of(k.constants, is_array); }))
    text += "#ifdef __NVCC__\n#pragma nv_diag_suppress 20094\n#endif\n";
  return text + body(view, true);
}

std::string standalone_wrapper(const Settings& settings) {
  const Target& target = settings.target();
  return std::string(standalone_opening) + target.name() + ". Do not edit.\n#pragma once\n\n" + target_guard(target) +
         standalone_values(settings) + selectable_macros(params::resolve(settings), target.backend());
}

bool is_standalone_wrapper(std::string_view text, const Program& program) {
  return text.starts_with(standalone_opening) && has(text, "} // namespace " + program.name() + "::params\n");
}

std::string macro_value(const Constant& constant, Standard standard) {
  if (constant.type == "bool") return constant.value->as<bool>() ? "1" : "0";
  if (constant.type != "enum") return literal(*constant.value, standard);
  return std::to_string(std::ranges::find(constant.enumerators, constant.value->text()) - constant.enumerators.begin());
}

std::vector<Macro> macros_of(const params::Resolved& resolved, const Kernel& kernel, Standard standard) {
  std::vector<Macro> macros;
  if (!kernel.defines) return macros;
  std::set<std::string_view> own;
  for (const Constant& constant : kernel.constants) own.insert(constant.name);
  for (const Constant& constant : resolved.constants)
    if (constant.value && !own.contains(constant.name))
      macros.push_back({constant.name, macro_value(constant, standard)});
  for (const Constant& constant : kernel.constants)
    if (constant.value) macros.push_back({constant.name, macro_value(constant, standard)});
  return macros;
}

std::string define(const std::vector<Macro>& macros) {
  std::string text;
  for (const Macro& macro : macros) text += "#define " + macro.name + " " + macro.value + "\n";
  return text;
}

std::string for_pragmas(const std::vector<Macro>& macros) {
  std::string text;
  for (const Macro& macro : macros)
    if (std::ranges::all_of(macro.value, is_digit))
      text += fmt::format("__attribute__((unused)) constexpr int {} = {};\n", macro.name, macro.value);
  return text;
}

std::string undefine(const std::vector<Macro>& macros) {
  std::string text;
  for (const Macro& macro : macros) text += "#undef " + macro.name + "\n";
  return text;
}

std::string stand_in(const Constant& constant) {
  if (is_array(constant)) return "#define " + constant.name + " " + macro_value(constant) + "\n";
  return fmt::format(
      fmt::runtime(constant.type == "type" ? "using {} = {};\n" : "__attribute__((unused)) constexpr auto {} = {};\n"),
      constant.name, macro_value(constant));
}

std::string bounds_of(const Kernel& kernel, Backend backend) {
  return fmt::format("KILN_BOUNDS_OF({}, {})", kernel.block_size(),
                     backend == Backend::hip ? kernel.waves_per_simd : kernel.min_blocks);
}

std::string target_macros(const Target& target) {
  constexpr std::array names{"CUDA", "HIP", "CPU"};
  return fmt::format("#define KILN_WARP_SIZE {}\n#define KILN_BACKEND_{} 1\n", target.warp_size(),
                     names.at(static_cast<std::size_t>(target.backend())));
}

} // namespace kiln::emit
