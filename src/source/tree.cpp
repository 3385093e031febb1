#include "src/source/tree.hpp"

#include "src/source/lexer.hpp"
#include "src/support/input.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace kiln::source {
namespace {

namespace fs = std::filesystem;

/// Drops a byte-order mark. To a compiler a lone carriage return ends a line, so it becomes a line feed.
std::string plain_text(std::string text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  for (std::size_t at = text.find('\r'); at != std::string::npos; at = text.find('\r', at + 1))
    if (text[at + 1] != '\n') text[at] = '\n';
  return text;
}

std::string joined(std::string_view folder, const std::string& name) {
  if (folder.empty() || folder == "." || name.starts_with('/')) return name;
  return std::string(folder) + (folder.ends_with('/') ? "" : "/") + name;
}

std::string_view folder_of(const std::string& path) { return std::string_view(path).substr(0, path.rfind('/') + 1); }

} // namespace

File::File(std::string file_path, std::string content)
    : path(std::move(file_path)), text(std::move(content)), digest(Digest::of(text)), scan(text) {}

const Outline& File::outline() const {
  std::call_once(outlined_, [&] { outline_.emplace(scan); });
  return *outline_;
}

const File* Closure::link(const File* from, const HeaderName& header) const {
  const auto found = links.find({from, header.spelled()});
  return found == links.end() ? nullptr : found->second;
}

bool Closure::names(std::string_view identifier) const {
  return std::ranges::any_of(files, [&](const File* file) { return file->scan.names(identifier); });
}

bool Closure::pastes() const {
  return std::ranges::any_of(files,
                             [](const File* file) { return file->scan.code().find("##") != std::string_view::npos; });
}

bool Closure::has_macro_for(std::string_view code, std::string_view word) const {
  const Tokens tokens = tokenize(code, true);
  const auto is_that_macro = [&](const Directive& d) {
    return d.keyword == "define" && d.rest.find(word) != std::string::npos && std::ranges::count(tokens, d.macro()) > 0;
  };
  return std::ranges::any_of(
      files, [&](const File* other) { return std::ranges::any_of(other->scan.directives(), is_that_macro); });
}

std::string program_header_name(const Program& program) { return program.name() + "/program.hpp"; }

std::string program_header(const Program& program) {
  return "// Written by kiln_add_program.\n#pragma once\n\n#include <kiln/program.hpp>\n\nnamespace " + program.name() +
         " {\n[[nodiscard]] kiln::Program program();\n} // namespace " + program.name() + "\n";
}

std::string wrapper_name(const Program& program) { return program.name() + "/params.hpp"; }

Tree::Tree(Program program)
    : program_(std::move(program)), sources_(params::sources_of(program_)), wrapper_name_(wrapper_name(program_)) {
  for (const detail::EmbeddedFile& file : sources_.files) embedded_.emplace(file.path, &file);
}

std::string Tree::shown(const std::string& path) const {
  if (path.starts_with('<')) return path;
  return (sources_.defaults.parent_path() / path).lexically_normal();
}

Location Tree::locate(const File& file, std::size_t offset) const {
  const std::size_t line_start = std::string_view(file.text).substr(0, offset).rfind('\n') + 1;
  return {shown(file.path), file.scan.line_at(offset), static_cast<int>(offset - line_start) + 1};
}

const File* Tree::keep(Content content) {
  auto& [identity, path, in_memory, from_disk] = content;
  std::string text = plain_text(in_memory.empty() ? std::move(from_disk) : std::string(in_memory));
  // One File for each real file, however it is reached: `#pragma once` depends on it. Some network file systems
  // give every file the same number, so the content has to agree too.
  for (auto [known, end] = files_.equal_range(identity); known != end; ++known)
    if (known->second->text == text) return known->second.get();
  if (text.find('\0') != std::string::npos)
    throw InputError(Diagnostic{.where = {.file = shown(path)},
                                .message = "this is not a text file that a compiler reads; save it as UTF-8"});
  return files_.emplace(identity, std::make_unique<File>(std::move(path), std::move(text)))->second.get();
}

std::optional<Tree::Content> Tree::read_embedded(const std::string& path) const {
  const auto found = embedded_.find(path);
  if (found == embedded_.end()) return std::nullopt;
  // The entry at `identity` has the name that the file had on disk.
  const auto index = static_cast<std::size_t>(found->second->identity);
  return Content{{0, index}, std::string(sources_.files[index].path), found->second->text};
}

std::optional<Tree::Content> Tree::read_from_memory(const std::string& path) const {
  if (sources_.in_memory.empty()) return std::nullopt;
  const auto found = sources_.in_memory.find((sources_.folder / path).lexically_normal());
  if (found == sources_.in_memory.end()) return std::nullopt;
  const auto number = static_cast<std::uint64_t>(std::distance(sources_.in_memory.begin(), found));
  return Content{{~std::uint64_t{0}, number}, fs::path(path).lexically_normal(), found->second};
}

