#include "tools/embed/embed.hpp"

#include "rtc/build/build.hpp"
#include "rtc/bundle/coverage.hpp"
#include "src/params/uses.hpp"
#include "src/support/access.hpp"
#include "src/support/library.hpp"
#include "src/support/publish.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"
#include "src/support/wire.hpp"
#include "tools/embed/host_macros.hpp"
#include "tools/embed/record.hpp"

#include <kiln/bundle.hpp>
#include <kiln/compile.hpp>

#include <fmt/format.h>

#include <iostream>

namespace kiln::embedding {
namespace {

namespace fs = std::filesystem;

/// In ASCII and in lines of modest length, whatever the bytes.
std::string view_literal(std::string_view bytes) {
  constexpr std::size_t line_bytes = 1024;
  std::string text = "std::string_view(\"";
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    const auto byte = static_cast<unsigned char>(bytes[at]);
    const bool plain = byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\' && byte != '?';
    text += plain ? std::string(1, bytes[at]) : fmt::format("\\{:03o}", byte);
    if (at % line_bytes == line_bytes - 1) text += "\"\n    \"";
  }
  return text + fmt::format("\", {})", bytes.size());
}

std::string file_table(const source::Tree& tree) {
  std::map<const source::File*, std::size_t> identities;
  std::string texts;
  std::string rows;
  const auto add_row = [&](const std::string& path, std::size_t identity) {
    rows += fmt::format("    {{{}, text_{}, {}}},\n", view_literal(path), identity, identity);
  };
  for (const auto& [path, file] : tree.lookups()) {
    if (file == nullptr || !identities.emplace(file, identities.size()).second) continue;
    texts += fmt::format("constexpr auto text_{} = {};\n", identities[file], view_literal(file->text));
    add_row(file->path, identities[file]);
  }
  for (const auto& [path, file] : tree.lookups())
    if (file != nullptr && path != file->path) add_row(path, identities[file]);
  if (rows.empty()) return "constexpr std::span<const kiln::detail::EmbeddedFile> files;\n";
  return texts + "constexpr kiln::detail::EmbeddedFile files[] = {\n" + rows + "};\n";
}

Settings configured(const Program& program, const Target& target, const Request& request) {
  Settings settings(program, target);
  for (const std::string& file : request.configs) settings.apply_file(file);
  return settings;
}

/// Opens what only a compiler can name: includes that macros piece together, and the program's headers that a
/// toolkit's include. That may depend on the target, so it asks for each that the build names, and one of each vendor.
void open_computed_includes(const Program& program, const Compiler& compiler, const Request& request,
                            source::Tree& tree) {
  std::vector<Target> targets = program.selftest_targets();
  for (const std::string& name : request.targets)
    if (std::ranges::count(targets, Target(name)) == 0) targets.emplace_back(name);
  for (const Target& usual : {Target("sm_90"), Target("gfx90a"), Target("cpu")})
    if (std::ranges::count(targets, usual.backend(), &Target::backend) == 0) targets.push_back(usual);
  for (const Target& target : targets) {
    try {
      detail::Build build(*detail::Access::shared(compiler));
      for (const std::string& path : build.find_includes({configured(program, target, request)})) (void)tree.open(path);
    } catch (const InputError&) {
      continue; // The program is not for this target, or needs values that the application sets.
    } catch (const UnavailableError&) {
      continue; // At run time, a file that is then missing is an error.
    }
  }
}

std::string bundle_for(const Program& program, const Compiler& compiler, const Request& request, Record& read) {
  std::vector<Compilation> compilations;
  for (const std::string& target : request.targets) {
    const Settings settings = configured(program, Target(target), request);
    if (const auto notice = rtc::uncovered_devices(settings); notice && compilations.empty())
      std::cerr << notice->text() << '\n';
    compilations.push_back(compiler.start(settings));
  }
  std::vector<Image> images;
  images.reserve(compilations.size());
  for (const Compilation& compilation : compilations) images.push_back(compilation.get());
  if (images.empty()) return "";

  // The binaries hold code from outside the program too: libraries' headers, archives, the compiler's own.
  for (const Image& image : images)
    for (const detail::BinaryData& binary : detail::Access::impl(image).binaries)
      for (const auto* paths : {&binary.compiled.provenance.inputs.headers, &binary.compiled.provenance.inputs.absent,
                                &binary.compiled.provenance.inputs.tools})
        for (const std::string& path : *paths) read.add(path);
  for (const std::string& folder : params::sources_of(program).system_folders()) {
    read.add(folder);
    std::error_code ignored;
    for (const auto& entry :
         fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied, ignored))
      read.add(entry.path());
  }
  return pack_bundle(images);
}

} // namespace

void embed(const Request& request) {
  const auto& [defaults, shown_as, out_name, targets, configs, uses, hosts, worker] = request;
  const fs::path out = out_name;
  Record read(out / "stamp", wire::pack(defaults, shown_as, out_name, targets, configs, uses, hosts, worker));
  if (read.is_current()) return;

  const Program program = params::read_program(defaults, uses);
  const params::Sources& sources = params::sources_of(program);
  source::Tree tree(program);
  for (const params::SourceUse& use : params::source_uses(program))
    (void)tree.closure(use.source, use.declared, use.options);

  const CompileOptions options{.worker = worker,
                               .on_notice = [](const Diagnostic& notice) { std::cerr << notice.text() << '\n'; }};
  const Compiler compiler(options);
  open_computed_includes(program, compiler, request, tree);
  if (!hosts.empty()) check_host_macros(program, tree, hosts);

  read.add(executable_path());
  for (const std::string& file : configs) read.add(file);
  for (const std::string& file : {defaults, uses, hosts, worker})
    if (!file.empty()) read.add(file);
  for (const auto& [path, file] : tree.lookups()) read.add(sources.folder / path);

  // A relative folder of the system's needs the real checkout. Debug info takes it as -ffile-prefix-map has it.
  const auto is_relative = [](const std::string& folder) { return !folder.starts_with('/'); };
  const std::string anchor =
      std::ranges::any_of(sources.system_include_dirs, is_relative)
          ? view_literal(sources.folder.native())
          : fmt::format("\n#line 1 {}\n    __FILE__", string_literal((sources.folder / "").native()));
  const std::string& name = program.name();
  update_file(
      out / "program.cpp",
      fmt::format("// Written by kiln. Do not edit.\n#include <{0}/program.hpp>\n\n"
                  "#pragma GCC diagnostic ignored \"-Woverlength-strings\"\n\nnamespace {{\n{1}}} // namespace\n\n"
                  "kiln::Program {0}::program() {{\n  return kiln::detail::embedded_program({2},\n"
                  "    {3},\n    ::files,\n    {4},\n    {5}, {6});\n}}\n",
                  name, file_table(tree), view_literal(shown_as), view_literal(read_file(defaults).value()),
                  view_literal(bundle_for(program, compiler, request, read)), view_literal(sources.uses), anchor));
  const fs::path header = out / "include" / source::program_header_name(program);
  update_file(header, source::program_header(program));
  read.store({header, out / "program.cpp"});
}

} // namespace kiln::embedding
