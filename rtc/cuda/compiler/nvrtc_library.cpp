#include "rtc/cuda/compiler/nvrtc_library.hpp"

#include "rtc/cuda/compiler/cuda12.hpp"
#include "rtc/cuda/compiler/flags.hpp"
#include "rtc/cuda/compiler/paths.hpp"
#include "rtc/cuda/compiler/report.hpp"
#include "src/support/publish.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

namespace kiln::rtc::cuda {

namespace {

std::string lead_opening() { return fmt::format("#include <{}>\n#pragma nv_hdrstop\n", Lead::header); }

bool has_header(const Job& job, std::string_view name) {
  return std::ranges::any_of(job.headers, [&](const JobFile& file) { return file.is_builtin && file.name == name; });
}

bool has_libraries(const Job& job) { return has_header(job, "thrust/detail/config.h"); }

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

Job NvrtcLibrary::with_own_headers(Job job) {
  auto* const install = library_.find<nvrtcResult(const char*, unsigned, const char**)>("nvrtcInstallBundledHeaders");

  if (install == nullptr || job.has_library() || !has_header(job, "cuda/std/cstdint")) return job;
  if (!own_headers_) {
    const char* reason = "";
    if (install(own_headers_.emplace().path().c_str(), 0, &reason) != NVRTC_SUCCESS) {
      own_headers_.reset();
      throw UnavailableError(fmt::format("{} cannot unpack its headers: {}", name(), reason == nullptr ? "" : reason));
    }
  }
  job.toolchain.header_dirs.push_back(own_headers_->path());
  return job;
}

NvrtcLibrary::Compiled NvrtcLibrary::run(const Job& job, const std::string& architecture,
                                         std::vector<std::string> more) const {
  Compiled compiled{create(job)};
  if (!job.keeps_folder) compiled.folder = std::filesystem::current_path();
  const auto& program = compiled.program;
  std::vector<std::string> flags = options(job, architecture);
  std::ranges::move(more, std::back_inserter(flags));
  if (!job.lead.id.empty())
    flags.insert(flags.end(), {"--use-pch=lead.pch", "--instantiate-templates-in-pch=false", "--pch-messages=false"});
  std::optional<TemporaryDirectory> copies;
  if (is_before(12, 4) && asks_for_headers(job)) {
    flags.push_back("-I" + copies.emplace().path().string());
    for (const JobFile& header : job.headers) write_file(copies->path() / header.name, header.text);
  }
  // A library knows a renamed header by its old name. On disk, that hides none of the toolkit's neighbours.
  for (const JobFile& header : job.headers) {
    if (!has_libraries(job) || !header.name.starts_with(renamed_prefix)) continue;
    if (!copies) flags.push_back("-I" + copies.emplace().path().string());
    write_file(copies->path() / header.name.substr(renamed_prefix.size()), "#include <" + header.name + ">\n");
  }
  std::vector<const char*> arguments(flags.size());
  std::ranges::transform(flags, arguments.begin(), &std::string::c_str);
  const nvrtcResult result =
      KILN_NVRTC(nvrtcCompileProgram)(program.get(), static_cast<int>(arguments.size()), arguments.data());

  compiled.log = text(program, KILN_NVRTC(nvrtcGetProgramLogSize), KILN_NVRTC(nvrtcGetProgramLog));
  if (!job.lead.id.empty()) compiled.log.insert(0, lead_log_);
  Output& output = compiled.output;
  output = {.ok = result == NVRTC_SUCCESS, .log = without_statistics(compiled.log), .compiler = name()};
  if (output.ok) {
    for (const JobKernel& kernel : job.kernels)
      output.kernels.push_back({lowered(program, address_of(kernel.entry)), lowered(program, "&" + kernel.probe)});
  } else {
    if (output.log.empty()) output.log = std::string("error: ") + KILN_NVRTC(nvrtcGetErrorString)(result);
    if (is_before(12, 5) && includes_cub(job)) output.log += "\nnote: CUB works with NVRTC from CUDA 12.5 on\n";
  }
  return compiled;
}

std::string NvrtcLibrary::ptx_of(const Compiled& compiled) const {
  return ptx_without_folder(text(compiled.program, KILN_NVRTC(nvrtcGetPTXSize), KILN_NVRTC(nvrtcGetPTX)),
                            compiled.folder);
}

std::string NvrtcLibrary::cubin_of(const Compiled& compiled) const {
  return cubin_without_folder(bytes(compiled.program, KILN_NVRTC(nvrtcGetCUBINSize), KILN_NVRTC(nvrtcGetCUBIN)),
                              compiled.folder);
}

std::string NvrtcLibrary::object_of(const Compiled& compiled) const {
  return bytes(compiled.program, KILN_NVRTC(nvrtcGetLTOIRSize), KILN_NVRTC(nvrtcGetLTOIR));
}

// nvJitLink would assemble function by function, which gives other code. NVRTC's own ptxas takes a file in place of
// what NVRTC has compiled, here an empty source; its report shows whether it did.
std::string NvrtcLibrary::assemble(const Job& job, const std::string& architecture, const std::string& ptx,
                                   std::string& log) const {
  const Descriptor file = memory_file("ptx");
  if (::write(file.get(), ptx.data(), ptx.size()) != std::ssize(ptx)) return "";
  std::vector<std::string> more{fmt::format("--ptxas-options=/proc/self/fd/{}", file.get())};
  const auto is_minimal = [](const std::string& option) { return option == "--minimal" || option == "-minimal"; };
  if (!is_before(12, 4) && std::ranges::none_of(job.options, is_minimal)) more.emplace_back("--minimal");
  const Compiled compiled =
      run({.math = job.math, .options = job.options, .assembly = job.assembly, .keeps_folder = job.keeps_folder},
          architecture, std::move(more));
  log.append("\n").append(compiled.log);
  const bool took_it = compiled.output.ok && compiled.log.find("Compiling entry function") != std::string::npos;
  return took_it ? cubin_of(compiled) : "";
}

bool NvrtcLibrary::precompile(const Job& job, const std::string& architecture) {
  if (is_before(12, 8)) return false;
  // Only what is used of it takes memory. The headers of older toolkits lack these two functions.
  constexpr std::size_t heap_bytes = std::size_t{4} << 30U;
  if (library_.get<nvrtcResult(std::size_t)>("nvrtcSetPCHHeapSize")(heap_bytes) != NVRTC_SUCCESS) return false;
  // The file is written at the lead's end, and nothing after that is needed.
  Job stopped = job;
  stopped.lead = {};
  stopped.source = lead_opening() + "#include <kiln_stops_here>\n";
  const Compiled compiled = run(
      stopped, architecture, {"--create-pch=lead.pch", "--instantiate-templates-in-pch=false", "--pch-messages=false"});
  const std::size_t end = compiled.log.find("kiln.cu(3)");
  lead_log_ = compiled.log.substr(0, end);
  // What it says of a line that was moved into the lead would not show the user's file.
  return end != std::string::npos && lead_log_.find(Lead::header) == std::string::npos &&
         library_.get<nvrtcResult(nvrtcProgram)>("nvrtcGetPCHCreateStatus")(compiled.program.get()) == NVRTC_SUCCESS;
}

std::vector<std::string> NvrtcLibrary::folders_of(const Job& job) {
  std::vector<std::string> folders = job.system_dirs;
  for (const std::string& folder : job.toolchain.header_dirs)
    if (std::ranges::count(job.system_dirs, folder) == 0) folders.insert(folders.end(), {folder, folder + "/cccl"});
  return folders;
}

bool NvrtcLibrary::is_before(int major, int minor) const { return std::pair(major_, minor_) < std::pair(major, minor); }

void NvrtcLibrary::check(nvrtcResult result) const {
  if (result != NVRTC_SUCCESS) throw CompileError(path_ + ": " + KILN_NVRTC(nvrtcGetErrorString)(result));
}

std::vector<std::string> NvrtcLibrary::options(const Job& job, const std::string& architecture) const {
  // No --no-source-include: the toolkit's headers need their neighbours, and a job has no quoted includes.
  std::vector<std::string> flags{"--gpu-architecture=" + architecture, "--device-as-default-execution-space",
                                 "--ptxas-options=-v"};
  // A hit in its own cache has no statistics, and asking it starts the driver.
  if (!is_before(12, 9)) flags.emplace_back("--no-cache");
  if (job.assembly) flags.emplace_back("--generate-line-info");
  for (const std::string& folder : folders_of(job)) flags.push_back("-I" + folder);
  for (std::string& flag : language_flags(job.math, job.options)) flags.push_back(std::move(flag));
  return flags;
}

Handle<nvrtcProgram> NvrtcLibrary::create(const Job& job) const {
  std::vector<const char*> texts;
  std::vector<const char*> names;
  for (const JobFile& header : job.headers) {
    texts.push_back(header.text.c_str());
    names.push_back(header.name.c_str());
  }
  // Its name is part of the names in unnamed namespaces, which a link must tell apart.
  const std::string file = (job.relocatable ? job.name : "kiln") + ".cu";
  const std::string source = (job.lead.id.empty() ? "" : lead_opening()) + job.source;
  nvrtcProgram raw = nullptr;
  check(KILN_NVRTC(nvrtcCreateProgram)(&raw, source.c_str(), file.c_str(), static_cast<int>(texts.size()), texts.data(),
                                       names.data()));
  Handle<nvrtcProgram> program(raw, [destroy = KILN_NVRTC(nvrtcDestroyProgram)](nvrtcProgram p) { destroy(&p); });
  for (const JobKernel& kernel : job.kernels)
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
