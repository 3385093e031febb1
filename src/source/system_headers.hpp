#pragma once

#include "src/source/scan.hpp"

#include <kiln/error.hpp>

#include <map>
#include <set>

namespace kiln::source {

/// The headers of a toolkit or of the system: which names they include, and where a new file would change what those
/// mean. Every branch of an `#if` counts, so it finds too much.
class SystemHeaders {
public:
  /// Absolute, in the order in which the compiler searches them.
  explicit SystemHeaders(std::vector<std::string> folders) : folders_(std::move(folders)) {}

  /// Names that the program includes from elsewhere.
  void leave_out(std::set<std::string> names) { left_out_ = std::move(names); }
  /// Looks up what the text of one of the program's files includes. With `deep`, all that it leads to is read.
  void read_text(std::string_view text, bool deep);
  /// The same for one name.
  void follow(const std::string& name);
  /// For a file that the compiler says it read.
  void read_file(const std::string& path);

  /// The names that went to the search folders, from headers below any of `askers`; sorted, one on each line.
  [[nodiscard]] std::string asked(const std::vector<std::string>& askers = {"/"}) const;
  /// The paths that were tried and do not exist, cut to their first missing part.
  [[nodiscard]] const std::set<std::string>& absent() const { return absent_; }
  /// The files that lookups ended at, each with whether `__has_include` asked for it.
  [[nodiscard]] const std::map<std::string, bool>& found() const { return found_; }
  /// Whether a header's name comes from a macro with arguments, which only a compiler can expand.
  [[nodiscard]] bool may_miss_some() const { return may_miss_some_; }
  /// The includes that lead to a file, innermost first, and the name by which the program starts them.
  [[nodiscard]] std::pair<std::vector<Location>, std::string> include_chain(const std::string& path) const;

private:
  struct Includer {
    std::string path{}; ///< Empty for the program.
    std::size_t offset = 0;
    std::string name{};
  };

  [[nodiscard]] bool exists(std::string_view folder, const std::string& name);
  void look_up(const HeaderName& header, const Includer& from, bool is_has_include);
  void note_macros(const std::string& path, const Directive& directive);
  void scan(const std::string& path, std::string_view text);
  void read_found();

  std::vector<std::string> folders_;
  std::unordered_map<std::string, bool> exists_;
  std::set<std::string> left_out_;
  std::set<std::string> absent_;
  std::map<std::string, bool> found_;
  std::unordered_map<std::string, Includer> includers_;
  std::vector<std::string> unread_;
  bool may_miss_some_ = false;
  /// For macros that stand for a header's name: all their values, and where they are used and whether in
  /// `__has_include`.
  std::map<std::string, std::vector<HeaderName>, std::less<>> values_;
  std::map<std::string, std::vector<std::pair<Includer, bool>>, std::less<>> uses_;
  std::map<std::string, std::vector<std::string>> asked_; ///< By the header that asks.
};

} // namespace kiln::source
