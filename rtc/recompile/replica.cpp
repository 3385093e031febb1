#include "rtc/recompile/replica.hpp"

#include "rtc/cuda/flags.hpp"
#include "rtc/toolchain/programs.hpp"
#include "src/emit/attached.hpp"
#include "src/support/text.hpp"

#include <sys/wait.h>

#include <algorithm>

namespace kiln::rtc::recompile {
namespace {

namespace fs = std::filesystem;

std::string in_normal_form(std::string_view path) { return (fs::path(path) / "").lexically_normal(); }

// On the host, nvcc gives each `__device__` function a body with a variable `___`. This makes those bodies refer to a
// symbol, and keeps them from being inlined into other code. The condition holds only for the last step.
constexpr std::string_view stub_marker = R"(#if defined(__cplusplus) && !defined(__CUDACC__)
struct kiln_stub_type {
  __attribute__((returns_twice)) kiln_stub_type& operator=(int);
  template <class kiln_type> operator kiln_type() const;
};
extern kiln_stub_type kiln_stub_mark;
#define ___ kiln_stub = kiln_stub_mark
#endif
)";

/// None of these changes what the code does, or a predefined macro. Instrumentation of variables would keep unused
/// constants, and name temporary files. Merged literals can be told apart.
void add_flags_for_host_code(const Command& command, bool for_lines, Arguments& arguments) {
  for (std::string& flag : arguments)
    for (const char* coverage : {"--coverage", "-coverage"})
      if (flag.starts_with('-') && (flag == coverage || has_any(flag, {"Xcompiler", "compiler-options", ","})))
        flag = replace_all(flag, coverage, "-fno-profile-arcs");
  if (command.kind == Command::Kind::nvcc) arguments.emplace_back("-Xcompiler=-include,kiln-stubs.h");
  if (command.kind == Command::Kind::nvcc && for_lines) arguments.emplace_back("-O0");
  Arguments flags{"--param=asan-globals=0", "-fmerge-constants", "-fno-profile-arcs", "-fno-test-coverage",
                  "-fno-profile-generate"};
  // objdump 2.40 names the wrong files in version 5.
  if (for_lines) append(flags, {"-O0", "-gdwarf-4", "-g1"});
  for (const std::string& flag : flags) arguments.push_back(command.for_the_host(flag));
}

} // namespace

Replica::Replica(const Record& record, Texts texts, Toolchain compiler, std::chrono::milliseconds time_limit)
    : record_(record), texts_(std::move(texts)), compiler_(std::move(compiler)), time_limit_(time_limit),
      root_(fs::canonical(folder_.path()) / "root") {
  for (const Record::File& file : record.files) paths_.insert(in_normal_form(file.path));
  for (const std::string& folder : record.include_folders) {
    paths_.insert(in_normal_form(folder));
    fs::create_directories(place_of(folder));
  }
  fs::create_directories(place_of(record.command.folder));
  std::set<std::string_view> written;
  for (const Record::File& file : record.files) {
    if (!written.insert(file.real).second) continue;
    write_compiler_input(place_of(file.real), with_quoted_paths_moved(text_of(file)));
    // For `#pragma once`, g++ takes two files with the same text and time for one.
    fs::last_write_time(place_of(file.real), fs::file_time_type::clock::now() - std::chrono::minutes(written.size()));
  }
  for (const Record::File& file : record.files) {
    fs::create_directories(place_of(file.path).parent_path());
    if (!fs::exists(place_of(file.path))) fs::create_hard_link(place_of(file.real), place_of(file.path));
  }
}

fs::path Replica::place_of(const std::string& path) const {
  if (!path.starts_with('/') || (fs::path(path).relative_path().lexically_normal() / "").native().starts_with("../"))
    throw Error("the sources that the application holds have the path " + path + ", which kiln cannot follow");
  return root_ + path;
}

