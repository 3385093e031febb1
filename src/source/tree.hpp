#pragma once

#include "src/params/resolved.hpp"
#include "src/source/discovered.hpp"
#include "src/source/options.hpp"
#include "src/source/outline.hpp"
#include "src/support/digest.hpp"

#include <map>
#include <mutex>

namespace kiln::source {

/// One of the program's files, read once, so that what is hashed is what is compiled.
class File {
public:
  /// `content` has no byte-order mark, and each of its lines ends in a line feed.
  File(std::string file_path, std::string content);

  /// Made at first use. Thread-safe.
  [[nodiscard]] const Outline& outline() const;

  const std::string path; ///< Relative to the defaults file, unless the user named it absolutely.
  const std::string text;
  const Digest digest;
  const Scan scan;

private:
  mutable std::once_flag outlined_;
  mutable std::optional<Outline> outline_;
};

/// All of the program's files that a source may reach, under any macros.
struct Closure {
  Options options;
  std::vector<const File*> files{}; ///< The source, then the rest in the order found.
  std::vector<const File*> pre_includes{};
  /// What each header name in a file resolves to, by the file and `HeaderName::spelled()`.
  std::map<std::pair<const File*, std::string>, const File*> links{};
  /// The names that none of the program's folders has.
  std::set<std::string> outside{};
  /// The macros that stand for a header's name, each with the files that use it so.
  std::map<std::string, std::vector<const File*>, std::less<>> include_macros{};
  /// Whether an `#include` names a macro, so that a compile may show more files.
  bool has_computed_includes = false;
  std::vector<std::pair<const File*, ComputedInclude>> computed{}; ///< Those that a compile has shown.
  /// The program's files that headers outside it include, by name.
  std::map<std::string, const File*> served{};

  [[nodiscard]] auto begin() const { return files.begin(); }
  [[nodiscard]] auto end() const { return files.end(); }
  [[nodiscard]] const File* link(const File* from, const HeaderName& header) const;
  [[nodiscard]] bool names(std::string_view identifier) const;
  /// Whether a macro may make a name that the text does not have.
  [[nodiscard]] bool pastes() const;
  /// Whether `code` names a macro that any of the files defines with `word` in it.
  [[nodiscard]] bool has_macro_for(std::string_view code, std::string_view word) const;
};

/// All that a tree has asked about the program's files, in order.
struct Reads {
  std::vector<std::string> paths{};
  std::vector<Digest> answers{};              ///< One for each path.
  std::vector<std::string> missing_folders{}; ///< No path in these was tried.
};

void fields(auto& io, Reads& r) { io(r.paths, r.answers, r.missing_folders); }

/// A program's files, on disk or embedded. The compilers cannot say what they read, so kiln follows the
/// includes itself and gives them nothing else. Only the const members are thread-safe.
class Tree {
public:
  explicit Tree(Program program);

  /// Throws InputError, at `declared`, if the source cannot be read.
  [[nodiscard]] Closure closure(const std::string& source, const Location& declared,
                                const std::vector<std::string>& options, const Discovered& discovered = {});
  /// Whether a header outside the program could find one of the program's.
  [[nodiscard]] bool has_folders(const Options& options) const;
  /// Those of `Discovered::asked` that the program's folders have, each with its path.
  [[nodiscard]] const std::map<std::string, std::string>& serve(const Options& options, const std::string& asked);

  /// Null if there is no such file.
  [[nodiscard]] const File* open(const std::string& path);

  /// A file's path as the user would type it.
  [[nodiscard]] std::string shown(const std::string& path) const;
  [[nodiscard]] Location locate(const File& file, std::size_t offset) const;
  /// Every path that was tried, with null for those that do not exist.
  [[nodiscard]] const std::map<std::string, const File*>& lookups() const { return lookups_; }
  [[nodiscard]] const Reads& reads() const { return reads_; }
  /// Whether the files are still what another tree found. It reads each one whole, up to the first change.
  [[nodiscard]] static bool are_unchanged(const Program& program, const Reads& reads);

private:
  class Walk;
  using Identity = std::pair<std::uint64_t, std::uint64_t>;
  struct Content {
    Identity identity{};
    std::string path{};
    std::string_view in_memory{};
    std::string from_disk{};
  };

  [[nodiscard]] std::vector<std::string_view> angle_folders(const Options& options) const;
  [[nodiscard]] bool may_have_folder(const std::string& path) const;
  [[nodiscard]] std::optional<Content> read_embedded(const std::string& path) const;
  [[nodiscard]] std::optional<Content> read_from_memory(const std::string& path) const;
  [[nodiscard]] std::optional<Content> read_from_disk(const std::string& path) const;
  std::optional<Content> read(const std::string& path);
  const File* keep(Content content);

  Program program_;
  const params::Sources& sources_;
  std::string wrapper_name_;
  std::map<std::string_view, const detail::EmbeddedFile*> embedded_;
  std::multimap<Identity, std::unique_ptr<File>> files_;
  std::map<std::string, const File*> lookups_;
  std::map<Digest, std::map<std::string, std::string>> served_;
  Reads reads_;
  std::map<Identity, std::size_t> first_reads_;
};

/// `NAME/program.hpp`, which the host code beside a kernel may include, and its text.
[[nodiscard]] std::string program_header_name(const Program& program);
[[nodiscard]] std::string program_header(const Program& program);
/// `NAME/params.hpp`
[[nodiscard]] std::string wrapper_name(const Program& program);

} // namespace kiln::source
