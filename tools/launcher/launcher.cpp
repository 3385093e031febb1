#include "tools/launcher/launcher.hpp"

#include "rtc/toolchain/programs.hpp"
#include "src/source/lexer.hpp"
#include "src/support/publish.hpp"
#include "src/support/text.hpp"
#include "tools/launcher/defaults.hpp"
#include "tools/launcher/holding.hpp"
#include "tools/launcher/versions.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>

namespace kiln::launcher {
namespace {

using rtc::append;
using Role = Line::Item::Role;

int run_in_the_open(const Line& line, const Arguments& words) {
  Arguments arguments = line.launchers;
  arguments.push_back(line.compiler);
  append(arguments, words);
  const int status = Child({arguments, remaining_environment()}, {0, 1, 2}).wait().value_or(W_EXITCODE(1, 0));
  return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

std::string in_a_rule(std::string path) {
  return replace_all(replace_all(replace_all(std::move(path), "$", "$$"), " ", "\\ "), "#", "\\#");
}

/// One source on its way to an object.
class Source {
public:
  Source(const Request& request, const Defaults& defaults, const Line& line, const std::string& source,
         const std::filesystem::path& output)
      : request_(request), defaults_(defaults), line_(line), output_(output), targets_(targets_of(line, source)) {
    namespace fs = std::filesystem;
    record_ = {.defaults_name = request.defaults,
               .defaults = Digest::of(defaults.text()),
               .command = {targets_.kind, line.compiler,
                           line.value_of({"-ccbin", "--compiler-bindir"})
                               .value_or(line.is_nvcc ? environment("NVCC_CCBIN").value_or("") : ""),
                           fs::current_path(), source},
               .architectures = targets_.architectures};
    if (std::string& host = record_.command.host_compiler; !host.empty())
      host = rtc::host_compiler_in({"-ccbin", has(host, "/") ? fs::absolute(host).string() : host});
    // A compile and link in one has its objects in a temporary folder.
    const fs::path near = line.job == Line::Job::objects ? output : fs::path(line.value_of({"-o"}).value_or("a.out"));
    record_.generated = defaults.write_headers(
        near.native().starts_with("/dev/") ? fs::current_path() : fs::absolute(near).parent_path(), targets_, source);
    values_ = emit::baked_values(defaults.for_targets(targets_.all).front(), source);
    first_ = {"-I" + record_.generated};
    if (!targets_.all.empty() || std::ranges::any_of(values_, &emit::Baked::is_macro))
      append(first_, {"-include", fmt::format("{}/{}", record_.generated, emit::prefix_header)});
    if (targets_.kind == Command::Kind::hipcc) append(first_, {"-Xclang", "-fembed-bitcode=all"});
    record_.command.flags = first_;
    for (const std::string& flag : line.words_of({Role::flag})) {
      if (source::is_any(flag, {"-dc", "--device-c"})) record_.command.flags.emplace_back("-rdc=true");
      if (!source::is_any(flag, {"-dc", "--device-c", "-dw", "--device-w"})) record_.command.flags.push_back(flag);
    }
  }

  /// The command as it is, with the headers.
  [[nodiscard]] int run_unrecorded(const Arguments& words) const {
    Arguments all = first_;
    append(all, words);
    return run_in_the_open(line_, all);
  }

  void refuse_if_it_reads() {
    if (read_texts(); !record_.reads.empty())
      throw InputError(Diagnostic{.where = {record_.command.source},
                                  .message = "this reads " + abridge(record_.reads) +
                                             ", and an override can only reach an object; compile it with -c"});
  }

  int compile(Arguments words) {
    try {
      read_texts();
    } catch (const Rejection& rejection) {
      if (const int code = run_unrecorded(words); code != 0) return code;
      std::filesystem::remove(output_);
      throw Error("the compiler cannot list the headers of " + record_.command.source + ":\n" + rejection.log);
    }
    const bool is_plain = targets_.all.empty() && record_.reads.empty() &&
                          !texts_->includes_generated(defaults_.program().name() + "/value.hpp");
    append(words, targets_.for_their_ir);
    if (!record_.reads.empty()) add_flags_for_comparing(words);
    if (const int code = run_unrecorded(words); code != 0) return code;
    name_defaults_in_dependencies();
    if (!is_plain && std::filesystem::is_regular_file(output_)) add_record();
    return 0;
  }

private:
  void read_texts() {
    const Headers headers = headers_of(record_.command, targets_.all);
    std::vector<std::string> folders = record_.include_folders = headers.folders;
    for (const Line::Item& item : line_.items)
      if (source::is_any(item.name, {"-I", "--include-path", "-isystem", "-iquote"}) && !item.value.starts_with('/'))
        folders.push_back(record_.include_folders.emplace_back(record_.command.folder + '/' + item.value));
    texts_.emplace(headers, folders, record_.generated);
    texts_->check_macros(values_, record_.command, targets_.all);
    record_.reads = texts_->reads(values_, line_.words_of({Role::flag}),
                                  texts_->includes_generated(defaults_.program().name() + "/params.hpp"));
  }

  /// So that two compiles of it can be compared, and give their private symbols the same names.
  void add_flags_for_comparing(Arguments& words) {
    const Command& command = record_.command;
    const std::string unit =
        Digest::of(command.folder).then(command.source).then(line_.value_of({"-o"}).value_or("")).hex().substr(0, 16);
    Arguments flags{command.for_the_host("-ffunction-sections"), command.for_the_host("-fdata-sections")};
    if (command.kind != Command::Kind::hipcc || has(join(command.flags, " "), "-flto"))
      flags.push_back(command.for_the_host("-fno-lto"));
    if (command.kind == Command::Kind::nvcc && !targets_.all.empty()) flags.push_back("-DKILN_UNIT=kiln_unit_" + unit);
    if (command.kind == Command::Kind::hipcc) flags.push_back("-cuid=" + unit);
    append(words, flags);
    append(record_.command.flags, flags);
  }

  /// kiln's headers are made anew for other defaults, so the build has to watch that file in their place.
  void name_defaults_in_dependencies() const {
    if (line_.job != Line::Job::objects || line_.words_of({Role::dependencies}).empty()) return;
    const std::filesystem::path file =
        line_.value_of({"-MF", "--dependency-output"}).value_or(std::filesystem::path(output_).replace_extension(".d"));
    std::optional<std::string> rule = read_file(file);
    if (!rule) return;
    for (const auto& [path, text] : texts_->by_path())
      if (path.starts_with(record_.generated))
        rule = replace_all(*rule, in_a_rule(path), in_a_rule(std::filesystem::absolute(request_.defaults)));
    write_file(file, *rule);
  }

  void add_record() {
    // No build may take it for up to date before it has its record.
    const std::string bytes = read_file(output_).value();
    std::filesystem::remove(output_);
    std::vector<std::string_view> texts{defaults_.text()};
    for (const auto& [path, text] : texts_->by_path()) {
      if (record_.reads.empty()) break;
      if (read_file(path) != text) throw Error(path + " changed while it was being compiled; build again");
      record_.files.push_back({path, rtc::real_path(path), Digest::of(text)});
      texts.emplace_back(text);
    }
    add_versions(record_, rtc::recompile::Object(bytes), defaults_.for_targets(targets_.all, record_.reads),
                 !targets_.all.empty(), *texts_);
    write_with_record(bytes, record_, texts, output_);
  }

  const Request& request_;
  const Defaults& defaults_;
  const Line& line_;
  std::filesystem::path output_;
  Targets targets_;
  Record record_;
  std::vector<emit::Baked> values_;
  Arguments first_; ///< They precede the line's own.
  std::optional<Texts> texts_;
};

std::filesystem::path object_for(const Line& line, const std::filesystem::path& source) {
  return std::filesystem::path(line.value_of({"-odir", "--output-directory"}).value_or("")) /
         line.value_of({"-o", "--output-file"}).value_or(source.filename().replace_extension(".o"));
}

/// The line's words for one of its sources alone.
Arguments words_for(const Line& line, const Line::Item& source) {
  Arguments words;
  for (const Line::Item& item : line.items) {
    const bool is_for_the_link =
        item.role == Role::for_the_link || item.role == Role::output || item.role == Role::dependencies;
    if (item.role == Role::source ? &item == &source : line.job != Line::Job::link || !is_for_the_link)
      append(words, item.words);
  }
  return words;
}

int compile_and_link(const Request& request, const Defaults& defaults, const Line& line) {
  const TemporaryDirectory objects;
  Arguments link;
  for (const Line::Item& item : line.items) {
    if (item.role == Role::source) {
      const std::string object = objects.path() / (std::to_string(link.size()) + ".o");
      Arguments words = words_for(line, item);
      append(words, {"-c", "-o", link.emplace_back(object)});
      if (const int code = Source(request, defaults, line, item.value, object).compile(words); code != 0) return code;
    } else if (!source::is_any(item.name, {"-x", "--x"})) {
      append(link, item.words);
    }
  }
  const bool has_inputs = !line.words_of({Role::source, Role::for_the_link}).empty();
  if (has_inputs && !line.value_of({"-dlink", "--device-link", "-lib", "--lib", "-r"}))
    append(link, request.link_flags);
  return run_in_the_open(line, link);
}

} // namespace

int launch(const Request& request) {
  const Line line(request.command);
  const Defaults defaults(request);
  const Arguments all = line.words_of({Role::flag, Role::source, Role::output, Role::dependencies, Role::target,
                                       Role::for_the_link, Role::for_this_run});
  try {
    if (line.job == Line::Job::link) return compile_and_link(request, defaults, line);
    if (line.words_of({Role::source}).empty()) return run_in_the_open(line, all);
    for (const Line::Item& item : line.items) {
      if (item.role != Role::source) continue;
      Source source(request, defaults, line, item.value, object_for(line, item.value));
      if (line.job == Line::Job::other_code) source.refuse_if_it_reads();
      const Arguments words = words_for(line, item);
      if (const int code = line.job == Line::Job::objects ? source.compile(words) : source.run_unrecorded(words);
          code != 0)
        return code;
    }
  } catch (const Rejection& rejection) {
    fmt::print(stderr, "{}", rejection.log);
    return 1;
  }
  return 0;
}

} // namespace kiln::launcher
