#include "rtc/cuda/compiler/nvrtc_library.hpp"

#include "rtc/cuda/compiler/cuda12.hpp"
#include "rtc/cuda/flags.hpp"
#include "rtc/cuda/ir/paths.hpp"
#include "rtc/toolchain/opened_files.hpp"
#include "src/support/publish.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>

namespace kiln::rtc::cuda {

namespace {

bool has_header(const SourceSet& source, std::string_view name) {
  return std::ranges::any_of(source.headers,
                             [&](const SourceFile& file) { return file.is_builtin && file.name == name; });
}

/// NVRTC wants its name expressions before it starts, so a fork server gives it macros, which each fork defines.
constexpr std::size_t most_kernels_in_a_fork = 256;

std::string name_macro(std::size_t kernel, std::string_view part) { return fmt::format("kiln_{}_{}", part, kernel); }

std::string name_macros(const std::vector<SourceKernel>& kernels) {
  if (kernels.size() > most_kernels_in_a_fork) throw Failure("error: too many kernels for a shared prefix\n");
  std::string text = "\n";
  for (std::size_t at = 0; at < most_kernels_in_a_fork; ++at) {
    const SourceKernel& kernel = kernels.at(std::min(at, kernels.size() - 1));
    text += fmt::format("#define {} {}\n#define {} &{}\n", name_macro(at, "kernel_address"), address_of(kernel.entry),
                        name_macro(at, "probe_address"), kernel.probe);
  }
  return text;
}

bool has_libraries(const SourceSet& source) { return has_header(source, "thrust/detail/config.h"); }

} // namespace

#define KILN_NVRTC(function) library_.get<decltype(function)>(#function)

NvrtcLibrary::NvrtcLibrary(const Toolchain& toolchain) : library_(toolchain.path), path_(toolchain.path) {
  // NVRTC opens its built-ins by bare name, which finds a private prefix's copy only if that is loaded.
  for (const std::string& file : toolchain.files) (void)Library(file);
  check(KILN_NVRTC(nvrtcVersion)(&major_, &minor_));
  int count = 0;
  check(KILN_NVRTC(nvrtcGetNumSupportedArchs)(&count));
  architectures_.resize(static_cast<std::size_t>(count));
  check(KILN_NVRTC(nvrtcGetSupportedArchs)(architectures_.data()));
  std::ranges::sort(architectures_);
}

std::string NvrtcLibrary::name() const { return fmt::format("NVRTC {}.{}", major_, minor_); }

SourceSet NvrtcLibrary::with_own_headers(SourceSet source) {
  auto* const install = library_.find<nvrtcResult(const char*, unsigned, const char**)>("nvrtcInstallBundledHeaders");

  if (install == nullptr || source.has_library() || !has_header(source, "cuda/std/cstdint")) return source;
  if (!own_headers_) {
    const char* reason = "";
    if (install(own_headers_.emplace().path().c_str(), 0, &reason) != NVRTC_SUCCESS) {
      own_headers_.reset();
      throw UnavailableError(fmt::format("{} cannot unpack its headers: {}", name(), reason == nullptr ? "" : reason));
    }
  }
  source.codegen.toolchain.header_dirs.push_back(own_headers_->path());
  return source;
}

NvrtcLibrary::Compiled NvrtcLibrary::run(const SourceSet& source, const std::vector<std::string>& more) const {
  std::vector<std::string> flags = options(source);
  std::ranges::copy(more, std::back_inserter(flags));
  std::optional<TemporaryDirectory> folder;
  for (const SourceFile& file : files_on_disk(source)) {
    if (!folder) flags.push_back("-I" + folder.emplace().path().string());
    write_file(folder->path() / file.name, file.text);
  }
  std::vector<KernelSymbol> addresses;
  addresses.reserve(source.kernels.size());
  for (const SourceKernel& kernel : source.kernels) addresses.push_back({address_of(kernel.entry), "&" + kernel.probe});
  return compile(source, flags, addresses);
}

// A precompiled header would serve too, but each compile would then map it in thousands of pieces, and parse NVRTC's
// own header again.
NvrtcLibrary::Compiled NvrtcLibrary::run_after(SourceSet prefix, const std::vector<std::string>& more,
                                               const std::function<SourceSet()>& next) const {
  constexpr std::string_view pause = "kiln_pause.h";
  constexpr std::string_view rest = "kiln_rest.h";
  if (is_before(12, 4)) throw Failure(name() + " cannot be given headers in the middle of a compile");
  // The parser takes memory in blocks of this size, and a fork copies a third of them. Mapped, they go back to the
  // system as soon as it has finished.
  ::mallopt(M_MMAP_THRESHOLD, 64 << 10);
  const std::filesystem::path common = "common"; // In the worker's own folder.
  for (const SourceFile& file : files_on_disk(prefix)) write_file(common / file.name, file.text);
  write_file(common / pause, "");
  // Each fork puts a folder of its own behind this descriptor.
  const Descriptor late = open_file("/dev/null", O_PATH);
  const std::vector<std::string> own = options(prefix);
  std::vector<std::string> flags{fmt::format("-I/proc/self/fd/{}", late.get())};
  for (const auto* each : {&own, &more}) std::ranges::copy(*each, std::back_inserter(flags));
  flags.push_back("-I" + common.string());

  std::optional<TemporaryDirectory> folder;
  std::size_t kernels = 0;
  const auto add_the_rest = [&](const SourceSet& source) {
    ::mallopt(M_MMAP_THRESHOLD, 32 << 20);
    if (options(source) != own) throw Failure("error: the prefix was parsed with other options\n");
    const std::filesystem::path& path = folder.emplace().path();
    for (const SourceFile& header : source.headers)
      if (std::ranges::count(prefix.headers, header.name, &SourceFile::name) == 0)
        write_file(path / header.name, header.text);
    write_file(path / rest, source.text + name_macros(source.kernels));
    kernels = source.kernels.size();
    ::dup2(open_file(path, O_PATH).get(), late.get());
  };
  // It stands until a fork has its files.
  std::exception_ptr fault = std::make_exception_ptr(Failure("error: the compile ended within its prefix\n"));
  before_opening = [&, has_paused = false](std::string_view path) mutable {
    if (!path.ends_with(pause) || std::exchange(has_paused, true)) return;
    try {
      add_the_rest(next());
      fault = nullptr;
    } catch (...) {
      fault = std::current_exception();
    }
  };
  const Handle<void*> unhook(&before_opening, [](void*) { before_opening = nullptr; });
  prefix.text = fmt::format("#include <{}>\n#include <{}>\n#include <{}>\n", SourceSet::prefix_header, pause, rest);
  std::vector<KernelSymbol> addresses(most_kernels_in_a_fork);
  for (std::size_t at = 0; at < addresses.size(); ++at)
    addresses[at] = {name_macro(at, "kernel_address"), name_macro(at, "probe_address")};
  Compiled compiled = compile(prefix, flags, addresses);
  if (fault) std::rethrow_exception(fault);
  compiled.kernels.resize(kernels);
  return compiled;
}

std::vector<SourceFile> NvrtcLibrary::files_on_disk(const SourceSet& source) const {
  std::vector<SourceFile> files;
  if (is_before(12, 4) && asks_for_headers(source)) files = source.headers;
  // A library knows a renamed header by its old name. On disk, that hides none of the toolkit's neighbours.
  for (const SourceFile& header : source.headers)
    if (header.name.starts_with(renamed_prefix) && has_libraries(source))
      files.push_back({header.name.substr(renamed_prefix.size()), "#include <" + header.name + ">\n"});
  return files;
}

NvrtcLibrary::Compiled NvrtcLibrary::compile(const SourceSet& source, const std::vector<std::string>& flags,
                                             const std::vector<KernelSymbol>& addresses) const {
  Compiled compiled{create(source)};
  if (!source.codegen.keeps_folder) compiled.folder = std::filesystem::current_path();
  const auto& program = compiled.program;
  for (const KernelSymbol& kernel : addresses)
    for (const std::string& address : {kernel.symbol, kernel.probe_symbol})
      check(KILN_NVRTC(nvrtcAddNameExpression)(program.get(), address.c_str()));
  std::vector<const char*> arguments(flags.size());
  std::ranges::transform(flags, arguments.begin(), &std::string::c_str);
  const nvrtcResult result =
      KILN_NVRTC(nvrtcCompileProgram)(program.get(), static_cast<int>(arguments.size()), arguments.data());

  compiled.log = text(program, KILN_NVRTC(nvrtcGetProgramLogSize), KILN_NVRTC(nvrtcGetProgramLog));
  compiled.ok = result == NVRTC_SUCCESS;
  if (compiled.ok) {
    for (const KernelSymbol& kernel : addresses)
      compiled.kernels.push_back({lowered(program, kernel.symbol), lowered(program, kernel.probe_symbol)});
  } else {
    compiled.log = without_statistics(compiled.log);
    if (compiled.log.empty()) compiled.log = std::string("error: ") + KILN_NVRTC(nvrtcGetErrorString)(result);
    if (is_before(12, 5) && includes_cub(source)) compiled.log += "\nnote: CUB works with NVRTC from CUDA 12.5 on\n";
  }
  return compiled;
}

std::string NvrtcLibrary::ptx_of(const Compiled& compiled) const {
  return ptx_without_folder(text(compiled.program, KILN_NVRTC(nvrtcGetPTXSize), KILN_NVRTC(nvrtcGetPTX)),
                            compiled.folder);
}

std::string NvrtcLibrary::object_of(const Compiled& compiled) const {
  return bytes(compiled.program, KILN_NVRTC(nvrtcGetLTOIRSize), KILN_NVRTC(nvrtcGetLTOIR));
}

// NVRTC's own ptxas takes a file in place of what NVRTC has compiled, here an empty source.
std::optional<MachineCode> NvrtcLibrary::assemble(const Codegen& codegen, const std::string& architecture,
                                                  const std::string& ptx) const {
  // With line tables, NVRTC 12.0 gives even an empty source a table of files, which clashes with this one's.
  if (is_before(12, 1) && has(ptx, ".file") && !codegen.toolchain.companion.empty()) return std::nullopt;
  const Descriptor file = memory_file("ptx");
  if (!write_all(file.get(), ptx)) return std::nullopt;
  std::vector<std::string> more{"--gpu-architecture=" + architecture,
                                fmt::format("--ptxas-options=/proc/self/fd/{}", file.get())};
  const auto is_minimal = [](const std::string& option) { return option == "--minimal" || option == "-minimal"; };
  if (!is_before(12, 4) && std::ranges::none_of(codegen.options, is_minimal)) more.emplace_back("--minimal");
  const Compiled compiled = run({.codegen = codegen}, more);
  if (!compiled.ok) throw Failure(compiled.log);
  std::string cubin = bytes(compiled.program, KILN_NVRTC(nvrtcGetCUBINSize), KILN_NVRTC(nvrtcGetCUBIN));
  if (!has(cubin, ".text.")) return std::nullopt; // It has assembled the empty source.
  return MachineCode{cubin_without_folder(std::move(cubin), compiled.folder), compiled.log};
}

std::vector<std::string> NvrtcLibrary::folders_of(const SourceSet& source) {
  std::vector<std::string> folders = source.system_dirs;
  for (const std::string& folder : source.codegen.toolchain.header_dirs)
    if (std::ranges::count(source.system_dirs, folder) == 0) folders.insert(folders.end(), {folder, folder + "/cccl"});
  return folders;
}

bool NvrtcLibrary::is_before(int major, int minor) const { return std::pair(major_, minor_) < std::pair(major, minor); }

void NvrtcLibrary::check(nvrtcResult result) const {
  if (result != NVRTC_SUCCESS) throw CompileError(path_ + ": " + KILN_NVRTC(nvrtcGetErrorString)(result));
}

std::vector<std::string> NvrtcLibrary::options(const SourceSet& source) const {
  // No --no-source-include: the toolkit's headers need their neighbours, and a source set has no quoted includes.
  std::vector<std::string> flags{"--device-as-default-execution-space", "--ptxas-options=-v"};
  // A hit in its own cache has no statistics, and asking it starts the driver.
  if (!is_before(12, 9)) flags.emplace_back("--no-cache");
  if (source.codegen.assembly) flags.emplace_back("--generate-line-info");
  for (const std::string& folder : folders_of(source)) flags.push_back("-I" + folder);
  for (std::string& flag : language_flags(source.codegen.math, source.codegen.options))
    flags.push_back(std::move(flag));
  return flags;
}

Handle<nvrtcProgram> NvrtcLibrary::create(const SourceSet& source) const {
  std::vector<const char*> texts;
  std::vector<const char*> names;
  for (const SourceFile& header : source.headers) {
    texts.push_back(header.text.c_str());
    names.push_back(header.name.c_str());
  }
  // Its name is part of the names in unnamed namespaces, which a link must tell apart.
  const std::string file = (source.relocatable ? source.name : "kiln") + ".cu";
  nvrtcProgram raw = nullptr;
  check(KILN_NVRTC(nvrtcCreateProgram)(&raw, source.text.c_str(), file.c_str(), static_cast<int>(texts.size()),
                                       texts.data(), names.data()));
  return {raw, [destroy = KILN_NVRTC(nvrtcDestroyProgram)](nvrtcProgram program) { destroy(&program); }};
}

std::string NvrtcLibrary::lowered(const Handle<nvrtcProgram>& program, const std::string& address) const {
  const char* symbol = nullptr;
  check(KILN_NVRTC(nvrtcGetLoweredName)(program.get(), address.c_str(), &symbol));
  return symbol;
}

std::string NvrtcLibrary::bytes(const Handle<nvrtcProgram>& program, SizeOf size_of, ContentOf content_of) const {
  std::size_t size = 0;
  check(size_of(program.get(), &size));
  std::string content(size, '\0');
  if (size > 0) check(content_of(program.get(), content.data()));
  return content;
}

std::string NvrtcLibrary::text(const Handle<nvrtcProgram>& program, SizeOf size_of, ContentOf content_of) const {
  std::string content = bytes(program, size_of, content_of);
  std::erase(content, '\0');
  return content;
}

#undef KILN_NVRTC

} // namespace kiln::rtc::cuda
