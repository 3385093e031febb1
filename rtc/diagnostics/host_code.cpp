#include "rtc/diagnostics/host_code.hpp"

#include "rtc/diagnostics/log.hpp"
#include "src/source/system_headers.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

namespace kiln::rtc {
namespace {

/// The first `#include` of a file that `fits`, from the source outwards and with those outside any `#if` first.
template <class Fits>
std::optional<std::pair<const source::File*, std::size_t>> first_include(const Unit& unit, const Fits& fits) {
  for (const bool conditional : {false, true})
    for (const source::File* file : *unit.closure)
      for (const source::Directive& directive : file->scan.directives())
        if (directive.includes() && !directive.headers.empty() && fits(file, directive.headers.front()) &&
            file->scan.is_conditional(directive.begin) == conditional)
          return std::pair(file, directive.begin);
  return std::nullopt;
}

std::vector<Note> includes_to(const source::Tree& tree, const Unit& unit, const std::string& path,
                              const std::vector<std::string>& header_dirs) {
  constexpr const char* words = "included from here";
  const source::Closure& closure = *unit.closure;
  std::vector<Note> notes;
  const auto own = std::ranges::find(closure.files, path, &source::File::path);
  const source::File* file = own == closure.end() ? nullptr : *own;
  if (file == nullptr && path.starts_with('/')) {
    std::vector<std::string> folders;
    for (const std::string& folder : header_dirs) folders.insert(folders.end(), {folder, folder + "/cccl"});
    source::SystemHeaders outside(folders);
    for (const std::string& name : closure.outside) outside.follow(name);
    const auto [chain, name] = outside.include_chain(path);
    for (const Location& step : chain) notes.push_back({step, words});
    const auto include =
        first_include(unit, [&, &wanted = name](const auto*, const auto& header) { return header.name == wanted; });
    if (include) notes.push_back({tree.locate(*(file = include->first), include->second), words});
  }
  // Each file was found after the one that first includes it.
  while (file != nullptr && file != &unit.source()) {
    const auto include = first_include(unit, [&](const source::File* from, const source::HeaderName& header) {
      return closure.link(from, header) == file &&
             std::ranges::find(closure.files, from) < std::ranges::find(closure.files, file);
    });
    file = include ? include->first : nullptr;
    if (include) notes.push_back({tree.locate(*file, include->second), words});
  }
  return notes;
}

bool is_host_header(const std::string& name, const Program& program) {
  std::error_code ignored;
  const auto starts = [&](const char* folder) { return name.starts_with(folder); };
  return name.find_first_of("./") == std::string::npos || name == source::program_header_name(program) ||
         std::ranges::any_of(std::array{"sys/", "bits/", "kiln/", "hip/", "rocprim/", "hipcub/"}, starts) ||
         std::filesystem::exists("/usr/include/" + name, ignored);
}

bool is_of_the_toolkit(const std::string& name) {
  constexpr std::array starts{"cuda/", "cuda_", "cuda.h",    "cub/",  "thrust/", "cooperative_groups", "curand",
                              "crt/",  "nv/",   "cuComplex", "mma.h", "vector_", "math_constants",     "device_launch"};
  return std::ranges::any_of(starts, [&](const char* start) { return name.starts_with(start); });
}

bool is_about_host_code(const std::string& message) {
  static const std::regex host_name(
      R"((identifier|member|member named|type name|template named) ["']((cuda|hip|cublas)[A-Z]|(cout|cerr|vector|string|exit|fprintf|FILE|stderr|rand)["']))");
  return has_any(message, {"__host__", "host function", "host variable", "function main", "'main'", "exception",
                           "'throw'", "'try'"}) ||
         std::regex_search(message, host_name);
}

/// GNU's statement expressions and arrays of size zero, and managed memory.
bool is_extension(const std::string& message, const std::string& log) {
  return has_any(message, {"must be greater than zero", "__managed__", "__COUNTER__", "unknown attribute",
                           "does not apply", "operator \"<=>\""}) ||
         (has(message, "expected an expression") && has(log, "({"));
}

} // namespace

