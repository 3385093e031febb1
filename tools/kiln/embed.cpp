#include "tools/embed/embed.hpp"
#include "src/json/encoding.hpp"
#include "src/support/publish.hpp"
#include "src/support/text.hpp"
#include "tools/kiln/command.hpp"

#include <kiln/error.hpp>

#include <algorithm>

namespace kiln::cli {
namespace {

struct EmbedFlags : embedding::Request {
  std::vector<std::string> compiler_flags{};
};

/// As `--uses` reads them.
std::string as_uses(const std::vector<std::string>& words) {
  std::string lines;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string flag = words[at].starts_with("-isystem") ? "-isystem" : words[at].substr(0, 2);
    const std::string value = words[at] == flag && at + 1 < words.size() ? words[++at] : words[at].substr(flag.size());
    if ((flag != "-I" && flag != "-isystem" && flag != "-D") || value.empty() || has(value, "\n"))
      throw InputError("only -I, -isystem and -D may follow --, each with a value of one line, and not " +
                       quote(flag + value));
    lines += flag + ' ' + (flag == "-D" ? value : std::filesystem::absolute(value).string()) + '\n';
  }
  return lines;
}

void refuse_a_pipe(const std::string& file) {
  if (std::error_code missing; std::filesystem::is_other(file, missing))
    throw InputError(Diagnostic{.where = {file}, .message = "kiln embed needs a file, which later builds can check"});
}

int embed_program(EmbedFlags& flags) {
  if (flags.targets.empty() && !flags.configs.empty())
    throw InputError("--config is for the binaries of a bundle, so it needs --target");
  refuse_a_pipe(flags.defaults);
  std::ranges::for_each(flags.configs, refuse_a_pipe);
  // This file is written first, so it marks the folder as kiln's.
  flags.uses = std::filesystem::path(flags.out) / "kiln-uses.txt";
  if (std::filesystem::exists(flags.out) && !std::filesystem::is_empty(flags.out) &&
      !std::filesystem::exists(flags.uses))
    throw InputError(Diagnostic{
        .where = {flags.out}, .message = "kiln embed has not written this, and may not replace it; name a new folder"});
  update_file(flags.uses, as_uses(flags.compiler_flags));
  flags.shown_as = flags.defaults;
  embedding::embed(flags);
  return 0;
}

void define_embed(const Command& command) {
  const auto flags = std::make_shared<EmbedFlags>();
  command.required("program", &flags->defaults, "The defaults file. Flags -I, -isystem and -D may follow --", "P.json");
  command.required("--out", &flags->out, "A folder of its own. Gets program.cpp and include/NAME/program.hpp", "DIR");
  command.option("--target", &flags->targets, "Embed binaries for this target too", "T");
  command.option("--config", &flags->configs, "An override file for those binaries; later ones win", "FILE");
  command.after_dashes(flags->compiler_flags);
  command.action([flags] { return embed_program(*flags); });
}

const Registration embed_command(45, "embed", "Write a C++ source that holds a program, for builds without CMake",
                                 define_embed);

} // namespace
} // namespace kiln::cli
