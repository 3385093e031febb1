#include "tools/kiln/init/trial.hpp"

#include "rtc/build/build.hpp"
#include "rtc/cuda/ir/ptx_symbols.hpp"
#include "rtc/hip/compiler/code_object.hpp"
#include "rtc/worker/compilers.hpp"
#include "src/support/access.hpp"
#include "src/support/cores.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::cli::init {
namespace {

// A binary needs a kernel that kiln can name, so a whole source gets this one before its text.
constexpr const char* marker_file = "kiln_marker.h";
constexpr const char* marker = "marker_of_kiln_init";

Compiler quiet_compiler(CompileOptions options, bool assembly, bool has_several_sources) {
  options.assembly = assembly;
  options.on_notice = nullptr;
  Compiler compiler(std::move(options));
  // A precompiled prefix pays only when another source shares it.
  detail::Access::shared(compiler)->set_kept(has_several_sources);
  return compiler;
}

} // namespace

Trial::Trial(std::string name, const CompileOptions& options, std::size_t source_count)
    : name_(std::move(name)),
      speculation_(std::cmp_less_equal(2 * source_count, options.jobs == 0 ? usable_cores() : options.jobs)
                       ? std::launch::async
                       : std::launch::deferred),
      inspecting_(quiet_compiler(options, true, source_count > 1)),
      building_(quiet_compiler(options, false, source_count > 1)) {}

rtc::Request Trial::request_for(Proposal proposal, const Target& target, Texts texts) const try {
  proposal.kernels = {{.entry = marker, .key = marker, .launches = {{target.backend(), {}}}}};
  proposal.more_options.push_back(std::string("-include ") + marker_file);
  texts[marker_file] = fmt::format("#pragma once\nnamespace {{ __attribute__((global)) void {}() {{}} }}\n", marker);
  Json defaults = defaults_of(name_, {proposal}, {target});
  defaults["defines"] = !proposal.macros.empty();
  return {.settings = Settings(Program::from_memory(defaults.dump(), texts, unsaved_file), target),
          .keeps_own_bounds = true};
} catch (const Json::type_error&) {
  throw InputError(Diagnostic{.where = {proposal.source->path},
                              .message = "its path or one of its flags is not UTF-8, as a defaults file has to be"});
}

Image Trial::whole(Proposal proposal, const Target& target, Texts texts) const {
  return detail::Build(*detail::Access::shared(inspecting_))
      .run(request_for(std::move(proposal), target, std::move(texts)))
      .whole();
}

std::string Trial::object(const Source& source, const Choices& choices, const Target& target) const try {
  return detail::Build(*detail::Access::shared(inspecting_))
      .object_as_text(request_for({choices, &source, std::vector<const Source*>()}, target, {}));
} catch (const InputError&) {
  return "";
}

void Trial::build(const Proposal& proposal, const std::vector<Target>& targets, const Target& target) const {
  std::set<std::string> macros;
  for (const auto& [macro, value] : proposal.macros) macros.insert(macro);
  const Json defaults = defaults_of(name_, {proposal}, targets, macros);
  (void)building_.compile({Program::from_text(defaults.dump(), unsaved_file), target});
}

bool Trial::knows(const std::string& target) const try {
  const auto is_installed_and_knows = [&](params::CompilerKind kind) {
    try {
      (void)rtc::find_toolchain(Target(target).backend(), kind);
    } catch (const UnavailableError&) {
      return false;
    }
    // nvcc and hipcc refuse a target at once, but take long over an empty file. So they get a missing header.
    const bool is_full = kind == params::CompilerKind::full;
    const Source empty{.path = "kiln_empty.cu"};
    try {
      (void)whole({{.full = is_full}, &empty}, Target(target),
                  {{empty.path, is_full ? "#include <kiln_absent>\n" : ""}});
    } catch (const CompileError&) {
      if (!is_full) throw;
    }
    return true;
  };
  auto by_full = std::async(is_installed_and_knows, params::CompilerKind::full);
  const bool by_rtc = is_installed_and_knows(params::CompilerKind::rtc);
  return by_full.get() || by_rtc;
} catch (const Error&) {
  return false;
}

std::vector<rtc::ListedKernel> kernels_in(const Image& image) {
  const rtc::Binary& binary = detail::Access::impl(image).binaries.front().compiled;
  std::vector<rtc::ListedKernel> kernels = image.settings().target().backend() == Backend::cuda
                                               ? rtc::cuda::kernels_in(binary.assembly)
                                               : rtc::hip::kernels_in(binary);
  std::erase_if(kernels, [](const rtc::ListedKernel& kernel) {
    return has(kernel.name, marker) || kernel.name.starts_with("void kiln_probe<");
  });
  return kernels;
}

FilesOf::FilesOf(const Image& image) : tree(image.settings().program()) {
  const auto& discovered = detail::Access::impl(image).binaries.front().compiled.provenance.discovered;
  const auto add = [&](const std::string& path, const Words& options) {
    const auto own = std::ranges::find(discovered, path, &source::Discovered::source);
    sources.push_back(tree.closure(path, {}, options, own == discovered.end() ? source::Discovered() : *own));
  };
  const params::Kernel& kernel = params::resolve(image.settings()).kernels.front();
  add(kernel.source, kernel.options);
  if (kernel.link)
    for (const params::LinkedSource& linked : *kernel.link) add(linked.path, linked.options);
}

bool FilesOf::names(std::string_view identifier) const {
  return std::ranges::any_of(sources, [&](const source::Closure& closure) { return closure.names(identifier); });
}

} // namespace kiln::cli::init
