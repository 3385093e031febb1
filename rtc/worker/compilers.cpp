#include "rtc/worker/compilers.hpp"

#include <algorithm>

namespace kiln::rtc {
namespace {

struct KnownCompiler {
  Backend backend;
  params::CompilerKind kind;
  Toolchain (*find)();
  std::unique_ptr<BackendCompiler> (*open)(const Toolchain&);
};

constexpr auto compilers = std::to_array<KnownCompiler>({
    {Backend::cuda, params::CompilerKind::rtc, cuda::find_toolchain, cuda::open_compiler},
    {Backend::cuda, params::CompilerKind::full, cuda::find_full_toolchain, cuda::open_full_compiler},
    {Backend::hip, params::CompilerKind::rtc, hip::find_toolchain, hip::open_compiler},
    {Backend::hip, params::CompilerKind::full, hip::find_full_toolchain, hip::open_full_compiler},
    {Backend::cpu, params::CompilerKind::rtc, cpu::find_toolchain, cpu::open_compiler},
    {Backend::cpu, params::CompilerKind::full, cpu::find_toolchain, cpu::open_compiler},
});

const KnownCompiler& compiler_for(Backend backend, params::CompilerKind kind) {
  return *std::ranges::find_if(compilers,
                               [&](const KnownCompiler& row) { return row.backend == backend && row.kind == kind; });
}

} // namespace

Toolchain find_toolchain(Backend backend, params::CompilerKind kind) { return compiler_for(backend, kind).find(); }

Reply LoadedCompilers::run(const Job& job) {
  try {
    std::unique_ptr<BackendCompiler>& compiler = compilers_[job.toolchain.path];
    if (!compiler) compiler = compiler_for(job.toolchain.backend, job.toolchain.kind).open(job.toolchain);
    if (!job.lead.headers.empty()) return {.output = compiler->precompile(job)};
    if (job.assembles) return {.output = compiler->assemble(job)};
    if (!job.objects.empty()) return {.output = compiler->link(job)};
    if (job.source.empty()) return {.output = {.ok = true, .compiler = compiler->name()}};
    return {.output = compiler->compile(job)};
  } catch (const UnavailableError& error) {
    return {Reply::Kind::unavailable, {.log = error.diagnostic().message}};
  } catch (const Error& error) {
    return {Reply::Kind::failed, {.log = error.diagnostic().message}};
  } catch (const std::exception& error) {
    return {Reply::Kind::failed, {.log = error.what()}};
  }
}

} // namespace kiln::rtc
