#include "rtc/build/manifest.hpp"

#include "rtc/plan/key_fields.hpp"
#include "rtc/toolchain/compiler.hpp"
#include "rtc/toolchain/ignored.hpp"
#include "src/support/wire.hpp"

#include <algorithm>
#include <future>
#include <ranges>

namespace kiln {

void fields(auto& io, Location& l) { io(l.file, l.line, l.column); }
void fields(auto& io, Note& n) { io(n.where, n.message); }
void fields(auto& io, Diagnostic& d) { io(d.level, d.where, d.message, d.key, d.kernels, d.notes, d.log); }
void fields(auto& io, CompiledKernel& k) { io(k.name, k.signature, k.resources, k.binary); }

namespace detail {
void fields(auto& io, AwaitedVariable& a) { io(a.index, a.is_copied_by_host); }
/// Without its code, which is in its entries.
void fields(auto& io, BinaryData& b) {
  io(b.name, b.source, b.digest, b.key, b.kernels, b.probe_digests, b.awaited, b.ptx_entry);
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

void fields(auto& io, UsedTool& t) { io(t.kind, t.links, t.reads_headers, t.includes, t.digest); }

Digest digest_of_tool(params::CompilerKind kind, const Toolchain& toolchain, const ToolchainIdentity& identity) {
  return Digest::of(wire::pack(toolchain, identity.code, identity.headers, ignored_variables(toolchain.backend, kind)));
}

bool is_unchanged(const UsedTool& used, Cache& cache, const Settings& settings) try {
  Toolchain toolchain =
      with_libraries(find_toolchain(settings.target().backend(), used.kind), used.kind, settings.program());
  if (used.links) toolchain = as_linker(std::move(toolchain));
  const bool reads_headers =
      used.reads_headers || reads_toolkit({used.includes.begin(), used.includes.end()}, toolchain);
  return digest_of_tool(used.kind, toolchain, cache.identify(toolchain, reads_headers)) == used.digest;
} catch (const Error&) {
  return false; // The build says what is wrong.
}

} // namespace

std::optional<Digest> manifest_key(const Request& request, bool assembly) {
  if (!request.kernels.empty()) return std::nullopt;
  return params::input_digest(request.settings)
      .then(wire::pack(request.debug_info, request.keeps_own_bounds, assembly));
}

void store_manifest(Cache& cache, const Digest& key, const FinishedBuild& build) {
  if (build.plan.has_keys_from_outside() || std::ranges::count(build.entries, "", &EntryId::name) != 0) return;
  const detail::ImageData& image = build.image;
  // The binaries' entries come first. The others are of PTX, objects and trials.
  std::map<std::string, EntryId> others;
  for (const EntryId& entry : build.entries) others.emplace(entry.name, entry);
  std::vector<EntryId> entries;
  for (const detail::BinaryData& binary : image.binaries) others.erase(entries.emplace_back(binary.entry).name);
  std::ranges::copy(others | std::views::values, std::back_inserter(entries));
  std::vector<UsedTool> tools;
  for (const auto& [which, tool] : build.tools)
    tools.push_back({which.first, tool.links, tool.reads_headers,
                     std::vector(tool.includes.begin(), tool.includes.end()),
                     digest_of_tool(which.first, tool.toolchain, tool.identity)});
  wire::Writer write;
  write(entries, image.binaries.size(), build.plan.tree().reads(), tools, image.kernels, image.warnings, build.notices);
  for (const detail::BinaryData& binary : image.binaries) write(binary);
  cache.note(key, write.take());
}

std::optional<RecalledBuild> recall_build(Cache& cache, const Digest& key, const Settings& settings,
                                          const BinaryHandler& on_binary) {
  const std::optional<std::string> manifest = cache.noted(key);
  if (!manifest) return std::nullopt;
  wire::Reader read(*manifest);
  std::vector<EntryId> entries;
  std::size_t count = 0;
  read(entries, count);
  RecalledBuild build{std::make_shared<detail::ImageData>(detail::ImageData{.settings = settings})};
  detail::ImageData& image = *build.image;
  image.binaries.resize(count);

  // With the default policy, a thread that cannot be started is no error.
  std::future<bool> inputs_hold = std::async([&] {
    source::Reads files;
    std::vector<UsedTool> tools;
    read(files, tools, image.kernels, image.warnings, build.notices);
    for (detail::BinaryData& binary : image.binaries) read(binary);
    return source::Tree::are_unchanged(settings.program(), files) &&
           std::ranges::all_of(tools, [&](const UsedTool& tool) { return is_unchanged(tool, cache, settings); });
  });
  const std::shared_ptr<cache::Observed> observed = cache.observe();
  std::map<std::string_view, Product> others;
  for (std::size_t at = 0; at < entries.size(); ++at) {
    std::optional<Product> product = cache.find_again(entries[at], observed.get());
    if (!product) return std::nullopt;
    if (at < count) {
      const Binary& binary = image.binaries[at].compiled = std::get<Binary>(std::move(*product));
      if (on_binary) on_binary({build.image, &binary});
    } else {
      others.emplace(entries[at].name, std::move(*product));
    }
  }
  if (!inputs_hold.get()) return std::nullopt;

  for (detail::BinaryData& binary : image.binaries)
    if (binary.ptx) binary.ptx->second = std::get<Ir>(others.at(binary.ptx_entry.name));
  for (CompiledKernel& kernel : image.kernels) kernel.cached = true;
  return build;
}

} // namespace rtc
} // namespace kiln