std::optional<Tree::Content> Tree::read_from_disk(const std::string& path) const {
  struct stat status{};
  std::optional<std::string> text = read_file(joined(sources_.folder.native(), path), &status, input::source.bytes);
  if (!text) {
    if (errno == EFBIG) input::source.refuse(shown(path));
    if (errno == ENOENT || errno == ENOTDIR || errno == EISDIR) return std::nullopt;
    throw InputError(Diagnostic{.where = {.file = shown(path)}, .message = "cannot read it: " + errno_text(errno)});
  }
  std::string name = path;
  if (path.find("./") != std::string::npos) {
    // Through a symbolic link, `a/../b` is not `b`.
    struct stat other{};
    const fs::path shorter = fs::path(path).lexically_normal();
    if (::stat((sources_.folder / shorter).c_str(), &other) == 0 && other.st_ino == status.st_ino &&
        other.st_dev == status.st_dev)
      name = shorter;
  }
  return Content{{status.st_ino, status.st_dev}, std::move(name), {}, std::move(*text)};
}

std::optional<Tree::Content> Tree::read(const std::string& path) {
  reads_.paths.push_back(path);
  Digest& answer = reads_.answers.emplace_back(); // It stays zero if the file cannot be read.
  std::optional<Content> content = sources_.embedded ? read_embedded(path) : read_from_memory(path);
  if (!content && !sources_.embedded) content = read_from_disk(path);
  // Which paths lead to one file matters. Its inode's number does not.
  const std::size_t first =
      content ? first_reads_.try_emplace(content->identity, reads_.paths.size()).first->second : 0;
  answer = Digest::of(std::to_string(first));
  if (content) answer = answer.then(content->path).then(content->in_memory).then(content->from_disk);
  return content;
}

const File* Tree::open(const std::string& path) {
  if (const auto known = lookups_.find(path); known != lookups_.end()) return known->second;
  std::optional<Content> content = read(path);
  return lookups_[path] = content ? keep(std::move(*content)) : nullptr;
}

bool Tree::are_unchanged(const Program& program, const Reads& reads) {
  Tree tree(program);
  const auto answer_to = [&](const std::string& path) {
    try {
      tree.read(path);
      return tree.reads_.answers.back();
    } catch (const InputError&) {
      return Digest{};
    }
  };
  for (std::size_t at = 0; at < reads.paths.size(); ++at)
    if (answer_to(reads.paths[at]) != reads.answers[at]) return false;
  return std::ranges::none_of(reads.missing_folders, std::bind_front(&Tree::may_have_folder, &tree));
}

std::vector<std::string_view> Tree::angle_folders(const Options& options) const {
  std::vector<std::string_view> folders(sources_.include_dirs.begin(), sources_.include_dirs.end());
  folders.insert(folders.end(), options.include_dirs.begin() + static_cast<std::ptrdiff_t>(options.quote_dirs),
                 options.include_dirs.end());
  return folders;
}

bool Tree::has_folders(const Options& options) const { return !angle_folders(options).empty(); }

bool Tree::may_have_folder(const std::string& path) const {
  return sources_.embedded || !sources_.in_memory.empty() ||
         ::access(joined(sources_.folder.native(), path).c_str(), F_OK) == 0;
}

const std::map<std::string, std::string>& Tree::serve(const Options& options, const std::string& asked) {
  const std::vector<std::string_view> folders = angle_folders(options);
  Digest key = Digest::of(asked);
  for (const std::string_view folder : folders) key = key.then(folder);
  const auto [known, is_new] = served_.try_emplace(key);
  if (!is_new) return known->second;
  const std::vector<std::string_view> names = split(asked, '\n');
  for (const std::string_view folder : folders) {
    // A toolkit asks for a thousand names, in a few top folders that no program has. The names are sorted.
    std::string_view lacking;
    for (const std::string_view name : names) {
      if (name.empty() || name.starts_with("kiln/") || (!lacking.empty() && name.starts_with(lacking))) continue;
      const std::string_view top = name.substr(0, name.find('/') + 1);
      std::string path = joined(folder, std::string(name));
      try {
        if (open(path) != nullptr) {
          known->second.emplace(name, std::move(path));
        } else if (!top.empty() && !may_have_folder(joined(folder, std::string(top)))) {
          lacking = top;
          reads_.missing_folders.push_back(joined(folder, std::string(top)));
        }
      } catch (const InputError&) {
        continue; // An executable called `random` is no header, and most of these names stand in dead branches.
      }
    }
  }
  return known->second;
}

/// Follows the includes of one source.
class Tree::Walk {
public:
  Walk(Tree& tree, Closure& closure) : tree_(tree), closure_(closure) {}

