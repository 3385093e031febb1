#pragma once

#include "src/params/resolved.hpp"

#include <kiln/image.hpp>

#include <array>

// What goes into a compiler and what comes out. Both cross to a worker, and Output is what is stored.
namespace kiln::rtc {

/// A compiler, as found on disk without being loaded.
struct Toolchain {
  Backend backend = Backend::cpu;
  std::string path{};                     ///< The library or the executable. Absolute.
  std::vector<std::string> files{};       ///< It and all else that generates code; their content is in the key.
  std::vector<std::string> header_dirs{}; ///< In the key, whole, if a job includes a header that is not its own.
  std::string traits{};                   ///< Anything else for the key, such as the host's processor.
};

struct JobFile {
  std::string name{}; ///< As `#include` spells it. It may hold `/`, never `..`.
  std::string text{};
};

struct JobKernel {
  std::string entry{}; ///< `&entry` is the kernel.
  /// `&probe` is an empty `__global__` function template instance, which the binary must hold under its
  /// mangled name. That name carries the job's digest and the kernel's signature.
  std::string probe{};
  std::array<int, 3> threads{};
};

/// One binary's worth. Its files are all of the user's that the compiler may read: no folder of the user's
/// is searched. They carry `#line`, so the log and `assembly` name the user's files.
struct Job {
  Toolchain toolchain{};
  std::string target{};
  params::Math math = params::Math::standard;
  std::vector<std::string> options{};
  std::string source{};
  std::vector<JobFile> headers{}; ///< The user's, the wrapper, and the built-in ones that these reach.
  std::vector<JobKernel> kernels{};
  bool assembly = false;
};

struct OutputKernel {
  std::string symbol{};
  std::string probe_symbol{};
  Resources resources{};
};

/// A `__constant__` or `__device__` variable at namespace scope that is not const.
struct OutputVariable {
  std::string name{}; ///< As the source spells it: `tracker::geometry`.
  std::string symbol{};
  std::uint64_t bytes = 0;
  bool constant = false; ///< Kernels cannot write it.
};

struct Output {
  bool ok = false;
  /// Errors and warnings, as `file(line): error: text` or `file:line:column: error: text`, without statistics.
  std::string log{};
  std::string compiler{};  ///< "NVRTC 13.0"
  std::string extension{}; ///< ".cubin", ".ptx", ".hsaco", ".so"
  std::string code{};
  /// PTX, or on AMD a disassembly: `SYMBOL:` opens each function, and instructions are indented by a tab. A line
  /// `; FILE:LINE @ CALLER_FILE:LINE @ ...` covers the instructions below it and gives the chain of inlined calls,
  /// innermost first. LINE is 0 where the optimiser merged several; hiprtc's own header is `hiprtc_runtime.h`.
  std::string assembly{};
  std::vector<OutputKernel> kernels{}; ///< In the job's order.
  std::vector<OutputVariable> variables{};
  std::vector<std::string> notices{};
  /// Files outside the job and `header_dirs` that the compiler read. A cache hit needs them unchanged.
  std::vector<std::string> dependencies{};
};

void fields(auto& io, Toolchain& t) { io(t.backend, t.path, t.files, t.header_dirs, t.traits); }
void fields(auto& io, JobFile& f) { io(f.name, f.text); }
void fields(auto& io, JobKernel& k) { io(k.entry, k.probe, k.threads[0], k.threads[1], k.threads[2]); }
void fields(auto& io, Job& j) {
  io(j.toolchain, j.target, j.math, j.options, j.source, j.headers, j.kernels, j.assembly);
}
void fields(auto& io, OutputVariable& v) { io(v.name, v.symbol, v.bytes, v.constant); }
void fields(auto& io, OutputKernel& k) {
  Resources& r = k.resources;
  io(k.symbol, k.probe_symbol, r.registers, r.scalar_registers, r.spill_bytes, r.stack_bytes, r.shared_bytes,
     r.max_threads, r.min_blocks, r.waves_per_simd, r.warp_size);
}
void fields(auto& io, Output& o) {
  io(o.ok, o.log, o.compiler, o.extension, o.code, o.assembly, o.kernels, o.variables, o.notices, o.dependencies);
}

} // namespace kiln::rtc
