#include "tools/launcher/line.hpp"

#include "rtc/toolchain/programs.hpp"
#include "src/json/encoding.hpp"
#include "src/source/lexer.hpp"
#include "src/support/command_line.hpp"
#include "src/support/places.hpp"
#include "src/support/process.hpp"
#include "src/support/text.hpp"

#include <unistd.h>

#include <algorithm>

namespace kiln::launcher {
namespace {

namespace fs = std::filesystem;
using source::is_any;

struct Option {
  Role role;
  bool has_value;
  std::string_view names; ///< Between spaces.
};

// Any other word that starts with a dash is a flag, and so is one after it that is no file.
constexpr auto options = std::to_array<Option>({
    {Role::output, true, " -o --output --output-file "},
    {Role::dependencies, true, " -MF -MT -MQ -MJ --dependency-output --dependency-target-name "},
    {Role::dependencies, false,
     " -MD -MMD -MP --generate-dependencies-with-compile --generate-nonsystem-dependencies-with-compile "
     "--generate-dependency-targets "},
    {Role::target, true,
     " -gencode --generate-code -arch --gpu-architecture -code --gpu-code --offload-arch --amdgpu-target "
     "--cuda-gpu-arch "},
    {Role::target, false, " -dlto --dlink-time-opt "},
    {Role::for_the_link, true, " -Xlinker --linker-options -L -l -T -cudart --cudart -cudadevrt --cudadevrt "},
    {Role::for_the_link, false, " -shared --shared -static -rdynamic -pie -no-pie -run --run --hip-link -lib --lib "},
    {Role::for_this_run, true,
     " -keep-dir --keep-dir -time --time -t --threads -ccbin --compiler-bindir -include-pch "},
    {Role::for_this_run, false,
     " -c --compile -E --preprocess -M -MM --generate-dependencies -fsyntax-only -S -ptx --ptx -cubin --cubin -fatbin "
     "--fatbin -optix-ir --optix-ir -cuda --cuda -dryrun --dryrun -keep --keep -save-temps --save-temps -v --verbose "
     "-Winvalid-pch -fdiagnostics-color "
     "-fcolor-diagnostics "},
    {Role::flag, true,
     " -x --x -I -D -U -include --pre-include -imacros -isystem --system-include -iquote -idirafter --include-path "
     "-Xcompiler --compiler-options -Xclang -Xptxas --ptxas-options -Xcudafe -Xpreprocessor -Xassembler -mllvm "
     "-odir --output-directory "},
});

/// Its words become part of the line, so the compiler must not read it too.
Arguments take_variable(const char* variable) {
  Arguments words = split_command(environment(variable).value_or("")).words;
  ::unsetenv(variable);
  return words;
}

void add_expanded(const Arguments& words, Arguments& all, int depth = 0) {
  constexpr int deepest = 16;
  for (auto word = words.begin(); word != words.end(); ++word) {
    std::string files = word->starts_with('@') ? word->substr(1) : "";
    const std::string_view name = split(*word, '=').front();
    if (is_any(name, {"--options-file", "-optf"}) && (name != *word || word + 1 != words.end()))
      files = name == *word ? *++word : word->substr(name.size() + 1);
    if (files.empty()) all.push_back(*word);
    if (!files.empty() && depth == deepest) throw InputError(files + " is a file of options that includes itself");
    for (const std::string_view file : files.empty() ? std::vector<std::string_view>() : split(files, ','))
      add_expanded(split_command(read_text_file(file, "file of options")).words, all, depth + 1);
  }
}

fs::path program_named(const std::string& word) {
  const fs::path path = has(word, "/") ? fs::absolute(word) : rtc::in_path(word);
  return !word.starts_with('-') && rtc::is_program(path) ? path : fs::path();
}

bool has_source_ending(const fs::path& file) {
  return is_any(file.extension().native(), {".cu", ".hip", ".cpp", ".cc", ".cxx", ".c++", ".cp", ".CPP", ".C", ".c"});
}

Line::Item take_item(Arguments::const_iterator& word, Arguments::const_iterator end, bool has_language, bool is_nvcc) {
  Line::Item item{.name = std::string(split(*word, '=').front()), .words = {*word}};
  const std::string& first = *word++;
  std::error_code ignored;
  if (first == "-") throw InputError("kiln cannot compile standard input again; name a file");
  if (!first.starts_with('-')) {
    const bool is_built = is_any(fs::path(first).extension().native(), {".o", ".a", ".so"}) || has(first, ".so.");
    if (has_source_ending(first) || (has_language && !is_built && fs::is_regular_file(first, ignored)))
      return {Role::source, "", first, {first}};
    if (is_built || fs::is_regular_file(first, ignored)) item.role = Role::for_the_link;
    return item;
  }
  // clang's way to a precompiled header. The header itself is named too.
  if (first == "-Xclang" && end - word >= 3 && *word == "-include-pch")
    return {Role::for_this_run, "-include-pch", "", {first, *word++, *word++, *word++}};
  const auto* known =
      std::ranges::find_if(options, [&](const Option& each) { return has(each.names, ' ' + item.name + ' '); });
  if (known != options.end()) {
    item.role = known->role;
    if (item.name != first) item.value = first.substr(item.name.size() + 1);
    if (item.name == first && known->has_value && word != end) item.value = item.words.emplace_back(*word++);
  } else if (first.starts_with("-Wp,-M")) {
    const std::vector<std::string_view> parts = split(first, ',');
    const auto flag =
        std::find_if(parts.begin(), parts.end() - 1, [](auto part) { return is_any(part, {"-MD", "-MMD", "-MF"}); });
    const bool has_file = flag + 1 != parts.end();
    return {Role::dependencies, has_file ? "-MF" : first, std::string(has_file ? flag[1] : ""), {first}};
  } else if (is_any(first.substr(0, 3), {"-MF", "-MT", "-MQ"})) {
    return {Role::dependencies, first.substr(0, 3), first.substr(3), {first}};
  } else if (first.starts_with("-o") && !is_nvcc) {
    return {Role::output, "-o", first.substr(2), {first}};
  } else if (first.starts_with("-L") || first.starts_with("-Wl,") ||
             (first.starts_with("-l") && !is_any(first, {"-lineinfo", "-lto", "-ltoir", "-link"}))) {
    item.role = Role::for_the_link;
  } else if (first.starts_with("-I")) {
    std::tie(item.name, item.value) = std::pair("-I", first.substr(2));
  }
  return item;
}

/// Kokkos's script takes a host compiler's flags. It can show the command that it would run, and splits that at spaces.
Arguments command_behind_wrapper(const std::string& wrapper, const Arguments& arguments) {
  Invocation show{.arguments = {wrapper, "--show"}, .environment = whole_environment()};
  Arguments for_the_rule; // For these it would run nvcc a second time.
  for (auto word = arguments.begin(); word != arguments.end();) {
    const Line::Item item = take_item(word, arguments.end(), false, true);
    rtc::append(item.role == Role::dependencies ? for_the_rule : show.arguments, item.words);
  }
  const auto shown = run(show);
  const std::vector<std::string_view> words = split(split(trim(shown.output), '\n').back(), ' ');
  if (shown.status != 0 || program_named(std::string(words.front())).empty() || words.front().ends_with("nvcc_wrapper"))
    throw InputError(wrapper + " --show names no compiler: " + shown.output);
  Arguments command(words.begin(), words.end());
  rtc::append(command, for_the_rule);
  return command;
}

Line::Job job_of(const Line& line) {
  if (line.value_of({"-E", "--preprocess", "-M", "-MM", "--generate-dependencies", "-fsyntax-only", "-###", "-dryrun",
                     "--dryrun"}) ||
      line.value_of({"-x"}).value_or("").ends_with("-header") ||
      std::ranges::any_of(line.items, [](const auto& item) { return item.value == "-emit-pch"; }))
    return Line::Job::text;
  if (line.value_of({"-S", "-ptx", "--ptx", "-cubin", "--cubin", "-fatbin", "--fatbin", "-optix-ir", "--optix-ir",
                     "-cuda", "--cuda", "--genco", "--cuda-device-only", "--offload-device-only", "-emit-llvm"}))
    return Line::Job::other_code;
  return line.value_of({"-c", "--compile", "-dc", "--device-c", "-dw", "--device-w"}) ? Line::Job::objects
                                                                                      : Line::Job::link;
}

} // namespace

Line::Line(const Arguments& command) {
  auto rest = command.begin();
  for (; rest != command.end(); ++rest) {
    const std::string before = launchers.empty() ? "" : fs::path(launchers.back()).filename().string();
    if (const std::size_t equals = rest->find('=');
        before == "env" && equals != rest->npos && !rest->starts_with('-')) {
      ::setenv(rest->substr(0, equals).c_str(), rest->substr(equals + 1).c_str(), 1);
    } else if (before == "cmake" && *rest == "-E") {
      launchers.pop_back(); // `env` follows.
    } else if (has_source_ending(*rest) || rest->ends_with(".so") || has(*rest, ".so.") ||
               program_named(*rest).empty()) {
      break;
    } else {
      launchers.push_back(program_named(*rest));
    }
  }
  if (launchers.empty())
    throw InputError(command.empty() ? "name the compiler after --, as in: kiln compile app.json -- nvcc -c main.cu"
                                     : "cannot find the compiler " + command.front());
  compiler = launchers.back();
  launchers.pop_back();
  if (fs::path(compiler).filename() == "nvcc_wrapper") {
    Arguments unwrapped = launchers;
    rtc::append(unwrapped, command_behind_wrapper(compiler, {rest, command.end()}));
    *this = Line(unwrapped);
    return;
  }
  is_nvcc = fs::path(compiler).filename() == "nvcc" ||
            has(run({.arguments = {compiler, "--version"}, .environment = whole_environment()}).output,
                "Cuda compilation tools");

  Arguments words;
  if (is_nvcc) add_expanded(take_variable("NVCC_PREPEND_FLAGS"), words);
  add_expanded({rest, command.end()}, words);
  if (is_nvcc) add_expanded(take_variable("NVCC_APPEND_FLAGS"), words);
  if (fs::path(compiler).filename() == "hipcc") add_expanded(take_variable("HIPCC_COMPILE_FLAGS_APPEND"), words);
  const bool is_c = std::ranges::any_of(words, [](const std::string& word) { return word.ends_with(".c"); });
  for (const auto& [variable, flag] :
       {std::pair("CPATH", "-I"), std::pair(is_c ? "C_INCLUDE_PATH" : "CPLUS_INCLUDE_PATH", "-isystem")}) {
    for (const fs::path& folder : paths_in_variable(variable)) rtc::append(words, {flag, folder});
    ::unsetenv(variable);
  }
  bool has_language = false;
  for (auto word = words.cbegin(); word != words.cend();)
    if (const Item& item = items.emplace_back(take_item(word, words.cend(), has_language, is_nvcc));
        is_any(item.name, {"-x", "--x"}))
      has_language = item.value != "none";
  job = job_of(*this);
  if (!is_nvcc && value_of({"-DKOKKOS_DEPENDENCE"}) && value_of({"-arch"}))
    throw InputError(compiler + " has been given nvcc's flags for Kokkos; to use constants with Kokkos, set "
                                "CMAKE_CXX_COMPILER to its nvcc_wrapper");
}

Arguments Line::words_of(std::initializer_list<Item::Role> roles) const {
  Arguments words;
  for (const Item& item : items)
    if (std::ranges::count(roles, item.role) != 0) rtc::append(words, item.words);
  return words;
}

std::optional<std::string> Line::value_of(std::initializer_list<std::string_view> names) const {
  const auto last =
      std::ranges::find_if(items.rbegin(), items.rend(), [&](const Item& item) { return is_any(item.name, names); });
  return last == items.rend() ? std::nullopt : std::optional(last->value);
}

std::optional<std::string> Line::output() const { return value_of({"-o", "--output", "--output-file"}); }

} // namespace kiln::launcher