/// An `#include` may spell out an absolute path, or a macro for it.
std::string Replica::with_quoted_paths_moved(std::string text) const {
  for (std::size_t at = 1; (at = text.find('/', at)) != text.npos; ++at) {
    if (text[at - 1] != '"' && text[at - 1] != '<') continue;
    const std::string path = text.substr(at, text.find_first_of("\">\n", at) - at);
    if (std::ranges::count(record_.files, path, &Record::File::path) == 0) continue;
    text.insert(at, root_);
    at += root_.size();
  }
  return text;
}

std::string Replica::with_paths_moved(const std::string& flag) const {
  if (flag.starts_with("-D")) return with_quoted_paths_moved(flag);
  std::string moved;
  std::string_view rest = flag;
  // A flag may have several: `-Xcompiler=-I/a,-isystem/b`.
  for (std::size_t start = 0; (start = rest.find('/')) != rest.npos;) {
    const std::string_view before = rest.substr(0, start);
    const std::string_view item = before.substr(before.find_last_of(",=") + 1);
    const std::string_view path = rest.substr(start, rest.find(',', start) - start);
    const bool is_absolute = item.empty() || (item.starts_with('-') && !has(item, "."));
    const bool is_held = paths_.contains(in_normal_form(path)) || before.ends_with("prefix-map=");
    moved.append(before).append(is_absolute && is_held ? root_ : "").append(path);
    rest.remove_prefix(start + path.size());
  }
  return moved.append(rest);
}

Finished Replica::run(Arguments arguments) const {
  Arguments variables = environment_of(compiler_);
  variables.emplace_back("SOURCE_DATE_EPOCH=0"); // Two compiles of `__TIME__` have to agree.
  return kiln::run({.arguments = std::move(arguments),
                    .environment = variables,
                    .directory = place_of(record_.command.folder),
                    .time_limit = time_limit_});
}

Object Replica::compile(const Settings& values, const std::string& target, Purpose purpose) const {
  const Command& command = record_.command;
  const fs::path folder = place_of(command.folder);
  for (const auto& [name, text] : emit::attached_headers(values, {}, command.source, record_.architectures))
    write_compiler_input(place_of(record_.generated) / name, text);

  const std::string prefix_map = "-ffile-prefix-map=" + root_ + "=";
  write_compiler_input(folder / "kiln-flags.txt", cuda::response_file({prefix_map}));
  write_compiler_input(folder / "kiln-stubs.h", stub_marker);
  Arguments arguments{compiler_.path};
  append(arguments, compiler_.options);
  append(arguments, {"-w", command.kind == Command::Kind::nvcc ? "-Xcompiler=@kiln-flags.txt" : prefix_map});
  for (const std::string& flag : command.flags) arguments.push_back(with_paths_moved(flag));
  append(arguments, command.flags_for(target));
  // nvcc then preprocesses for the host and the device at once.
  if (command.kind == Command::Kind::nvcc) arguments.emplace_back("--threads=2");
  if (purpose != Purpose::to_run) add_flags_for_host_code(command, purpose == Purpose::for_lines, arguments);
  append(arguments, {"-c", with_paths_moved(command.source), "-o", "kiln-unit.o"});
  const auto [status, output] = run(arguments);
  if (WIFSIGNALED(status))
    throw Failure(compiler_.path + " passed its time limit, or ended with " + describe_status(status));
  if (status != 0) throw Failure(as_built(output));
  return Object(read_file(folder / "kiln-unit.o").value(), record_.path_hash);
}

std::string Replica::disassemble(const Object& object) const {
  const std::string objdump = in_path("objdump");
  write_compiler_input(place_of(record_.command.folder) / "kiln-unit.o", object.bytes());
  return objdump.empty() ? "" : as_built(run({objdump, "-dlr", "--no-show-raw-insn", "kiln-unit.o"}).output);
}

std::string Replica::as_built(const std::string& text) const { return replace_all(text, root_, ""); }

} // namespace kiln::rtc::recompile
