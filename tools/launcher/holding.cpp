#include "tools/launcher/holding.hpp"

#include "rtc/toolchain/programs.hpp"
#include "src/params/kernel_key.hpp"
#include "src/support/process.hpp"
#include "src/support/publish.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

namespace kiln::launcher {
namespace {

constexpr std::string_view needs_the_hooks = R"(
extern void kiln_attach_hooks(void) __attribute__((visibility("hidden")));
__attribute__((used)) static void (*const link_with_kiln_attach)(void) = kiln_attach_hooks;
)";

/// Objects that define it for different sides cannot be linked together, and the linker's error has its name.
std::string guard(const std::string& symbol, const std::string& side) {
  return fmt::format(R"(__asm__(".pushsection kiln_guards,\"aG\",%progbits,{0}_{1},comdat\n)"
                     R"(.globl {0}\n.hidden {0}\n{0}: .byte 0\n.popsection");)"
                     "\n",
                     symbol, side);
}

std::string guards_of(const Record& record, const std::vector<Target>& not_served) {
  std::map<std::string, std::string> sides{
      {"kiln_objects_have_different_defaults_so_rebuild_them_all", record.defaults.hex()}};
  const auto add = [&](const std::string& target, const char* side) {
    sides["kiln_an_object_lacks_the_defaults_of_" + params::identifier_from(replace_all(target, "+", "_on")) +
          "_so_build_all_for_the_same_targets"] = side;
  };
  for (const Target& target : not_served) add(target.name(), "lacks");
  for (const Record::Version& version : record.versions)
    if (version.ir != Digest{}) add(version.target, "has");
  std::string source(needs_the_hooks);
  for (const auto& [symbol, side] : sides) source += guard(symbol, side);
  return source;
}

/// A driver that takes C, and links for the same processor.
std::string c_compiler_for(const Command& command) {
  if (command.kind == Command::Kind::host) return command.compiler;
  for (const std::filesystem::path& driver : {rtc::host_compiler_in({"-ccbin", command.host_compiler}),
                                              rtc::in_path("cc"), rtc::in_path("gcc"), rtc::in_path("clang")})
    if (rtc::is_program(driver)) return driver;
  throw UnavailableError("kiln needs cc, gcc or clang in PATH, to add a source to its object");
}

} // namespace

void write_with_record(const std::string& object, const Record& record, const std::vector<std::string_view>& texts,
                       const std::vector<Target>& not_served, const std::filesystem::path& path) {
  std::string pieces;
  std::string source = guards_of(record, not_served);
  std::set<Digest> held;
  const auto hold = [&](const Digest& digest, const std::string& piece) {
    source += fmt::format(
        R"(__asm__(".pushsection {},\"aGR\",%progbits,kiln_{},comdat\n.incbin \"pieces\",{},{}\n.popsection");)"
        "\n",
        rtc::recompile::record_section, digest.hex(), pieces.size(), piece.size());
    pieces += piece;
  };
  hold(digest_of(record), piece_of(record));
  for (const std::string_view text : texts)
    if (held.insert(Digest::of(text)).second) hold(Digest::of(text), rtc::recompile::piece_of(text));

  const TemporaryDirectory scratch;
  write_file(scratch.path() / "pieces", pieces);
  write_file(scratch.path() / "kiln_record.c", source);
  write_file(scratch.path() / "own.o", object);
  Arguments arguments{c_compiler_for(record.command), "-r", "-nostdlib", "-fPIC", "-w", "-Wl,--build-id=none"};
  std::ranges::copy_if(record.command.flags, std::back_inserter(arguments), [&](const std::string& flag) {
    return record.command.kind == Command::Kind::host &&
           (flag.starts_with("--target=") || flag.starts_with("-fcf-protection"));
  });
  rtc::append(arguments, {"own.o", "-x", "c", "kiln_record.c", "-o", "whole.o"});
  const auto [status, output] = run({arguments, whole_environment(), scratch.path()});
  if (status != 0)
    throw Error("cannot add its source to " + path.string() + ", which takes binutils 2.36 or later:\n" + output);
  write_file(path, read_file(scratch.path() / "whole.o").value());
}

} // namespace kiln::launcher
