#pragma once

#include "src/source/discovered.hpp"

#include <kiln/image.hpp>

#include <array>
#include <variant>

namespace kiln {
void fields(auto& io, Resources& r) {
  io(r.registers, r.scalar_registers, r.spill_bytes, r.stack_bytes, r.shared_bytes, r.max_threads, r.min_blocks,
     r.waves_per_simd, r.warp_size);
}
} // namespace kiln

// What the stages make: IR from a front end or a link, and a binary from an assembler. The cache stores either.
namespace kiln::rtc {

struct KernelSymbol {
  std::string symbol{};
  std::string probe_symbol{};
  Resources resources{};        ///< In IR, only the bounds that the source declares.
  std::array<int, 3> cluster{}; ///< As the source declares it; 0 if it does not.
  bool fixes_threads = false;   ///< Its block must have exactly `resources.max_threads`.
  bool syncs_grid = false;
  std::array<int, 3> block{};                   ///< The shape of those threads; 0 in a bundle of release 1.1.
  bool counts_clusters = false;                 ///< The driver reads its grid as clusters, not as blocks.
  bool needs_cluster = false;                   ///< It cannot be launched without one.
  int max_cluster = 0;                          ///< The most blocks in one; 0 if the source does not say.
  bool has_static_shared = false;               ///< In PTX and on the CPU, where its bytes are not counted.
  std::vector<std::string> reads{};             ///< In PTX: "blockDim.x" and its like, and "barrier".
  std::vector<std::string> variables{};         ///< The symbols of those that it reaches.
  std::vector<std::uint64_t> parameter_bytes{}; ///< In PTX, of those that are structs; otherwise 0.
};

/// A `__constant__` or `__device__` variable at namespace scope that is not const.
struct VariableSymbol {
  std::string name{}; ///< As the source spells it: `tracker::geometry`.
  std::string symbol{};
  std::uint64_t bytes = 0;
  bool constant = false;  ///< Kernels cannot write it.
  bool is_inline = false; ///< Sources that are linked share it.
};

/// A writable variable that code can reach, or a function whose address it takes. Each binary would have its own.
struct Use {
  std::string name{}; ///< As the source spells it. Empty for a call through a pointer.
  bool is_function = false;
  bool needs_one_copy = true; ///< False if it only matters beside a use that does.

  friend bool operator==(const Use&, const Use&) = default;
};

struct Symbols {
  std::vector<KernelSymbol> kernels{}; ///< In the order in which they were asked for.
  std::vector<VariableSymbol> variables{};
  /// Of the kernels; of all the code, in an object that has none. Only where they were asked for.
  std::vector<Use> uses{};
  std::vector<std::string> stateful_sources{}; ///< Of a link: those of its sources that have any such use.
};

/// The files outside a source set that decided a product. A cache hit needs them unchanged.
struct Inputs {
  std::vector<std::string> headers{}; ///< Those outside `Toolchain::header_dirs`, and libraries that were linked.
  std::vector<std::string> tools{};   ///< The programs that were run: large, and the same for many products.
  std::vector<std::string> absent{};  ///< Where a new file would change what the compiler reads.
  std::string library{};              ///< `library_folders` as they were, if it had the full library.
};

/// How a product was made. Each stage adds to it.
struct Provenance {
  std::string compiler{}; ///< "NVRTC 13.0"
  /// Warnings, as `file(line): warning: text` or `file:line:column: warning: text`, without statistics.
  std::string log{};
  std::vector<std::string> notices{};
  Inputs inputs{};
  std::vector<source::Discovered> discovered{}; ///< For each source that has any.
  std::string digest{};                         ///< Of the unit's key, with what was discovered.
};

struct Ir {
  /// PTX, LLVM text or a host object. An object for NVIDIA's linker is LTO IR or a fatbin, which only that can read.
  /// AMD's and the CPU's assemblers join the modules of a link themselves.
  std::vector<std::string> modules{};
  Symbols symbols{};
  Provenance provenance{};
  std::vector<std::string> hints{}; ///< From a front end to its linker and assembler.
  std::string asked{};              ///< As `Discovered::asked`.
  bool is_linked = false;
  bool may_call_host = false; ///< nvcc has warned of a call to the host, or the code looks as if it had dropped one.
  std::vector<std::string> defined_externs{}; ///< NVIDIA's front ends define an `extern` variable themselves, as zero.
};

struct Binary {
  std::string extension{}; ///< ".cubin", ".ptx", ".hsaco", ".so"
  std::string code{};
  /// PTX, or on AMD a disassembly: `SYMBOL:` opens each function, and instructions are indented by a tab. A line
  /// `; FILE:LINE @ CALLER_FILE:LINE @ ...` covers the instructions below it and gives the chain of inlined calls,
  /// innermost first. LINE is 0 where the optimiser merged several; hiprtc's own header is `hiprtc_runtime.h`.
  std::string assembly{};
  Symbols symbols{};
  Provenance provenance{};
};

using Product = std::variant<Ir, Binary>;

[[nodiscard]] inline const Provenance& provenance_of(const Product& product) {
  return std::visit([](const auto& each) -> const Provenance& { return each.provenance; }, product);
}

void fields(auto& io, KernelSymbol& k) {
  io(k.symbol, k.probe_symbol, k.resources, k.cluster[0], k.cluster[1], k.cluster[2], k.fixes_threads, k.syncs_grid,
     k.block[0], k.block[1], k.block[2], k.counts_clusters, k.needs_cluster, k.max_cluster, k.has_static_shared,
     k.reads, k.variables, k.parameter_bytes);
}
void fields(auto& io, VariableSymbol& v) { io(v.name, v.symbol, v.bytes, v.constant, v.is_inline); }
void fields(auto& io, Use& u) { io(u.name, u.is_function, u.needs_one_copy); }
void fields(auto& io, Symbols& s) { io(s.kernels, s.variables, s.uses, s.stateful_sources); }
void fields(auto& io, Inputs& i) { io(i.headers, i.tools, i.absent, i.library); }
void fields(auto& io, Provenance& p) { io(p.compiler, p.log, p.notices, p.inputs, p.discovered, p.digest); }
void fields(auto& io, Ir& i) {
  io(i.modules, i.symbols, i.provenance, i.hints, i.asked, i.is_linked, i.may_call_host, i.defined_externs);
}
void fields(auto& io, Binary& b) { io(b.extension, b.code, b.assembly, b.symbols, b.provenance); }

} // namespace kiln::rtc