std::vector<Note> what_to_set(const source::Tree& tree, const Unit& unit, const Diagnostic& error,
                              const std::vector<std::string>& header_dirs) {
  const std::string& message = error.message;
  const Backend backend = unit.view.settings.target().backend();
  const std::string missing = missing_header(message);
  const bool launches =
      has_any(message, {"launch", "__global__", "expression", "ConfigureCall", "CallConfiguration"}) &&
      std::ranges::any_of(*unit.closure, [](const auto* file) { return has_any(file->scan.code(), {"<<<"}); });
  // A library's own text, and not a use of it by the source.
  const auto is_outside = [&](const Location& place) {
    return place.file.starts_with('/') && std::ranges::count(unit.closure->files, place.file, &source::File::path) == 0;
  };
  const bool in_library = is_outside(error.where) && std::ranges::all_of(error.notes, is_outside, &Note::where);
  const bool is_host =
      !unit.is_full() && (launches || (backend != Backend::cpu &&
                                       (in_library || is_about_host_code(message) ||
                                        (!missing.empty() && is_host_header(missing, unit.view.settings.program())))));

  std::vector<Note> notes;
  if (is_host || !missing.empty()) notes = includes_to(tree, unit, error.where.file, header_dirs);
  const std::string install =
      "install the toolkit's headers (NVIDIA's wheels nvidia-cuda-runtime, nvidia-cuda-crt and "
      "nvidia-cuda-cccl, and nvidia-curand for cuRAND), or name their folders in KILN_CUDA_INCLUDE";
  const bool is_rtc = !unit.is_full() && backend != Backend::cpu;
  const bool lacks_name = has_any(message, {"namespace \"std\" has no member", "in namespace 'std'"});
  const auto advise = [&](std::string text) { notes.push_back({unit.first().declared, std::move(text)}); };
  if (backend == Backend::cuda && !unit.is_full() && is_of_the_toolkit(missing))
    advise("this header is the CUDA toolkit's: " + install);
  else if (backend == Backend::cuda && !unit.is_full() &&
           (source::needs_host_library(missing) || (lacks_name && header_dirs.empty())))
    advise("NVRTC gets more of the standard library from the libcu++ of CUDA 12.6 or later (<bitset> from 12.8): " +
           install);
  else if (backend == Backend::hip && !unit.is_full() && source::needs_host_library(missing))
    advise("hiprtc gets this header from libstdc++: install its headers, or name their folder in KILN_LIBSTDCXX");
  else if (is_rtc && (lacks_name || is_extension(message, error.log)))
    advise(
        R"(if this is right for the vendor's full compiler, which knows more than the run-time one, set "compiler": "full")");
  else if (is_host && backend == Backend::cpu)
    advise(
        R"(on the CPU kiln compiles device code only: move a <<<...>>> launch to a file of its own, or leave cpu out of "backends")");
  else if (is_host)
    advise(fmt::format(
        R"({} cannot skip host code or read the host's headers, so with it kiln compiles device code only; set "compiler": "full" to have {} take the file as it is)",
        backend == Backend::cuda ? "NVRTC" : "hiprtc", backend == Backend::cuda ? "nvcc" : "hipcc"));
  else if (!missing.empty() && !has_any(message, {"backends"}))
    advise(R"(name its folder in "include_dirs", or a library's in "system_include_dirs")");

  if (is_rtc && is_host && has(error.where.file, "Eigen/") && !error.where.file.starts_with('/'))
    advise(R"(or name Eigen's folder in "system_include_dirs", not in "include_dirs")");
  if (is_rtc && backend == Backend::cuda && has(message, "never defined") && has(message, "long"))
    advise("if the sources disagree on whether uint64_t is long or long long, give them all -DKILN_INT64_IS_LONG_LONG");
  if (has_any(message, {"requires separate compilation", "device-side kernel launch"}))
    advise(R"(for a kernel that launches kernels, set "link", which may be an empty list)");
  if (has_any(message, {"is used but never defined", "Unresolved extern", "undefined hidden symbol", "undefined symbol",
                        "undefined protected symbol"}))
    advise(R"(if another source defines it, name that in "link")");
  return notes;
}

} // namespace kiln::rtc
