// The build step of kiln_add_program: kiln-embed DEFAULTS SHOWN_AS OUT [--target T]... [--config FILE]...
// [--worker FILE]

#include "rtc/cache/coverage.hpp"
#include "src/source/tree.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"

#include <kiln/bundle.hpp>
#include <kiln/compile.hpp>

#include <fmt/format.h>

#include <iostream>

namespace {

using namespace kiln;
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

/// Every file read, and the folder of every one that was missing: a new header there may shadow another.
std::string dependencies(const source::Tree& tree, const fs::path& folder, const fs::path& stamp) {
  const auto escaped = [](const fs::path& path) {
    return replace_all(replace_all(replace_all(path, "$", "$$"), "#", "\\#"), " ", "\\ ");
  };
  std::set<fs::path> paths;
  for (const auto& [name, file] : tree.lookups()) {
    fs::path path = folder / name;
    while (file == nullptr && !fs::is_directory(path)) path = path.parent_path();
    // A folder that holds the build changes with every build.
    const fs::path real = fs::canonical(path);
    if (file != nullptr || !fs::weakly_canonical(stamp).native().starts_with((real / "").native())) paths.insert(real);
  }
  std::string text = escaped(stamp) + ":";
  for (const fs::path& path : paths) text += " \\\n  " + escaped(path);
  return text + "\n";
}

std::vector<std::string> values_of(std::string_view flag, const std::vector<std::string>& flags) {
  std::vector<std::string> values;
  for (std::size_t at = 0; at + 1 < flags.size(); at += 2)
    if (flags[at] == flag) values.push_back(flags[at + 1]);
  return values;
}

std::string bundle_for(const Program& program, const std::vector<std::string>& flags) {
  CompileOptions options{.on_notice = [](const Diagnostic& notice) { std::cerr << notice.text() << '\n'; }};
  for (const std::string& worker : values_of("--worker", flags)) options.worker = worker;
  const Compiler compiler(options);
  std::vector<Compilation> compilations;
  for (const std::string& target : values_of("--target", flags)) {
    Settings settings(program, Target(target));
    for (const std::string& file : values_of("--config", flags)) settings.apply_file(file);
    if (const auto notice = rtc::uncovered_devices(settings); notice && compilations.empty())
      std::cerr << notice->text() << '\n';
    compilations.push_back(compiler.start(settings));
  }
  std::vector<Image> images;
  images.reserve(compilations.size());
  for (const Compilation& compilation : compilations) images.push_back(compilation.get());
  return images.empty() ? "" : pack_bundle(images);
}

void embed(const fs::path& defaults, const std::string& shown_as, const fs::path& out,
           const std::vector<std::string>& flags) {
  const Program program = Program::from_file(defaults);
  source::Tree tree(program);
  for (const params::SourceUse& use : params::source_uses(program))
    (void)tree.closure(use.source, use.declared, use.options);

  const std::string& name = program.name();
  update_file(out / "include" / name / "program.hpp",
              fmt::format("// Written by kiln_add_program.\n#pragma once\n\n#include <kiln/program.hpp>\n\n"
                          "namespace {0} {{\n[[nodiscard]] kiln::Program program();\n}} // namespace {0}\n",
                          name));
  update_file(
      out / "program.cpp",
      fmt::format("// Written by kiln_add_program.\n#include <{0}/program.hpp>\n\n"
                  "#pragma GCC diagnostic ignored \"-Woverlength-strings\"\n\nnamespace {{\n{1}}} // namespace\n\n"
                  "kiln::Program {0}::program() {{\n  return kiln::detail::embedded_program({2},\n"
                  "    {3},\n    ::files,\n    {4});\n}}\n",
                  name, file_table(tree), view_literal(shown_as), view_literal(read_file(defaults).value()),
                  view_literal(bundle_for(program, flags))));
  write_file(out / "depends.d", dependencies(tree, params::sources_of(program).folder, out / "stamp"));
  write_file(out / "stamp", "");
}

} // namespace

int main(int argc, char** argv) {
  try {
    if (argc < 4) throw InputError("kiln-embed is run by kiln_add_program() in CMake");
    embed(argv[1], argv[2], argv[3], {argv + 4, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return exit_code(error);
  }
}