  void run(const std::string& source, const Discovered& discovered) {
    reach(tree_.open(source), source);
    for (const std::string& name : closure_.options.pre_includes) {
      const HeaderName header{name, true};
      follow({}, header);
      closure_.pre_includes.push_back(closure_.link(nullptr, header));
    }
    for (const auto& [name, path] : tree_.serve(closure_.options, discovered.asked))
      reach(closure_.served[name] = tree_.open(path), path);
    for (std::size_t next = 0; next < visits_.size(); ++next) {
      const Visit visit = visits_[next];
      follow_computed(visit, discovered);
      for (const Directive& directive : visit.file->scan.directives()) {
        if (directive.includes() && directive.headers.empty()) closure_.has_computed_includes = true;
        for (const HeaderName& header : directive.headers) follow(visit, header);
        for (const auto& [offset, length] : directive.header_macros) {
          std::vector<const File*>& users = closure_.include_macros[directive.rest.substr(offset, length)];
          if (std::ranges::count(users, visit.file) == 0) users.push_back(visit.file);
        }
      }
      if (next + 1 == visits_.size() && !closure_.include_macros.empty()) follow_macros();
    }
  }

private:
  /// A file's neighbours are those of the path that led to it, which may be a symbolic link's.
  struct Visit {
    const File* file = nullptr;
    std::string folder{};
  };

  void reach(const File* file, const std::string& path) {
    constexpr std::ptrdiff_t most_paths = 8; // A link to its own folder gives endless ones.
    const bool by_own_name = path == file->path || fs::path(path).lexically_normal() == file->path;
    const std::string_view folder = folder_of(by_own_name ? file->path : path);
    std::ptrdiff_t paths = 0;
    for (const Visit& visit : visits_)
      if (visit.file == file && (visit.folder == folder || ++paths == most_paths)) return;
    if (paths == 0) closure_.files.push_back(file);
    visits_.push_back({file, std::string(folder)});
  }

  /// The file and the path that leads to it.
  std::pair<const File*, std::string> find(const Visit& from, const HeaderName& header) {
    // A copy that `kiln generate` left in an include folder must never stand in for the wrapper.
    if (header.name == tree_.wrapper_name_ || header.name.starts_with("kiln/")) return {};
    const Options& options = closure_.options;
    const auto quoted_end = options.include_dirs.begin() + static_cast<std::ptrdiff_t>(options.quote_dirs);
    std::vector<std::string_view> folders;
    if ((header.quoted && !header.next) || header.name.starts_with('/')) folders.emplace_back(from.folder);
    if (header.quoted) folders.insert(folders.end(), options.include_dirs.begin(), quoted_end);
    std::ranges::copy(tree_.angle_folders(options), std::back_inserter(folders));
    if (header.next) {
      const auto holds_it = [&](std::string_view in) { return tree_.open(joined(in, header.name)) == from.file; };
      folders.erase(folders.begin(), std::find_if(folders.rbegin(), folders.rend(), holds_it).base());
    }
    for (const std::string_view folder : folders) {
      std::string path = joined(folder, header.name);
      if (const File* file = tree_.open(path)) return {file, std::move(path)};
    }
    return {};
  }

  void follow(const Visit& from, const HeaderName& header) {
    const auto [file, path] = find(from, header);
    if (file == nullptr) {
      closure_.outside.insert(header.name);
      return;
    }
    const File* known = closure_.links.try_emplace({from.file, header.spelled()}, file).first->second;
    if (known != file)
      throw InputError(Diagnostic{.where = {.file = tree_.shown(from.file->path)},
                                  .message = "in this file " + header.spelled() + " means both " +
                                             tree_.shown(known->path) + " and " + tree_.shown(file->path),
                                  .notes = {{.message = "one source reaches the file through links in two folders; "
                                                        "make one of them a copy"}}});
    reach(file, path);
  }

  void follow_computed(const Visit& visit, const Discovered& discovered) {
    for (const ComputedInclude& include : discovered.computed) {
      const auto header = include.file == visit.file->path ? HeaderName::parse(include.header) : std::nullopt;
      if (!header) continue;
      follow(visit, *header);
      if (std::ranges::count(closure_.computed, std::pair(visit.file, include)) == 0)
        closure_.computed.emplace_back(visit.file, include);
    }
  }

  void follow_macro(std::string_view macro, std::string_view value) {
    const auto users = closure_.include_macros.find(macro);
    const auto header = users == closure_.include_macros.end() ? std::nullopt : HeaderName::parse(value);
    if (!header) return;
    for (const Visit& visit : std::vector(visits_))
      if (std::ranges::count(users->second, visit.file) > 0) follow(visit, *header);
  }

  void follow_macros() {
    for (const auto& [macro, value] : closure_.options.macros) follow_macro(macro, value);
    for (const File* file : std::vector(closure_.files))
      for (const Directive& d : file->scan.directives())
        if (d.keyword == "define") follow_macro(d.macro(), std::string_view(d.rest).substr(d.macro().size()));
  }

  Tree& tree_;
  Closure& closure_;
  std::vector<Visit> visits_;
};

Closure Tree::closure(const std::string& source, const Location& declared, const std::vector<std::string>& options,
                      const Discovered& discovered) {
  Closure closure{.options = Options(options, declared)};
  if (open(source) == nullptr)
    throw InputError(Diagnostic{.where = declared, .message = "there is no file " + shown(source), .key = "source"});
  Walk(*this, closure).run(source, discovered);
  return closure;
}

} // namespace kiln::source
