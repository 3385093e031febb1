#include "rtc/build/manifest.hpp"

#include "rtc/plan/key_fields.hpp"
#include "rtc/toolchain/compiler.hpp"
#include "rtc/toolchain/ignored.hpp"
#include "src/support/cores.hpp"
#include "src/support/wire.hpp"

#include <algorithm>
#include <atomic>

namespace kiln {

void fields(auto& io, Location& l) { io(l.file, l.line, l.column); }
void fields(auto& io, Note& n) { io(n.where, n.message); }
void fields(auto& io, Diagnostic& d) { io(d.level, d.where, d.message, d.key, d.kernels, d.notes, d.log); }
void fields(auto& io, CompiledKernel& k) { io(k.name, k.signature, k.resources, k.binary); }

namespace detail {
void fields(auto& io, AwaitedVariable& a) { io(a.index, a.is_copied_by_host); }
/// Without its code, which is in its entries.
void fields(auto& io, BinaryData& b) {
  io(b.name, b.source, b.digest, b.key, b.kernels, b.probe_digests, b.awaited, b.entry, b.ptx_entry);
  if (b.ptx_entry.name.empty()) return;
  if (!b.ptx) b.ptx.emplace();
  io(b.ptx->first);
}
} // namespace detail

namespace rtc {
namespace {

struct UsedTool {
  params::CompilerKind kind{};
  bool links = false;
  bool reads_headers = false;
  std::vector<std::string> includes{};
  Digest digest{};
};

/// What is checked besides the entries of the binaries.
struct BuildInputs {
  source::Reads files{};
  std::vector<UsedTool> tools{};
  std::vector<EntryId> other_entries{}; ///< Objects and trials.
};

void fields(auto& io, UsedTool& t) { io(t.kind, t.links, t.reads_headers, t.includes, t.digest); }
void fields(auto& io, BuildInputs& i) { io(i.files, i.tools, i.other_entries); }

Digest digest_of_tool(params::CompilerKind kind, const Toolchain& toolchain, const ToolchainIdentity& identity) {
  return Digest::of(wire::pack(toolchain, identity.code, identity.headers, ignored_variables(toolchain.backend, kind)));
}

bool is_unchanged(const UsedTool& used, Cache& cache, const Settings& settings) try {
  Toolchain toolchain =
      with_libraries(find_toolchain(settings.target().backend(), used.kind), used.kind, settings.program());
  if (used.links) toolchain = as_linker(std::move(toolchain));
  const bool reads_headers = used.reads_headers || reads_toolkit(used.includes, toolchain);
  return digest_of_tool(used.kind, toolchain, cache.identify(toolchain, reads_headers)) == used.digest;
} catch (const Error&) {
  return false; // The build says what is wrong.
}

std::unique_ptr<LoadedBinary> load_early(Driver& driver, const Binary& binary) try {
  std::unique_ptr<LoadedBinary> loaded = driver.load(binary);
  // The driver puts off some of its work until it is asked for a function.
  for (const KernelSymbol& kernel : binary.symbols.kernels) (void)loaded->function(kernel);
  return loaded;
} catch (const Error&) {
  return nullptr; // If the binary proves current, loading it again says what is wrong.
}

template <class T> bool read_entry(Cache& cache, cache::Observed* observed, const EntryId& entry, T& into) {
  std::optional<Product> product = cache.find_again(entry, observed);
  if (product) into = std::get<T>(std::move(*product));
  return product.has_value();
}

} // namespace

std::optional<Digest> manifest_key(const Request& request, bool assembly) {
  if (!request.kernels.empty()) return std::nullopt;
  return params::input_digest(request.settings)
      .then(wire::pack(request.debug_info, request.keeps_own_bounds, assembly));
}

void store_manifest(Cache& cache, const Digest& key, const FinishedBuild& build) {
  if (build.plan.has_keys_from_outside() || std::ranges::count(build.entries, "", &EntryId::name) != 0) return;
  BuildInputs inputs{.files = build.plan.tree().reads()};
  for (const auto& [which, tool] : build.tools)
    inputs.tools.push_back({which.first, tool.links, tool.reads_headers, tool.includes,
                            digest_of_tool(which.first, tool.toolchain, tool.identity)});
  std::set<std::string_view> of_binaries;
  for (const detail::BinaryData& binary : build.image.binaries)
    of_binaries.insert({binary.entry.name, binary.ptx_entry.name});
  std::ranges::copy_if(build.entries, std::back_inserter(inputs.other_entries),
                       [&](const EntryId& entry) { return !of_binaries.contains(entry.name); });
  std::ranges::sort(inputs.other_entries, {}, &EntryId::name);
  cache.note(key, wire::pack(inputs, build.image.binaries, build.image.kernels, build.image.warnings, build.notices));
}

std::optional<RecalledBuild> recall_build(Cache& cache, const Digest& key, const Settings& settings, Driver* driver) {
  const std::optional<std::string> manifest = cache.noted(key);
  if (!manifest) return std::nullopt;
  BuildInputs inputs;
  RecalledBuild build{{.settings = settings}};
  std::vector<detail::BinaryData>& binaries = build.image.binaries;
  wire::Reader{*manifest}(inputs, binaries, build.image.kernels, build.image.warnings, build.notices);
  for (CompiledKernel& kernel : build.image.kernels) kernel.cached = true;
  build.loaded.resize(binaries.size());

  const std::shared_ptr<cache::Observed> observed = cache.observe();
  std::vector<std::function<bool()>> checks;
  for (std::size_t at = 0; at < binaries.size(); ++at) {
    checks.emplace_back([&, at] {
      detail::BinaryData& binary = binaries[at];
      if (binary.ptx && !read_entry(cache, observed.get(), binary.ptx_entry, binary.ptx->second)) return false;
      if (!read_entry(cache, observed.get(), binary.entry, binary.compiled)) return false;
      if (driver != nullptr) build.loaded[at] = load_early(*driver, binary.compiled);
      return true;
    });
  }
  for (const EntryId& entry : inputs.other_entries)
    checks.emplace_back([&] { return cache.find_again(entry, observed.get()).has_value(); });
  // The driver is the slowest, so it starts first.
  checks.emplace(checks.begin() + (binaries.empty() ? 0 : 1), [&] {
    (void)params::resolve(settings); // Whoever uses the image needs it next.
    return source::Tree::are_unchanged(settings.program(), inputs.files) &&
           std::ranges::all_of(inputs.tools, [&](const UsedTool& tool) { return is_unchanged(tool, cache, settings); });
  });

  constexpr std::size_t most_threads = 2; // One reads while the other is in the driver.
  std::atomic<bool> holds = true;
  in_parallel(checks.size(), most_threads, [&](std::size_t at) {
    if (holds && !checks[at]()) holds = false;
  });
  return holds ? std::optional(std::move(build)) : std::nullopt;
}

} // namespace rtc
} // namespace kiln
