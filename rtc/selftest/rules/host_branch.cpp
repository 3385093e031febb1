#include "rtc/selftest/rules/host_branch.hpp"

#include "src/source/lexer.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::selftest {
namespace {

bool tests_for(const source::Directive& directive, std::initializer_list<std::string_view> starts) {
  return directive.tests() && std::ranges::any_of(source::tokenize(directive.rest), [&](std::string_view word) {
           return std::ranges::any_of(starts, [&](std::string_view start) { return word.starts_with(start); });
         });
}

/// The tests of `__CUDA_ARCH__`, but for those whose chain of branches, or one around that, tells this back end apart.
std::vector<const source::Directive*> blind_tests(const source::File& file, Backend backend) {
  struct Chain {
    std::vector<const source::Directive*> tests{};
    bool knows = false;
    bool is_dead = false; ///< In a branch under `#if 0`.
  };
  std::vector<Chain> open(1);
  for (const source::Directive& directive : file.scan.directives()) {
    if (directive.opens_conditional()) open.emplace_back();
    Chain& chain = open.back();
    if (directive.tests() || directive.keyword == "else") chain.is_dead = directive.rest == "0";
    if (tests_for(directive, {"__CUDA_ARCH__"}) && std::ranges::none_of(open, &Chain::is_dead))
      chain.tests.push_back(&directive);
    chain.knows |= tests_for(directive, {"KILN_BACKEND_"}) ||
                   (backend == Backend::hip && tests_for(directive, {"__HIP", "__AMDGCN", "__gfx"}));
    if (directive.keyword != "endif" || open.size() == 1) continue;
    const Chain closed = std::move(chain);
    open.pop_back();
    if (!closed.knows) std::ranges::copy(closed.tests, std::back_inserter(open.back().tests));
  }
  return open.front().tests;
}

} // namespace

void check_host_branches(const Image& image, const std::string& target, ProgramSources& sources, Findings& findings) {
  const Backend backend = image.settings().target().backend();
  if (backend == Backend::cuda) return;
  std::map<const source::File*, std::vector<std::string>> kernels_of;
  for (const CompiledKernel& kernel : image.kernels())
    if (const auto files = sources.files().find(kernel.name); files != sources.files().end())
      for (const source::File* file : files->second) kernels_of[file].push_back(kernel.name);
  for (const auto& [file, kernels] : kernels_of) {
    const UserFile* own = sources.user_files().find(file->path);
    if (own == nullptr) continue;
    for (const source::Directive* test : blind_tests(*file, backend)) {
      const Location where{own->shown(), file->scan.line_at(test->begin)};
      if (own->allows(rules::host_branch.id, where.line)) continue;
      findings.add(
          rules::host_branch, where.text(),
          {.level = Level::warning,
           .where = where,
           .message = "only NVIDIA's compilers define __CUDA_ARCH__, so kernels elsewhere take the host's branch here",
           .targets = {target},
           .kernels = kernels,
           .notes = {{.message = fmt::format("test for {} too", backend == Backend::hip ? "__HIP_DEVICE_COMPILE__"
                                                                                        : "KILN_BACKEND_CPU")}}});
    }
  }
}

} // namespace kiln::selftest
