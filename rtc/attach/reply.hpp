#pragma once

#include "src/params/variant.hpp"
#include "src/support/digest.hpp"

#include <vector>

// What `kiln-worker --attach` tells an application that is about to register its modules.
namespace kiln::rtc::attach {

/// The launches that a variant serves.
struct Match {
  params::Variant variant{};
  std::uint64_t index = 0; ///< In `Override::variants`.
  int capability = 0;      ///< Of the GPUs that have it; 0 for all of the node's.
};

/// A kernel that has the site's bounds under its own symbol, and a copy with those of its source.
struct Override {
  std::string symbol{};
  std::string copy{};       ///< Empty if only its constants have changed.
  int fits = 0;             ///< The largest block that it takes on all of the node's GPUs.
  int may_fit = 0;          ///< On any of them.
  bool is_narrower = false; ///< The copy takes larger ones.
  std::string warning{};    ///< "site.json:2:9: warning: mix.threads = 128"
  // With other constants, no version serves these launches, which the application made as built.
  int takes = 0;       ///< Those of larger blocks,
  int took = 0;        ///< up to this size;
  int old_threads = 0; ///< and, if the kernel has `block` baked in, others of the default size or that do not fit.
  std::vector<unsigned> block{}; ///< Three extents for each kind of GPU.
  std::string too_large{};       ///< The errors for the two.
  std::string stale{};
  std::vector<std::string> variants{}; ///< Their symbols.
  std::vector<Match> matches{};
};

struct Replacement {
  std::uint64_t file = 0;    ///< Among those that were asked about.
  std::uint64_t address = 0; ///< Of the original, from where its file is loaded.
  std::uint64_t bytes = 0;
  Digest digest{};
  std::string module{};
  std::vector<Override> overrides{};
  bool has_constants = false;
};

/// The values in force on one kind of GPU.
struct GpuValues {
  int capability = 0;  ///< 90 for sm_90 and for gfx90a.
  std::string table{}; ///< As `emit::value_table` writes it.

  friend bool operator==(const GpuValues&, const GpuValues&) = default;
};

/// A kernel that the configuration names.
struct Named {
  std::string key{};
  std::string unknown{}; ///< What to say if no module turns out to have it. Empty if one of these has.
  bool suggests = false; ///< That names a kernel with a similar key.
};

/// A file that `KILN_CONFIG` lists, or the defaults that the application holds.
struct ConfigFile {
  std::string path{};
  std::string bytes{};
  bool is_held = false;
};

struct Reply {
  int exit_code = 0;      ///< If it is not 0, the application has to stop.
  std::string messages{}; ///< For standard error.
  std::string no_gpu{};   ///< Why none was found; empty if one was.
  std::vector<Replacement> replacements{};
  std::vector<Named> named{};
  std::vector<std::uint64_t> read{}; ///< The files that it answers for.
  std::vector<ConfigFile> configuration{};
  std::vector<GpuValues> values{}; ///< Empty unless the files hold defaults.
  bool changes_values = false;     ///< They are not those defaults.
};

void fields(auto& io, Override& o) {
  io(o.symbol, o.copy, o.fits, o.may_fit, o.is_narrower, o.warning, o.takes, o.took, o.old_threads, o.block,
     o.too_large, o.stale, o.variants, o.matches);
}
void fields(auto& io, Match& m) { io(m.variant, m.index, m.capability); }
void fields(auto& io, GpuValues& v) { io(v.capability, v.table); }
void fields(auto& io, Replacement& r) {
  io(r.file, r.address, r.bytes, r.digest.high, r.digest.low, r.module, r.overrides, r.has_constants);
}
void fields(auto& io, Named& n) { io(n.key, n.unknown, n.suggests); }
void fields(auto& io, ConfigFile& f) { io(f.path, f.bytes, f.is_held); }
void fields(auto& io, Reply& r) {
  io(r.exit_code, r.messages, r.no_gpu, r.replacements, r.named, r.read, r.configuration, r.values, r.changes_values);
}

} // namespace kiln::rtc::attach
