#include "tools/kiln/init/build_flags.hpp"

#include "src/json/encoding.hpp"
#include "src/source/options.hpp"
#include "src/support/text.hpp"

#include <wordexp.h>

#include <algorithm>
#include <regex>

namespace kiln::cli::init {
namespace {

namespace fs = std::filesystem;
using Names = std::initializer_list<std::string_view>;

void add_once(Words& words, const std::string& word) {
  if (std::ranges::count(words, word) == 0) words.push_back(word);
}

class FlagReader {
public:
  FlagReader(BuildFlags& flags, const Words& words, fs::path directory, int depth)
      : flags_(flags), words_(words), directory_(std::move(directory)), depth_(depth) {}

  void read() {
    for (; at_ < words_.size(); ++at_)
      if (!read_file_of_flags() && !read_preprocessor() && !read_target() && !read_code() && !is_for_the_build())
        add_once(flags_.unknown, word());
  }

private:
  [[nodiscard]] const std::string& word() const { return words_[at_]; }
  [[nodiscard]] bool is(Names names) const { return std::ranges::count(names, word()) != 0; }
  [[nodiscard]] bool starts(Names names) const {
    return std::ranges::any_of(names, [&](std::string_view name) { return word().starts_with(name); });
  }

  /// After `-name=`, in the next word, or with `joined` straight after the name.
  std::optional<std::string> value_of(Names names, bool joined = false) {
    for (const std::string_view name : names) {
      if (!word().starts_with(name)) continue;
      if (word().size() == name.size()) {
        if (at_ + 1 == words_.size()) throw InputError("the flag " + quote(word()) + " lacks its value");
        return words_[++at_];
      }
      if (word()[name.size()] == '=') return word().substr(name.size() + 1);
      if (joined) return word().substr(name.size());
    }
    return std::nullopt;
  }

  bool read_file_of_flags() {
    constexpr int deepest = 8;
    const auto name = word().starts_with('@') ? word().substr(1) : value_of({"--options-file", "-optf"});
    if (!name) return false;
    const std::string file = directory_ / *name;
    if (depth_ == deepest) throw InputError(Diagnostic{.where = {file}, .message = "this file of flags names itself"});
    const Words words = shell_words(decode_text(read_text_file(file, "file of flags"), file).text, file);
    FlagReader(flags_, words, directory_, depth_ + 1).read();
    return true;
  }

  void add_folder(const std::string& given, bool is_system) {
    const std::string folder = shown_path(given, directory_);
    std::error_code ignored;
    const auto has = [&](const char* header) { return fs::exists(fs::path(folder) / header, ignored); };
    is_system = is_system || folder.starts_with("/usr/") || folder.starts_with("/opt/");
    // Each compiler brings the toolkit's headers, and the system's, in its own order.
    if (has("crt/host_defines.h") || has("bits/types.h") || folder == "/usr/include") return;
    add_once(is_system || has("hip/hip_version.h") ? flags_.system_dirs : flags_.include_dirs, folder);
  }

  void add_macro(const std::string& macro) {
    if (macro.find(',') == std::string::npos || macro.find('"') != std::string::npos)
      return flags_.preprocessor.push_back("-D" + macro);
    // To nvcc a comma starts the next macro, unless a backslash precedes it.
    const std::string list = replace_all(macro, "\\,", "\n");
    for (const std::string_view each : split(list, ','))
      flags_.options[Backend::cuda].push_back("-D" + replace_all(std::string(each), "\n", ","));
    for (const Backend other : {Backend::hip, Backend::cpu}) flags_.options[other].push_back("-D" + macro);
  }

  bool read_preprocessor() {
    if (const auto folders = value_of({"--include-path", "-I"}, true)) {
      for (const std::string_view folder : split(*folders, ',')) add_folder(std::string(folder), false);
    } else if (const auto system = value_of({"--system-include", "-isystem", "-idirafter"}, true)) {
      add_folder(*system, true);
    } else if (const auto quoted = value_of({"-iquote"}, true)) {
      flags_.preprocessor.push_back("-iquote " + shown_path(*quoted, directory_));
    } else if (const auto file = value_of({"--pre-include", "-include"})) {
      std::error_code ignored;
      flags_.preprocessor.push_back("-include " +
                                    (fs::exists(directory_ / *file, ignored) ? shown_path(*file, directory_) : *file));
    } else if (const auto macro = value_of({"--define-macro", "-D"}, true)) {
      if (!macro->starts_with("__HIP_PLATFORM_")) add_macro(*macro);
    } else if (const auto undefined = value_of({"--undefine-macro", "-U"}, true)) {
      flags_.preprocessor.push_back("-U" + *undefined);
    } else if (const auto of_host = value_of({"-Xcompiler", "--compiler-options"})) {
      // The host's compiler preprocesses the device code too.
      const std::string list = replace_all(*of_host, ",", " ");
      const std::vector<std::string_view> pieces = split(list, ' ');
      const Words words(pieces.begin(), pieces.end());
      for (FlagReader reader(flags_, words, directory_, depth_); reader.at_ < words.size(); ++reader.at_)
        reader.read_preprocessor();
    } else {
      return false;
    }
    return true;
  }

