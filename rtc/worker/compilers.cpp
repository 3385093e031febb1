#include "rtc/worker/compilers.hpp"

#include "rtc/toolchain/scripts.hpp"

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

struct Dispatch {
  BackendCompiler& compiler;

  Reply operator()(const NameRequest& /*request*/) const { return compiler.name(); }
  Reply operator()(const SourceSet& source) const { return compiler.front_end(source); }
  Reply operator()(const InspectRequest& request) const { return compiler.inspect(request.source); }
  Reply operator()(const LinkRequest& request) const { return compiler.link(request); }
  Reply operator()(const AssembleRequest& request) const { return compiler.assemble(request); }
  Reply operator()(const RebuildRequest& request) const { return compiler.rebuild(request); }
  Reply operator()(const PrecompileRequest& request) const {
    compiler.precompile(request.source);
    return std::string();
  }
};

} // namespace

Toolchain find_toolchain(Backend backend, params::CompilerKind kind) {
  Toolchain toolchain = compiler_for(backend, kind).find();
  for (const std::string& option : toolchain.options) toolchain.traits += "\n" + option;
  if (kind == params::CompilerKind::full || backend == Backend::cpu)
    toolchain.traits += commands_of_script(toolchain.path, backend, toolchain);
  return toolchain;
}

Codegen& codegen_of(Call& call) {
  return std::visit(
      [](auto& request) -> Codegen& {
        if constexpr (requires { request.source; })
          return request.source.codegen;
        else
          return request.codegen;
      },
      call);
}

Reply LoadedCompilers::run(Call& call) {
  try {
    Codegen& codegen = codegen_of(call);
    const Toolchain& toolchain = codegen.toolchain;
    codegen.options.insert(codegen.options.begin(), toolchain.options.begin(), toolchain.options.end());
    std::unique_ptr<BackendCompiler>& compiler = compilers_[toolchain.path];
    if (!compiler) compiler = compiler_for(toolchain.backend, toolchain.kind).open(toolchain);
    return std::visit(Dispatch{*compiler}, call);
  } catch (const Failure& failure) {
    return failure;
  } catch (const UnavailableError& error) {
    return Failure(error.diagnostic().message, Failure::Kind::unavailable);
  } catch (const Error& error) {
    return Failure(error.diagnostic().message, Failure::Kind::stopped);
  } catch (const std::exception& error) {
    return Failure(error.what(), Failure::Kind::stopped);
  }
}

} // namespace kiln::rtc
