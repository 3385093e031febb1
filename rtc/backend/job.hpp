#pragma once

#include "src/params/resolved.hpp"
#include "src/source/fetched.hpp"

#include <kiln/image.hpp>

#include <array>

// What goes into a compiler and what comes out. Both cross to a worker, and Output is what is stored.
namespace kiln::rtc {

/// A compiler, as found on disk without being loaded.
struct Toolchain {
  Backend backend = Backend::cpu;
  params::CompilerKind kind = params::CompilerKind::rtc;
  std::string path{};                     ///< The library or the executable. Absolute.
  std::vector<std::string> files{};       ///< It and all else that generates code; their content is in the key.
  std::vector<std::string> header_dirs{}; ///< In the key, whole, if a job includes a header that is not its own.
  std::string traits{};                   ///< Anything else for the key, such as the host's processor.
  std::vector<std::string> environment{}; ///< NAME=VALUE, for an executable.
  /// The library that a link needs, or for hipcc a disassembly; empty if there is none.
  std::string companion{};
};

struct JobFile {
  std::string name{}; ///< As `#include` spells it. It may hold `/`, never `..`.
  std::string text{};
  bool is_builtin = false;
};

struct JobKernel {
  std::string entry{};
  /// `&probe` is an empty `__global__` function template instance, which the binary must hold under its
  /// mangled name. That name carries the job's digest and the kernel's signature.
  std::string probe{};
  std::array<int, 3> threads{};
  std::string name{}; ///< An identifier, unique in the program.
  /// The compiler gives the kernel these bounds if it finds that it has none; 0 threads for never.
  int bound_threads = 0;
  int second_bound = 0;
  bool takes_any_block = false; ///< Up to the size of `threads`.
};

struct OutputKernel {
  std::string symbol{};
  std::string probe_symbol{};
  Resources resources{};
  std::array<int, 3> cluster{}; ///< As the source declares it; 0 if it does not.
  bool syncs_grid = false;      ///< On AMD, known only with `Job::assembly`.
};

/// A `__constant__` or `__device__` variable at namespace scope that is not const.
struct OutputVariable {
  std::string name{}; ///< As the source spells it: `tracker::geometry`.
  std::string symbol{};
  std::uint64_t bytes = 0;
  bool constant = false;   ///< Kernels cannot write it.
  bool written = false;    ///< An instruction does. Only for a link of NVIDIA's.
  bool is_mutable = false; ///< NVIDIA's code treats it as it would no const one.
  bool weak = false;       ///< It is `inline`. Only for the CPU, whose binaries no longer show that.
};

/// What a binary's kernels do with something of which each binary has its own.
struct Use {
  std::string name{};       ///< As the source spells it. Empty for a call through a pointer.
  bool is_function = false; ///< If so, it is about the function's address.
  bool is_written = false;
  bool escapes = false;  ///< Its address goes where it cannot be followed.
  bool is_const = false; ///< Or `__constant__`.

  /// Whether another binary's use of it would go wrong.
  [[nodiscard]] bool changes() const { return is_written || (escapes && !is_const); }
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
  std::vector<std::string> tools{};  ///< Likewise, the programs that it ran: large, and the same for many jobs.
  std::vector<std::string> absent{}; ///< Where a new file would change what it reads. A hit needs none there.
  /// `library_folders` as they were, if the job had the whole library. A hit needs the same.
  std::string library{};
  std::string asked{}; ///< As `Fetched::asked`, also if the compile failed.
  /// Of an object, the variables and tables that must exist only once. Of a link, the sources that have any.
  std::vector<std::string> state{};
  std::vector<Use> uses{};               ///< If the job asks for them.
  std::vector<std::string> link_hints{}; ///< From an object's compiler to its linker.
  // The worker leaves these empty.
  bool has_uses = false;                  ///< Whether `uses` were asked for. Bundles of 1.0 have none.
  std::vector<source::Fetched> fetched{}; ///< For each source that has any.
  std::string digest{};                   ///< Of the recipe, if a fetch may have changed it.
  std::string entry{};                    ///< The name under which the cache has it, if it does. Never stored.
};

/// Tells the variables that nobody can write, which PTX does not mark, from those that the host may ask for.
struct ConstantNames {
  std::string wrapper{};                ///< `NAME::params::`
  std::vector<std::string> constants{}; ///< What the program's files declare const; unqualified and sorted.
  std::vector<std::string> variables{}; ///< What they declare otherwise; likewise.

  [[nodiscard]] bool declares_variable(std::string_view name) const;
  /// Whether it is the wrapper's, the program's or a library's constant.
  [[nodiscard]] bool has(std::string_view name) const;
};

/// What several jobs start with, for a compiler to parse once. The worker that has done so forks those that use it.
struct Lead {
  /// The job's header that holds it. The job's source is what follows.
  static constexpr std::string_view header = "kiln_lead.h";

