#include "tools/launcher/launcher.hpp"

#include "rtc/toolchain/programs.hpp"
#include "src/source/lexer.hpp"
#include "src/support/process.hpp"
#include "src/support/publish.hpp"
#include "src/support/text.hpp"
#include "tools/launcher/defaults.hpp"
#include "tools/launcher/holding.hpp"
#include "tools/launcher/versions.hpp"

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

namespace kiln::launcher {
namespace {

namespace fs = std::filesystem;
using rtc::append;
using Items = std::vector<Line::Item>;

int run_in_the_open(const Line& line, const Arguments& words, int output = STDOUT_FILENO) {
  Arguments arguments = line.launchers;
  arguments.push_back(line.compiler);
  append(arguments, words);
  const int status =
      Child({arguments, whole_environment()}, {STDIN_FILENO, output, STDERR_FILENO}).wait().value_or(W_EXITCODE(1, 0));
  return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

std::string in_a_rule(std::string path) {
  return replace_all(replace_all(replace_all(std::move(path), "$", "$$"), " ", "\\ "), "#", "\\#");
}

std::string host_compiler_of(const Line& line) {
  const std::string named = line.value_of({"-ccbin", "--compiler-bindir"})
                                .value_or(line.is_nvcc ? environment("NVCC_CCBIN").value_or("") : "");
  return rtc::host_compiler_in({"-ccbin", has(named, "/") ? fs::absolute(named).string() : named});
}

/// Where `-MD` and its like write; empty if the line has none.
fs::path rule_file_of(const Line& line, fs::path output) {
  if (line.words_of({Role::dependencies}).empty()) return {};
  return line.value_of({"-MF", "--dependency-output"}).value_or(output.replace_extension(".d"));
}

/// One source on its way to an object.
class Source {
public:
  Source(const Defaults& defaults, const Line& line, const std::string& source, fs::path output)
      : defaults_(defaults), line_(line), output_(std::move(output)), targets_(targets_of(line, source)) {
    // A compile and link in one has its objects in a temporary folder.
    const fs::path near = line.job == Line::Job::objects ? output_ : fs::path(line.output().value_or(""));
    // nvcc takes fewer characters in a flag than the working directory may have.
    headers_ = defaults.write_headers(near.native().starts_with("/dev/") ? "" : near.parent_path(), targets_, source);
    record_ = {.defaults_name = params::sources_of(defaults.program()).defaults,
               .defaults = Digest::of(defaults.text()),
               .command = {targets_.kind, line.compiler, host_compiler_of(line), fs::current_path(), source},
               .generated = fs::current_path() / headers_,
               .architectures = targets_.architectures};
    values_ = emit::baked_values(defaults.for_targets(targets_.all).front(), source);
    for (const std::string& flag : line.words_of({Role::flag})) {
      if (source::is_any(flag, {"-dc", "--device-c"})) record_.command.flags.emplace_back("-rdc=true");
      if (!source::is_any(flag, {"-dc", "--device-c", "-dw", "--device-w"})) record_.command.flags.push_back(flag);
    }
    put_first({"-I" + headers_});
    if (targets_.kind == Command::Kind::hipcc) put_first({"-Xclang", "-fembed-bitcode=all"});
    if (!targets_.all.empty() || std::ranges::any_of(values_, &emit::Baked::is_macro)) add_prefix();
  }

  /// The command as it is, with the headers.
  [[nodiscard]] int run_unrecorded(const Items& items, const Arguments& more = {}, int output = STDOUT_FILENO) const {
    Arguments words = first_;
    // A precompiled header could hold other defaults.
    for (const Line::Item& item : items)
      if (!has_prefix_ || !source::is_any(item.name, {"-include-pch", "-Winvalid-pch"})) append(words, item.words);
    append(words, more);
    return run_in_the_open(line_, words, output);
  }

  /// For what makes no object, but perhaps a rule for make.
  [[nodiscard]] int run_for_text(const Items& items) const {
    const bool makes_a_rule = line_.value_of({"-M", "-MM", "--generate-dependencies"}).has_value();
    const fs::path file = makes_a_rule ? line_.value_of({"-MF"}).value_or(line_.output().value_or(""))
                                       : rule_file_of(line_, output_).string();
    if (makes_a_rule && file.empty()) {
      const Descriptor rule = memory_file("rule");
      const int code = run_unrecorded(items, {}, rule.get());
      fmt::print("{}", with_defaults_named(read_file(fmt::format("/proc/self/fd/{}", rule.get())).value_or("")));
      return code;
    }
    const int code = run_unrecorded(items);
    name_defaults_in(file);
    return code;
  }

  void refuse_if_it_reads() {
    if (read_texts(); !record_.reads.empty())
      throw InputError(Diagnostic{.where = {record_.command.source},
                                  .message = "this reads " + abridge(record_.reads) +
                                             ", and an override can only reach an object; compile it with -c"});
  }

  [[nodiscard]] int compile(const Items& items, Arguments more, const fs::path& rule) {
    try {
      read_texts();
    } catch (const Rejection& rejection) {
      if (const int code = run_unrecorded(items, more); code != 0) return code;
      if (fs::is_regular_file(output_)) fs::remove(output_);
      throw Error("the compiler cannot list the headers of " + record_.command.source + ":\n" + rejection.log);
    }
    const bool is_plain = targets_.all.empty() && record_.reads.empty() &&
                          !texts_->includes_generated(defaults_.program().name() + "/value.hpp");
    if (!is_plain && !has_prefix_) add_prefix();
    append(more, targets_.for_their_ir);
    // The record goes into a plain object.
    if (!is_plain && has(join(record_.command.flags, " "), "-flto"))
      more.push_back(record_.command.flags.emplace_back(record_.command.for_the_host("-fno-lto")));
    if (!record_.reads.empty()) {
      refuse_hidden_flags(record_.command, targets_);
      add_flags_for_comparing(more);
    }
    if (const int code = run_unrecorded(items, more); code != 0) {
      hint_at_a_namesake();
      return code;
    }
    name_defaults_in(rule);
    if (!is_plain && !fs::is_other(output_)) add_record();
    return 0;
  }

private:
  void put_first(const Arguments& flags) {
    first_.insert(first_.begin(), flags.begin(), flags.end());
    record_.command.flags.insert(record_.command.flags.begin(), flags.begin(), flags.end());
  }

  /// Programs are often named after their main kernel, and the compiler then speaks only of a redeclaration.
  void hint_at_a_namesake() const {
    const std::string& name = defaults_.program().name();
    const auto has_namesake = [&](const auto& file) { return has(file.second, "void " + name + "("); };
    if (std::ranges::any_of(texts_->by_path(), has_namesake))
      fmt::print(stderr, "{}: note: \"name\" is a C++ namespace, so no global function can be called {} too\n",
                 record_.defaults_name, name);
  }

  void add_prefix() {
    put_first({"-include", fmt::format("{}/{}", headers_, emit::prefix_header)});
    has_prefix_ = true;
  }

  void read_texts() {
    const Headers headers = headers_of(record_.command, targets_.all);
    std::vector<std::string> folders = record_.include_folders = headers.folders;
    for (const Line::Item& item : line_.items)
      if (source::is_any(item.name, {"-I", "--include-path", "-isystem", "-iquote"}) && !item.value.starts_with('/'))
        folders.push_back(record_.include_folders.emplace_back(record_.command.folder + '/' + item.value));
    folders.push_back(record_.include_folders.emplace_back(record_.generated));
    texts_.emplace(headers, folders, record_.generated);
    texts_->check_macros(values_, record_.command, targets_.all);
    record_.reads = texts_->reads(values_, line_.words_of({Role::flag}),
                                  texts_->includes_generated(defaults_.program().name() + "/params.hpp"));
  }

  /// So that two compiles of it can be compared, and give their private symbols the same names.
  void add_flags_for_comparing(Arguments& words) {
    const Command& command = record_.command;
    const std::string unit =
        Digest::of(command.folder).then(command.source).then(line_.output().value_or("")).hex().substr(0, 16);
    Arguments flags{command.for_the_host("-ffunction-sections"), command.for_the_host("-fdata-sections")};
    if (!targets_.all.empty()) flags.push_back("-DKILN_UNIT=kiln_unit_" + unit);
    if (command.kind == Command::Kind::hipcc) flags.push_back("-cuid=" + unit);
    append(words, flags);
    append(record_.command.flags, flags);
  }

  /// kiln's headers are made anew for other defaults, so the build has to watch that file in their place.
  [[nodiscard]] std::string with_defaults_named(std::string rule) const {
    const std::string defaults = in_a_rule(fs::absolute(record_.defaults_name));
    for (const fs::directory_entry& header : fs::recursive_directory_iterator(headers_))
      for (const std::string& spelled :
           {fs::absolute(header).string(), "./" + header.path().string(), header.path().string()})
        if (header.is_regular_file()) rule = replace_all(std::move(rule), in_a_rule(spelled), defaults);
    return rule;
  }

  void name_defaults_in(const fs::path& rule) const {
    if (fs::is_regular_file(rule)) write_file(rule, with_defaults_named(read_file(rule).value()));
  }

  void add_record() {
    const std::optional<std::string> bytes = read_file(output_);
    if (!bytes) throw InputError("kiln cannot find the object " + output_.string() + "; name it with -o FILE");
    // No build may take it for up to date before it has its record.
    fs::remove(output_);
    std::vector<std::string_view> texts{defaults_.text()};
    for (const auto& [path, text] : texts_->by_path()) {
      if (record_.reads.empty()) break;
      if (read_file(path) != text) throw Error(path + " changed while it was being compiled; build again");
      record_.files.push_back({path, rtc::real_path(path), Digest::of(text)});
      texts.emplace_back(text);
    }
    add_versions(record_, rtc::recompile::Object(*bytes), defaults_.for_targets(targets_.all, record_.reads),
                 !targets_.all.empty(), *texts_);
    write_with_record(*bytes, record_, texts, defaults_.targets_not_served(record_, !targets_.all.empty()), output_);
  }

  const Defaults& defaults_;
  const Line& line_;
  fs::path output_;
  Targets targets_;
  std::string headers_; ///< Their folder, as the compiler is given it.
  Record record_;
  std::vector<emit::Baked> values_;
  Arguments first_; ///< They precede the line's own.
  bool has_prefix_ = false;
  std::optional<Texts> texts_;
};

fs::path object_for(const Line& line, const fs::path& source) {
  return fs::path(line.value_of({"-odir", "--output-directory"}).value_or("")) /
         line.output().value_or(source.filename().replace_extension(".o"));
}

/// The line's items for one of its sources alone.
Items items_for(const Line& line, const Line::Item& source) {
  Items items;
  std::ranges::copy_if(line.items, std::back_inserter(items), [&](const Line::Item& item) {
    const bool is_for_the_link =
        item.role == Role::for_the_link || item.role == Role::output || item.role == Role::dependencies;
    return item.role == Role::source ? &item == &source : line.job != Line::Job::link || !is_for_the_link;
  });
  return items;
}

int compile_and_link(const Request& request, const Defaults& defaults, const Line& line) {
  const TemporaryDirectory objects;
  const std::string output = line.output().value_or("a.out");
  const fs::path rule = objects.path() / "rule";
  const fs::path rule_file = line.words_of({Role::source}).empty() ? "" : rule_file_of(line, output);
  std::string rules;
  Arguments link;
  for (const Line::Item& item : line.items) {
    if (item.role != Role::source) {
      if (!source::is_any(item.name, {"-x", "--x"}) && (item.role != Role::dependencies || rule_file.empty()))
        append(link, item.words);
      continue;
    }
    if (std::error_code missing; fs::equivalent(item.value, output, missing))
      throw InputError("the output would replace the source " + item.value);
    const fs::path object = objects.path() / std::to_string(link.size()) / fs::path(item.value).stem().concat(".o");
    fs::create_directory(object.parent_path());
    Arguments more{"-c", "-o", link.emplace_back(object)};
    if (!rule_file.empty())
      append(more, {line.value_of({"-MMD"}) ? "-MMD" : "-MD", "-MP", "-MF", rule, "-MT",
                    line.value_of({"-MT"}).value_or(in_a_rule(output))});
    if (const int code = Source(defaults, line, item.value, object).compile(items_for(line, item), more, rule);
        code != 0)
      return code;
    rules += read_file(rule).value_or("");
  }
  if (!rule_file.empty()) write_file(rule_file, rules);
  const bool has_inputs = !line.words_of({Role::source, Role::for_the_link}).empty();
  if (has_inputs && !line.value_of({"-dlink", "--device-link", "-lib", "--lib", "-r"}))
    for (const std::string& flag : request.link_flags) // nvcc hands the linker's own to a shell.
      link.push_back(line.is_nvcc && flag.starts_with("-rpath=") ? '"' + flag + '"' : flag);
  return run_in_the_open(line, link);
}

/// The request's, or else those that nvcc's flags name beside a source that has no device code.
std::vector<std::string> selectors_for(const Request& request, const Line& line) {
  if (!request.targets.empty() || !line.is_nvcc || line.words_of({Role::target}).empty() ||
      line.words_of({Role::source}).empty())
    return request.targets;
  std::vector<std::string> names;
  Line as_cuda = line;
  as_cuda.items.push_back({.words = {"-x", "cu"}});
  std::erase_if(as_cuda.items, [](const Line::Item& item) { return source::is_any(item.name, {"-x", "--x"}); });
  for (const Target& target : targets_of(as_cuda, line.words_of({Role::source}).front()).all)
    names.push_back(target.name());
  return names;
}

int run_line(const Request& request, const Line& line) {
  const Defaults defaults(request, selectors_for(request, line));
  if (line.job == Line::Job::link) return compile_and_link(request, defaults, line);
  const std::size_t sources = line.words_of({Role::source}).size();
  if (sources == 0)
    return run_in_the_open(line, line.words_of({Role::flag, Role::output, Role::dependencies, Role::target,
                                                Role::for_the_link, Role::for_this_run}));
  if (sources > 1 && line.output()) throw InputError("-o names one output, and the command has several sources");
  for (const Line::Item& item : line.items) {
    if (item.role != Role::source) continue;
    const fs::path object = object_for(line, item.value);
    Source source(defaults, line, item.value, object);
    if (line.job == Line::Job::other_code) source.refuse_if_it_reads();
    const Items items = items_for(line, item);
    const int code = line.job == Line::Job::objects ? source.compile(items, {}, rule_file_of(line, object))
                                                    : source.run_for_text(items);
    if (code != 0) return code;
  }
  return 0;
}

} // namespace

int launch(const Request& request) try {
  Line line(request.command);
  std::erase_if(line.items,
                [&](const Line::Item& item) { return item.name == "-I" && item.value == request.copy_for_editors; });
  return run_line(request, line);
} catch (const Rejection& rejection) {
  fmt::print(stderr, "{}", rejection.log);
  return 1;
}

} // namespace kiln::launcher