  bool read_target() {
    const auto value = value_of({"-arch", "--gpu-architecture", "-gencode", "--generate-code", "-code", "--gpu-code",
                                 "--offload-arch", "--amdgpu-target", "--cuda-gpu-arch"});
    if (!value) return false;
    static const std::regex name("(?:sm|compute)_([0-9]{2,3}[af]?)|gfx[0-9][0-9a-f]{2,3}");
    for (std::sregex_iterator found(value->begin(), value->end(), name), end; found != end; ++found)
      flags_.targets.emplace_back((*found)[1].matched ? "sm_" + found->str(1) : found->str());
    return true;
  }

  bool read_code() {
    Words& cuda = flags_.options[Backend::cuda];
    Words& hip = flags_.options[Backend::hip];
    for (const std::string name : {"fmad", "ftz", "prec-div", "prec-sqrt", "maxrregcount"}) {
      const auto value = value_of({"-" + name, "--" + name});
      if (value) cuda.push_back("--" + name + "=" + *value);
      flags_.limits_registers |= value && name == "maxrregcount";
      if (value) return true;
    }
    if (const auto standard = value_of({"-std", "--std"})) {
      flags_.standard = replace_all(*standard, "gnu++", "c++");
    } else if (const auto relocatable = value_of({"-rdc", "--relocatable-device-code"})) {
      flags_.relocatable = *relocatable == "true";
    } else if (source::asks_for_linking(word()) || is({"-dlto", "--dlink-time-opt"})) {
      flags_.relocatable = true;
    } else if (const auto of_ptxas = value_of({"-Xptxas", "--ptxas-options"})) {
      for (const std::string_view each : split(*of_ptxas, ','))
        if (each != "-v" && each != "--verbose") cuda.push_back("-Xptxas=" + std::string(each));
    } else if (const auto host = value_of({"-ccbin", "--compiler-bindir"})) {
      flags_.nvcc_options.push_back(
          "-ccbin=" + (host->find('/') == std::string::npos ? *host : fs::absolute(directory_ / *host).string()));
    } else if (const auto of_llvm = value_of({"-mllvm"})) {
      if (!of_llvm->starts_with("-amdgpu-early-inline") && !of_llvm->starts_with("-amdgpu-function-calls"))
        hip.insert(hip.end(), {"-mllvm", *of_llvm});
    } else if (is({"--use_fast_math", "-use_fast_math"})) {
      cuda.emplace_back("--use_fast_math");
    } else if (is({"--extended-lambda", "-extended-lambda", "--expt-extended-lambda", "-expt-extended-lambda"})) {
      add_once(flags_.nvcc_options, "--extended-lambda");
    } else if (is({"--allow-unsupported-compiler", "-allow-unsupported-compiler"})) {
      add_once(flags_.nvcc_options, word());
    } else if (source::relaxes_math(word()) || is({"-munsafe-fp-atomics", "-fno-strict-aliasing", "-fwrapv"})) {
      hip.push_back(word());
    } else {
      return false;
    }
    return true;
  }

  /// Outputs, inputs, warnings, debugging, host code and linking.
  bool is_for_the_build() {
    return value_of({"-o",
                     "--output-file",
                     "-x",
                     "--x",
                     "-MF",
                     "-MT",
                     "-MQ",
                     "-Xlinker",
                     "--linker-options",
                     "-Xcudafe",
                     "--Werror",
                     "--diag-suppress",
                     "-diag-suppress",
                     "--default-stream",
                     "-default-stream",
                     "--cudart",
                     "-cudart",
                     "--threads",
                     "-t",
                     "--rocm-path",
                     "--hip-path",
                     "--cuda-path",
                     "-L",
                     "-l"},
                    false)
               .has_value() ||
           !word().starts_with('-') ||
           starts({"-O", "-g", "-W", "-M", "-L", "-l", "-fPI", "-fpi", "-fdiagnostics", "-fvisibility", "-march",
                   "-mtune"}) ||
           is({"-c", "-w", "-G", "-v", "-m64", "-pipe", "-pthread", "-pedantic", "-fopenmp", "--generate-line-info",
               "--source-in-ptx", "--expt-relaxed-constexpr", "-expt-relaxed-constexpr",
               "-forward-unknown-to-host-compiler"});
  }

  BuildFlags& flags_;
  const Words& words_;
  fs::path directory_;
  int depth_;
  std::size_t at_ = 0;
};

} // namespace

void BuildFlags::add(const Words& words, const fs::path& directory) { FlagReader(*this, words, directory, 0).read(); }

std::string shown_path(const fs::path& path, const fs::path& directory) {
  const fs::path whole = directory / path;
  const fs::path relative = fs::proximate(fs::absolute(whole).parent_path()) / whole.filename();
  const bool is_outside = whole.is_absolute() && *relative.begin() == "..";
  const std::string text = (is_outside ? whole : relative).lexically_normal();
  return text.size() > 1 && text.ends_with('/') ? text.substr(0, text.size() - 1) : text;
}

Words shell_words(const std::string& line, const std::string& file) {
  wordexp_t found{};
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread runs yet.
  if (::wordexp(replace_all(replace_all(line, "\r", " "), "\n", " ").c_str(), &found, WRDE_NOCMD) != 0)
    throw InputError(Diagnostic{.where = {file}, .message = "this is no plain command line: " + quote(line)});
  Words words(found.we_wordv, found.we_wordv + found.we_wordc);
  ::wordfree(&found);
  return words;
}

} // namespace kiln::cli::init