  std::string id{};               ///< Of all that decides it. Empty for a job that has none.
  std::vector<JobFile> headers{}; ///< All that parsing it may read. A job that has these makes no code, but parses it.
};

/// One source's worth, or a link. Its files are all of the user's that the compiler may read: no folder of the user's
/// is searched. They carry `#line`, so the log and `assembly` name the user's files.
struct Job {
  Toolchain toolchain{};
  std::string target{};
  params::Math math = params::Math::standard;
  std::vector<std::string> options{};
  std::string name{}; ///< An identifier that differs between the sources of a program.
  std::string source{};
  std::vector<JobFile> headers{};         ///< The user's, the wrapper, and the built-in ones that these reach.
  std::vector<std::string> system_dirs{}; ///< Absolute.
  std::vector<JobKernel> kernels{};
  bool assembly = false;
  bool relocatable = false;  ///< The code is to be an object, for a link.
  bool reports_uses = false; ///< Whether `Output::uses` is wanted.
  /// NVIDIA's optimiser drops a static local that a binary only writes or only reads. This job makes no code: it
  /// gives the uses of static locals, from PTX that is not optimised.
  bool only_static_locals = false;
  bool reports_asked = false;    ///< Whether `Output::asked` is wanted.
  std::vector<Output> objects{}; ///< For a link. `kernels` are theirs, in order.
  bool stops_at_ptx = false;     ///< Its kernels' bounds are late.
  bool assembles = false;        ///< The one of `objects` is such PTX, and is to get the bounds of `kernels`.
  /// hiprtc is to read the host's standard library in place of the built-in one, and NVRTC may read more of libcu++
  /// than the source names. Either lists those files in `Output::dependencies`.
  bool whole_library = false;
  /// The compiler runs in the application's working directory, which the user's real paths may start with. Otherwise
  /// that folder is kept out of the binary.
  bool keeps_folder = false;
  ConstantNames constants{};
  Lead lead{};

  /// `header_dirs` has the vendor's or the host's folders, if there are any, and then the program's.
  [[nodiscard]] bool has_library() const { return toolchain.header_dirs.size() > system_dirs.size(); }
  /// An object with no kernels of its own is one that others link, and has to fill `Output::state`.
  [[nodiscard]] bool reports_state() const { return relocatable && kernels.empty(); }
};

void fields(auto& io, Toolchain& t) {
  io(t.backend, t.kind, t.path, t.files, t.header_dirs, t.traits, t.environment, t.companion);
}
void fields(auto& io, JobFile& f) { io(f.name, f.text, f.is_builtin); }
void fields(auto& io, JobKernel& k) {
  io(k.entry, k.probe, k.threads[0], k.threads[1], k.threads[2], k.name, k.bound_threads, k.second_bound,
     k.takes_any_block);
}
void fields(auto& io, OutputVariable& v) { io(v.name, v.symbol, v.bytes, v.constant, v.written, v.is_mutable, v.weak); }
void fields(auto& io, Use& u) { io(u.name, u.is_function, u.is_written, u.escapes, u.is_const); }
void fields(auto& io, OutputKernel& k) {
  Resources& r = k.resources;
  io(k.symbol, k.probe_symbol, r.registers, r.scalar_registers, r.spill_bytes, r.stack_bytes, r.shared_bytes,
     r.max_threads, r.min_blocks, r.waves_per_simd, r.warp_size, k.cluster[0], k.cluster[1], k.cluster[2],
     k.syncs_grid);
}
void fields(auto& io, Output& o) {
  io(o.ok, o.log, o.compiler, o.extension, o.code, o.assembly, o.kernels, o.variables, o.notices, o.dependencies,
     o.tools, o.absent, o.library, o.asked, o.state, o.uses, o.link_hints, o.has_uses, o.fetched, o.digest);
}
void fields(auto& io, ConstantNames& c) { io(c.wrapper, c.constants, c.variables); }
void fields(auto& io, Lead& l) { io(l.id, l.headers); }
void fields(auto& io, Job& j) {
  io(j.toolchain, j.target, j.math, j.options, j.name, j.source, j.headers, j.system_dirs, j.kernels, j.assembly,
     j.relocatable, j.reports_uses, j.only_static_locals, j.reports_asked, j.objects, j.stops_at_ptx, j.assembles,
     j.whole_library, j.keeps_folder, j.constants, j.lead);
}

[[nodiscard]] std::string library_folders(const Toolchain& toolchain);

/// The symbols of its kernels.
[[nodiscard]] std::vector<std::string> symbols_of(const Output& output);

/// `-DNAME=VALUE` or `-UNAME`
[[nodiscard]] bool is_macro(const std::string& option);
/// Those among the options, as directives.
[[nodiscard]] std::string macros_in(const std::vector<std::string>& options);

/// The line of a log for a name that no object defines.
[[nodiscard]] std::string never_defined(std::string_view symbol);

/// `&entry`, or for `k(float*)` a cast of `&k`.
[[nodiscard]] std::string address_of(std::string_view entry);
/// The same for the initialiser of a device variable, where clang resolves no overloaded kernel. Adds to `before` what
/// has to be declared first.
[[nodiscard]] std::string address_on_device(const JobKernel& kernel, std::string& before);
/// For a compiler that takes no name expressions: C++ that puts the addresses of each kernel and its probe, in this
/// order, into the device variable `address_table(kernel)`.
[[nodiscard]] std::string address_tables(const std::vector<JobKernel>& kernels);
[[nodiscard]] std::string address_table(const JobKernel& kernel);

} // namespace kiln::rtc
