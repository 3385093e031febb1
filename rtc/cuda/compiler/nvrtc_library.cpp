#include "rtc/cuda/compiler/nvrtc_library.hpp"

#include "rtc/cuda/compiler/cuda12.hpp"
#include "rtc/cuda/flags.hpp"
#include "rtc/cuda/ir/paths.hpp"

#include "src/support/publish.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::rtc::cuda {

namespace {

std::string prefix_opening() { return fmt::format("#include <{}>\n#pragma nv_hdrstop\n", SourceSet::prefix_header); }

bool has_header(const SourceSet& source, std::string_view name) {
  return std::ranges::any_of(source.headers,
                             [&](const SourceFile& file) { return file.is_builtin && file.name == name; });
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
  Compiled compiled{create(source)};
  if (!source.codegen.keeps_folder) compiled.folder = std::filesystem::current_path();
  const auto& program = compiled.program;
  std::vector<std::string> flags = options(source);
  std::ranges::copy(more, std::back_inserter(flags));
  if (source.has_prefix)
    flags.insert(flags.end(), {"--use-pch=prefix.pch", "--instantiate-templates-in-pch=false", "--pch-messages=false"});
  std::optional<TemporaryDirectory> copies;
  if (is_before(12, 4) && asks_for_headers(source)) {
    flags.push_back("-I" + copies.emplace().path().string());
    for (const SourceFile& header : source.headers) write_file(copies->path() / header.name, header.text);
  }
  // A library knows a renamed header by its old name. On disk, that hides none of the toolkit's neighbours.
  for (const SourceFile& header : source.headers) {
    if (!has_libraries(source) || !header.name.starts_with(renamed_prefix)) continue;
    if (!copies) flags.push_back("-I" + copies.emplace().path().string());
    write_file(copies->path() / header.name.substr(renamed_prefix.size()), "#include <" + header.name + ">\n");
  }
  std::vector<const char*> arguments(flags.size());
  std::ranges::transform(flags, arguments.begin(), &std::string::c_str);
  const nvrtcResult result =
      KILN_NVRTC(nvrtcCompileProgram)(program.get(), static_cast<int>(arguments.size()), arguments.data());

  compiled.log = text(program, KILN_NVRTC(nvrtcGetProgramLogSize), KILN_NVRTC(nvrtcGetProgramLog));
  if (source.has_prefix) compiled.log.insert(0, prefix_log_);
  compiled.ok = result == NVRTC_SUCCESS;
  if (compiled.ok) {
    for (const SourceKernel& kernel : source.kernels)
      compiled.kernels.push_back({lowered(program, address_of(kernel.entry)), lowered(program, "&" + kernel.probe)});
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

void NvrtcLibrary::precompile(SourceSet source, std::vector<std::string> flags) {
  // Only what is used of it takes memory. The headers of older toolkits lack these two functions.
  constexpr std::size_t heap_bytes = std::size_t{4} << 30U;
  if (is_before(12, 8) || library_.get<nvrtcResult(std::size_t)>("nvrtcSetPCHHeapSize")(heap_bytes) != NVRTC_SUCCESS)
    throw Failure(name() + " has no precompiled headers");
  // The file is written at the prefix's end, and nothing after that is needed.
  source.text = prefix_opening() + "#include <kiln_stops_here>\n";
  flags.insert(flags.end(),
               {"--create-pch=prefix.pch", "--instantiate-templates-in-pch=false", "--pch-messages=false"});
  const Compiled compiled = run(source, flags);
  const std::size_t end = compiled.log.find("kiln.cu(3)");
  if (end == std::string::npos ||
      library_.get<nvrtcResult(nvrtcProgram)>("nvrtcGetPCHCreateStatus")(compiled.program.get()) != NVRTC_SUCCESS)
    throw Failure(compiled.log);
  prefix_log_ = compiled.log.substr(0, end);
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
  const std::string whole = (source.has_prefix ? prefix_opening() : "") + source.text;
  nvrtcProgram raw = nullptr;
  check(KILN_NVRTC(nvrtcCreateProgram)(&raw, whole.c_str(), file.c_str(), static_cast<int>(texts.size()), texts.data(),
                                       names.data()));
  Handle<nvrtcProgram> program(raw, [destroy = KILN_NVRTC(nvrtcDestroyProgram)](nvrtcProgram p) { destroy(&p); });
  for (const SourceKernel& kernel : source.kernels)
    for (const std::string& address : {address_of(kernel.entry), "&" + kernel.probe})
      check(KILN_NVRTC(nvrtcAddNameExpression)(raw, address.c_str()));
  return program;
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
