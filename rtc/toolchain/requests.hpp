#pragma once

#include "rtc/toolchain/products.hpp"
#include "rtc/toolchain/source_set.hpp"
#include "src/params/variant.hpp"

#include <exception>

// What a compiler is asked for, beside the IR of a SourceSet, and how it says no. All of it crosses to a worker.
namespace kiln::rtc {

/// 0 leaves a bound as the source has it.
struct Bounds {
  int threads = 0;
  int min_blocks = 0;     ///< NVIDIA's.
  int waves_per_simd = 0; ///< AMD's.
  int max_registers = 0;

  friend bool operator==(const Bounds&, const Bounds&) = default;
};

struct NameRequest {
  Codegen codegen{};
};

/// Its headers are all that the prefix may read.
struct PrecompileRequest {
  SourceSet source{};
};

/// For what NVIDIA's IR does not show: objects are opaque, and the optimiser leaves no trace of a static local that it
/// folds or of a call to the host. This compile is not optimised, and makes no code.
struct InspectRequest {
  SourceSet source{};
};

struct Inspection {
  std::vector<Use> uses{};
  std::vector<std::string> host_callers{};     ///< The functions that kernels reach and that call a host function.
  std::vector<std::string> extern_variables{}; ///< The symbols of those that kernels reach, if it is relocatable.
  std::vector<std::string> names{};            ///< Of all its kernels, and as `name[BYTES]` of all its variables.
};

struct LinkRequest {
  Codegen codegen{};
  std::vector<Ir> objects{};
  std::vector<std::vector<std::string>> options{}; ///< Each one's.
  std::vector<SourceKernel> kernels{};             ///< Theirs, in order.
  ConstantNames constants{};
};

struct AssembleRequest {
  Codegen codegen{};
  Ir ir{};
  std::vector<Bounds> bounds{};   ///< For each of its kernels.
  bool lists_all_kernels = false; ///< The binary's symbols go on with those that nobody asked for.
};

/// One source of an application's module, as its compiler left it.
struct ModuleUnit {
  std::string ir{};                   ///< PTX or bitcode; empty if the build kept none.
  std::vector<std::string> options{}; ///< That its code was generated with.
  std::string object{};               ///< Its machine code: a fatbin for NVIDIA's linker, or AMD's whole code object.

  /// Its options as nvcc and NVRTC take them.
  [[nodiscard]] std::string ptxas_flag() const;
};

/// What runs of an application's module on one target.
struct ModuleCode {
  std::vector<ModuleUnit> units{};
  bool is_linked = false;
  Symbols symbols{}; ///< As built.
};

/// 0 leaves a bound as it was built, and `none` removes it.
struct SiteBounds {
  static constexpr int none = -1;

  std::string symbol{};
  Bounds bounds{};
  std::vector<params::Variant> variants{};

  // The symbols of the copy that stays as it was built, and of the variants. Bundles hold them.
  [[nodiscard]] std::string copy() const { return symbol + "$built"; }
  [[nodiscard]] std::string variant(std::size_t index) const { return symbol + "$variant" + std::to_string(index); }
};

/// For the tuner: the one kernel of `bounds` alone, as its first variant or as `cuda::rounding_otherwise` makes it.
enum class CandidateKind { none, variant, rounding_otherwise };

/// For an application's module with other bounds. With none, for the figures and the assembly of what was built.
struct RebuildRequest {
  Codegen codegen{};
  ModuleCode code{};
  std::vector<SiteBounds> bounds{};
  bool with_figures = false; ///< Only assembling tells a kernel's spills, so no unit is linked as it was built.
  CandidateKind candidate = CandidateKind::none;

  /// Throws Failure unless the new code has all that the application registers, and the copies.
  void check_symbols(std::string_view elf) const;
};

/// Thrown where a request gives no product.
struct Failure : std::exception {
  enum class Kind {
    rejected,    ///< The compiler found a fault, and `log` has its words.
    unavailable, ///< There is no such compiler, or it lacks the target.
    stopped,     ///< It died, ran out of time or was cancelled.
  };

  Failure() = default;
  explicit Failure(std::string said, Kind how = Kind::rejected) : kind(how), log(std::move(said)) {}
  [[nodiscard]] const char* what() const noexcept override { return log.c_str(); }

  [[nodiscard]] Failure asking(std::string names) && {
    asked = std::move(names);
    return std::move(*this);
  }

  Kind kind = Kind::rejected;
  std::string log{};
  std::string asked{}; ///< As `Ir::asked`.
};

/// The line of a log for a name that no object defines.
[[nodiscard]] std::string never_defined(std::string_view symbol);

void fields(auto& io, Bounds& b) { io(b.threads, b.min_blocks, b.waves_per_simd, b.max_registers); }
void fields(auto& io, NameRequest& r) { io(r.codegen); }
void fields(auto& io, PrecompileRequest& r) { io(r.source); }
void fields(auto& io, InspectRequest& r) { io(r.source); }
void fields(auto& io, Inspection& i) { io(i.uses, i.host_callers, i.extern_variables, i.names); }
void fields(auto& io, LinkRequest& r) { io(r.codegen, r.objects, r.options, r.kernels, r.constants); }
void fields(auto& io, AssembleRequest& r) { io(r.codegen, r.ir, r.bounds, r.lists_all_kernels); }
void fields(auto& io, ModuleUnit& u) { io(u.ir, u.options, u.object); }
void fields(auto& io, ModuleCode& c) { io(c.units, c.is_linked, c.symbols); }
void fields(auto& io, SiteBounds& s) { io(s.symbol, s.bounds, s.variants); }
void fields(auto& io, RebuildRequest& r) { io(r.codegen, r.code, r.bounds, r.with_figures, r.candidate); }
void fields(auto& io, Failure& f) { io(f.kind, f.log, f.asked); }

} // namespace kiln::rtc
